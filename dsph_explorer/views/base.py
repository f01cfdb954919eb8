"""The shapes of a view, a button and a page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state.explorer import TASKS, Explorer
from dsph_explorer.state.snapshot import Snapshot


@dataclass(frozen=True)
class View:
    draw: Callable[[Snapshot], Chart | Table]
    # What the user is looking at, and the equation behind it.
    about: str
    equation: str = ""
    # The settings that come with it when it is embedded alone.
    controls: tuple[str, ...] = ()
    # A slow view sits out the draft that follows a slider, and catches up when the slider rests.
    is_slow: bool = False
    # Whether a click on it plants an object.
    plants: bool = False


@dataclass(frozen=True)
class Button:
    label: str
    press: Callable[[Explorer], object]
    is_main: bool = False


def job_button(label: str, name: str) -> Button:
    return Button(label, lambda explorer: explorer.start(name), is_main=True)


STOP = Button("Stop", Explorer.stop)

# A setting's name, a row of buttons, `PLAY` for the button that sweeps m, or `FIND` for the box that takes an ID.
Control = str | tuple[Button, ...]
PLAY, FIND = "play", "find"


@dataclass(frozen=True)
class Page:
    title: str
    # Rows of view names, as in CSS grid areas: a repeated name spans its cells.
    grid: Sequence[str]
    controls: Sequence[Control]
    # Which controls apply at present; those not named always do.
    applies: Callable[[Snapshot], Mapping[Control, bool]] = lambda _: {}
    # Whether it is drawn roughly first.
    has_draft: bool = False
    # CSS track sizes, where they are not all equal.
    columns: str = ""
    rows: str = ""

    @property
    def view_names(self) -> list[str]:
        return list(dict.fromkeys(" ".join(self.grid).split()))


def job_result(now: Snapshot, name: str) -> Any:
    return now.job_result(name, TASKS[name](now)) if name in now.jobs else None


def job_status(now: Snapshot, *names: str) -> list[str]:
    jobs = [(name, now.jobs[name]) for name in names if name in now.jobs]
    return [
        f"{job.task.label}: {job.status}"
        + ("" if job.task.inputs == TASKS[name](now).inputs else " (for other settings, so not shown)")
        for name, job in jobs
    ]
