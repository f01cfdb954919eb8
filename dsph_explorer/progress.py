"""How long analyses report back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """One report. `fraction` is None where the end cannot be foreseen; `partial` is the result so far."""

    text: str
    fraction: float | None = None
    partial: Any = None


# Called between slices of work. An exception raised in it stops the analysis.
OnProgress = Callable[[Progress], None]


def ignore_progress(_: Progress) -> None:
    """The default listener."""
