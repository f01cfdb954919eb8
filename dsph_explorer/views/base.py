"""How a page is declared: its place among the tabs, its answer, its views and its controls.

Nothing here knows of widgets. The dashboard, a notebook's panels and the download all follow from these declarations.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from dsph_explorer.errors import NotApplicable
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.tasks import TASKS

# In the order of the work.
Tab = Literal["Data", "Members", "Mass", "Substructure", "Census"]
TAB_ORDER: tuple[Tab, ...] = get_args(Tab)


@dataclass(frozen=True)
class Link:
    """A way from a message to another page, or to other settings.

    Parameters
    ----------
    label
        The words to click, such as "Open the joint model".
    page
        The key of the page to turn to; None stays on this one.
    settings
        Settings that the click changes too.
    """

    label: str
    page: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


class Elsewhere(NotApplicable):
    """Raised by a view or an answer that has nothing to show, to say why and to lead somewhere that has."""

    def __init__(self, reason: str, link: Link) -> None:
        super().__init__(reason)
        self.link = link


@dataclass(frozen=True)
class Answer:
    """What a page has found, in a sentence of up to about 200 characters.

    Parameters
    ----------
    text
        Plain text.
    link
        Follows the sentence.
    is_warning
        Marks an answer that must not be taken at face value.
    """

    text: str
    link: Link | None = None
    is_warning: bool = False


@dataclass(frozen=True)
class View:
    """One plot or table, which pages and notebook panels refer to by name.

    Parameters
    ----------
    draw
        Makes it from a snapshot. `NotApplicable` and `Elsewhere` put their words in its place.
    about, equation
        What the user is looking at, and the equation behind it. They unfold from the card's "?".
    controls
        The settings that come with it when it is embedded alone.
    is_slow
        A slow view sits out the first picture, and catches up when the sliders rest.
    on_click
        What a click on it does. It is given the explorer, and x and y in the units of the chart's axes.
    """

    draw: Callable[[Snapshot], Chart | Table]
    about: str
    equation: str = ""
    controls: tuple[str, ...] = ()
    is_slow: bool = False
    on_click: Callable[[Explorer, float, float], object] | None = None


@dataclass(frozen=True)
class Button:
    """A button that calls `press` with the explorer, away from the event loop. A main one is coloured."""

    label: str
    press: Callable[[Explorer], object]
    is_main: bool = False


def job_button(label: str, name: str) -> Button:
    """The button that starts the long job of this name in `TASKS`."""
    return Button(label, lambda explorer: explorer.start(name), is_main=True)


STOP = Button("Stop", Explorer.stop)

# A setting's name, a row of buttons, or one of the three below.
Control = str | tuple[Button, ...]
# The button that sweeps m; the box that selects a star by its ID; the chooser that loads several catalogues at once.
PLAY, FIND, UPLOAD = "play", "find", "upload"


@dataclass(frozen=True)
class Section:
    """Controls under a heading. A folded section shows only its heading until that is clicked."""

    heading: str
    controls: Sequence[Control]
    is_folded: bool = False


@dataclass(frozen=True)
class Page:
    """One screen: its answer above, its controls at the left, and a grid of views.

    Parameters
    ----------
    title
        The label of its sub-tab.
    grid
        Rows of view names, as in CSS grid areas: a repeated name spans its cells. The first is the main plot.
    sidebar
        Sections, the most used first. A control outside any section stands under no heading.
    applies
        Says which controls apply to a snapshot. Those that it does not name always do.
    has_draft
        Whether it is drawn roughly first, from a snapshot whose `is_draft` is set.
    columns, rows
        CSS track sizes such as "2fr 1fr", where they are not all equal.
    tab, rank
        The tab that it is under, and its place there, the lowest first.
    answer
        Gives the sentence that leads the page. It is asked for drafts too.
    results
        The results behind the page, by their names in a download. Each has `to_dict`, `title` and `summary`, or is
        an astropy table.
    is_always_saved
        Whether a download holds this page even if it was never opened.
    """

    title: str
    grid: Sequence[str]
    sidebar: Sequence[Section | Control]
    applies: Callable[[Snapshot], Mapping[Control, bool]] = lambda _: {}
    has_draft: bool = False
    columns: str = ""
    rows: str = ""
    tab: Tab | None = None
    rank: int = 0
    answer: Callable[[Snapshot], Answer | str] | None = None
    results: Mapping[str, Callable[[Snapshot], object]] = field(default_factory=dict)
    is_always_saved: bool = False

    @property
    def view_names(self) -> list[str]:
        """Each view once, in reading order."""
        return list(dict.fromkeys(" ".join(self.grid).split()))

    @property
    def sections(self) -> list[Section]:
        """The sidebar, with each loose control in a section that has no heading."""
        return [item if isinstance(item, Section) else Section("", [item]) for item in self.sidebar]

    @property
    def controls(self) -> list[Control]:
        """Every control of the sidebar, in order."""
        return [control for section in self.sections for control in section.controls]


def job_result(snapshot: Snapshot, name: str) -> Any:
    """What the named job has given so far, or None if it was not started for these settings."""
    return snapshot.job_result(name, TASKS[name](snapshot)) if name in snapshot.jobs else None


def job_status(snapshot: Snapshot, *names: str) -> list[str]:
    """A line for each of the named jobs that has been started."""
    jobs = [(name, snapshot.jobs[name]) for name in names if name in snapshot.jobs]
    return [
        f"{job.task.label}: {job.status}"
        + ("" if job.task.inputs == TASKS[name](snapshot).inputs else " (for other settings, so not shown)")
        for name, job in jobs
    ]
