"""Whose computation runs now, when many tabs of one process want more than the processor can give.

Each computation runs on its own thread and calls `Turn.wait` every few milliseconds. It goes on only while fewer than
`LANES` others have a better claim. Equal claims are served in order of arrival, and one that takes long falls behind.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from itertools import count

from dsph_explorer.state.cache import WHILE_WAITING

# Python's own code runs on one core at a time and only the kernels run beside it, so more lanes would gain little.
LANES = min(max(os.cpu_count() or 2, 2), 4)
# A turn falls one step in urgency after each of these amounts of processor time. The first is more than a new
# posterior's draft costs on a busy machine, or a class's first pictures would queue behind its refinements.
FALLS_AFTER_S = (0.8, 4.0)
# After the last fall, long computations alternate in slices of this length.
SLICE_S = 1.0
# A turn that has not looked up for this long is compiling or reading a file, and no longer holds others back.
UNHEEDING_AFTER_S = 1.0


class Urgency(IntEnum):
    """What a computation is for, the most urgent first."""

    SLIDER = 0
    NEW_PAGE = 1
    REFINEMENT = 2


_turns: set["Turn"] = set()
_lock, _tickets = threading.Lock(), count()


def _admitted() -> list["Turn"]:
    """The turns that may run. Call it with the lock held."""
    stale = time.monotonic() - UNHEEDING_AFTER_S
    return sorted((turn for turn in _turns if turn.looked_up_at > stale), key=lambda turn: turn.claim)[:LANES]


class Turn:
    """One computation's claim on the processor. Use it in a ``with`` block, on the computation's thread.

    Parameters
    ----------
    urgency : Urgency
    check_wanted : callable
        Raises to give the computation up, be it running or waiting.
    """

    def __init__(self, urgency: Urgency, check_wanted: Callable[[], None] = lambda: None) -> None:
        self.check_wanted, self.claim = check_wanted, (int(urgency), next(_tickets))
        self.looked_up_at, self.woken = time.monotonic(), threading.Event()
        self._falls_at_s = list(FALLS_AFTER_S)
        self._start_s = time.thread_time()

    def __enter__(self) -> "Turn":
        self._token = WHILE_WAITING.set(self.lent)
        self._join()
        return self

    def __exit__(self, *_: object) -> None:
        WHILE_WAITING.reset(self._token)
        self._leave()

    def _join(self) -> None:
        with _lock:
            self.looked_up_at = time.monotonic()
            _turns.add(self)

    def _leave(self) -> None:
        with _lock:
            _turns.discard(self)
            for turn in _admitted():
                turn.woken.set()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let others have the lane while this thread waits for something else."""
        self._leave()
        try:
            yield
        finally:
            self._join()

    def wait(self) -> None:
        """Return when this computation may go on."""
        if (used_s := time.thread_time() - self._start_s) > self._falls_at_s[0]:
            self.claim = (self.claim[0] + (self._falls_at_s.pop(0) in FALLS_AFTER_S), next(_tickets))
            self._falls_at_s = self._falls_at_s or [used_s + SLICE_S]
        while True:
            self.woken.clear()
            self.check_wanted()
            with _lock:
                self.looked_up_at = time.monotonic()
                admitted = _admitted()
                if self in admitted or self not in _turns:
                    return
                for turn in admitted:
                    turn.woken.set()
            self.woken.wait(UNHEEDING_AFTER_S / 3)
