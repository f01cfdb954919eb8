"""Everything that one page shows for one snapshot, worked out away from the widgets."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state.controls import Shown
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.units import Indices
from dsph_explorer.views.base import Control, Page
from dsph_explorer.views.index import VIEWS


class Superseded(Exception):
    """The choices moved on while a frame was being made."""


def in_words(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger("dsph_explorer").error("Unexpected error", exc_info=error)
    return f"Something went wrong ({type(error).__name__}: {error}). Please report it; the log has the details."


@dataclass(eq=False)
class Frame:
    now: Snapshot
    # Text stands where a view has no result. A view that sat out a draft is absent.
    contents: dict[str, Chart | Table | str] = field(default_factory=dict)
    controls: dict[str, Shown] = field(default_factory=dict)
    applies: Mapping[Control, bool] = field(default_factory=dict)
    # The catalogue rows that the plots draw.
    shown_rows: Indices | None = None
    errors: list[str] = field(default_factory=list)

    def attempt(self, compute: Callable[[], Any], otherwise: Any = None) -> Any:
        try:
            return compute()
        except NotApplicable as reason:
            return str(reason)
        except Superseded:
            raise
        except Exception as error:  # one broken view must not take the page with it
            self.errors = list(dict.fromkeys([*self.errors, in_words(error)]))
            return otherwise


def make_frame(page: Page, now: Snapshot) -> Frame:
    frame = Frame(now)
    for name in page.view_names:
        if name in VIEWS and not (now.is_draft and VIEWS[name].is_slow):
            now.check_current()
            frame.contents[name] = frame.attempt(partial(VIEWS[name].draw, now), "Nothing to show.")
    frame.applies = frame.attempt(lambda: page.applies(now), {})
    frame.shown_rows = frame.attempt(lambda: now.extent.shown)
    for name in (control for control in page.controls if isinstance(control, str) and control in now.declared):
        if frame.applies.get(name, True) and (shown := frame.attempt(partial(Shown.of, now, name))):
            frame.controls[name] = shown
    return frame
