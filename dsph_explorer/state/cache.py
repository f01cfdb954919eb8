"""The results that every explorer of a process shares, so that a class computes identical work once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from dsph_explorer.errors import InputError

T = TypeVar("T")

# Leaves room, in a 1.5 GB server, for the libraries, 30 open tabs and the workers.
BUDGET_BYTES = 250_000_000
# What an entry is charged for its key and its Python objects, which are not measured.
ENTRY_BYTES = 20_000
# Results grow as their lazy properties are read, so each is measured only after this many later ones have come.
UNSETTLED = 8
# How often a thread that waits for another's result asks whether it is still wanted.
POLL_S = 0.02
# A scheduler sets this, to lend a waiting thread's turn on the processor to another.
WHILE_WAITING: ContextVar[Callable[[], AbstractContextManager[object]]] = ContextVar("waiting", default=nullcontext)


def array_bytes(value: object, seen: set[int], depth: int = 7) -> int:
    """The memory of the arrays that `value` holds, leaving out objects whose id is in `seen`."""
    if depth == 0 or isinstance(value, str | int | float | type | None) or id(value) in seen:
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, tuple | list):
        parts: Any = value[:100]
    else:
        parts = list((value if isinstance(value, Mapping) else getattr(value, "__dict__", {})).values())
    return sum(array_bytes(part, seen, depth - 1) for part in parts)


@dataclass(eq=False)
class _Entry:
    result: Any
    # A refusal is as much a result as a number, and may have taken as long.
    refusal: InputError | None = None
    size_bytes: int = 0

    def unwrap(self) -> Any:
        if self.refusal:
            raise self.refusal.with_traceback(None)
        return self.result


class Cache:
    """Results by key, of which those used longest ago are dropped to keep within a budget of memory.

    No lock is held while a result is computed, so a slow one never delays one that is at hand.
    """

    def __init__(self, budget_bytes: int = BUDGET_BYTES) -> None:
        self.budget_bytes, self.size_bytes = budget_bytes, 0
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._running: dict[Hashable, threading.Event] = {}
        self._unsettled: list[Hashable] = []
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def get(self, key: Hashable, compute: Callable[[], T], check_current: Callable[[], None] = lambda: None) -> T:
        """The result for `key`, from `compute` unless it is at hand or another thread is at it already.

        Parameters
        ----------
        key : hashable
        compute : callable
            If it raises anything but an `InputError`, nothing is kept, and a waiting thread takes over.
        check_current : callable
            Called while waiting for another thread. It raises to give up.
        """
        while True:
            with self._lock:
                if entry := self._entries.get(key):
                    self._entries.move_to_end(key)
                    return entry.unwrap()
                finished = self._running.get(key)
                if finished is None:
                    finished = self._running[key] = threading.Event()
                    break
            with WHILE_WAITING.get()():
                while not finished.wait(POLL_S):
                    check_current()
        try:
            try:
                entry = _Entry(compute())
            except InputError as refusal:
                entry = _Entry(None, refusal)
            self._keep(key, entry)
        finally:
            with self._lock:
                del self._running[key]
            finished.set()
        return entry.unwrap()

    def put(self, key: Hashable, result: object) -> None:
        """Keep a result that was come by in passing."""
        self._keep(key, _Entry(result))

    def _keep(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            self._entries.setdefault(key, entry)
            self._unsettled.append(key)
            if len(self._unsettled) > UNSETTLED:
                self._measure(self._unsettled.pop(0))
            while self.size_bytes > self.budget_bytes and len(self._entries) > 1:
                self.size_bytes -= self._entries.popitem(last=False)[1].size_bytes

    def _measure(self, key: Hashable) -> None:
        if entry := self._entries.get(key):
            # What a result holds of recent results, such as its stars, is charged to those.
            others = {id(other.result) for other in islice(reversed(self._entries.values()), 60)} - {id(entry.result)}
            size_bytes = ENTRY_BYTES + array_bytes(entry.result, others)
            self.size_bytes += size_bytes - entry.size_bytes
            entry.size_bytes = size_bytes

    def clear(self) -> None:
        """Drop every result."""
        with self._lock:
            self._entries.clear()
            self.size_bytes = 0


RESULTS = Cache()
