"""Everything that one page shows for one snapshot, worked out away from the widgets."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state.controls import Shown
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.units import Indices
from dsph_explorer.views.base import Answer, Control, Elsewhere, Page
from dsph_explorer.views.index import VIEWS

T = TypeVar("T")
Otherwise = TypeVar("Otherwise")

# Stands for the page's answer among the names of its views.
ANSWER = "answer"


class Superseded(BaseException):
    """The choices moved on while a frame was being made. Like an interrupt, it passes every `except Exception`."""


def in_words(error: Exception) -> str:
    """What to tell the user of an error. One that is not about their input is logged too."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger("dsph_explorer").error("Unexpected error", exc_info=error)
    return f"Something went wrong ({type(error).__name__}: {error}). Please report it; the log has the details."


@dataclass(eq=False)
class Frame:
    """One page, worked out.

    Attributes
    ----------
    snapshot : Snapshot
    answer : Answer
    contents : dict of str to Chart, Table or Answer
        By view. An `Answer` says why one has nothing to show. A view that sat out a draft is absent.
    controls : dict of str to Shown
        By setting.
    applies : mapping of Control to bool
        A control that it does not name applies.
    shown_rows : array of int, optional
        The catalogue rows that the plots draw.
    errors : list of str
    """

    snapshot: Snapshot
    answer: Answer = Answer("")
    contents: dict[str, Chart | Table | Answer] = field(default_factory=dict)
    controls: dict[str, Shown] = field(default_factory=dict)
    applies: Mapping[Control, bool] = field(default_factory=dict)
    shown_rows: Indices | None = None
    errors: list[str] = field(default_factory=list)

    def attempt(self, compute: Callable[[], T], otherwise: Otherwise) -> T | Otherwise:
        """`compute()`; or if that fails, `otherwise`, so that one broken view does not take the page with it."""
        try:
            return compute()
        except NotApplicable:
            return otherwise
        except Exception as error:
            self.errors = list(dict.fromkeys([*self.errors, in_words(error)]))
            return otherwise


def _or_reason(compute: Callable[[Snapshot], T], snapshot: Snapshot) -> T | Answer:
    try:
        return compute(snapshot)
    except NotApplicable as reason:
        return Answer(str(reason), reason.link if isinstance(reason, Elsewhere) else None)


def make_frame(page: Page, snapshot: Snapshot, on_ready: Callable[[Frame, str], None] = lambda *_: None) -> Frame:
    """Work a page out.

    Parameters
    ----------
    page : Page
    snapshot : Snapshot
    on_ready : callable
        Called with the frame and a view's name, or `ANSWER`, as soon as that is in the frame.

    Returns
    -------
    Frame
    """
    frame = Frame(snapshot)

    def draw(name: str) -> None:
        snapshot.check_current()
        frame.contents[name] = frame.attempt(
            partial(_or_reason, VIEWS[name].draw, snapshot), Answer("Nothing to show.")
        )
        on_ready(frame, name)

    names = [name for name in page.view_names if name in VIEWS]
    for name in names:
        if not VIEWS[name].is_slow:
            draw(name)
    if page.answer:
        answer = frame.attempt(partial(_or_reason, page.answer, snapshot), "")
        frame.answer = answer if isinstance(answer, Answer) else Answer(answer)
    on_ready(frame, ANSWER)
    frame.applies = frame.attempt(lambda: page.applies(snapshot), {})
    frame.shown_rows = frame.attempt(lambda: snapshot.extent.shown, None)
    for name in (control for control in page.controls if isinstance(control, str) and control in snapshot.declared):
        if frame.applies.get(name, True) and (shown := frame.attempt(partial(Shown.of, snapshot, name), None)):
            frame.controls[name] = shown
    for name in names:
        if VIEWS[name].is_slow and not snapshot.is_draft:
            draw(name)
    return frame
