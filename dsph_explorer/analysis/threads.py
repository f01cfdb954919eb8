"""Independent pieces of kernel work, shared among threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
# The Python between kernel calls holds the GIL, so more threads than this gain little.
THREADS = min(os.cpu_count() or 1, 4)


def in_threads(work: Callable[[T], R], pieces: Sequence[T], between: Callable[[], None]) -> list[R]:
    """The results in order. Where there are several, `between` is called after each, and may raise to stop."""
    if len(pieces) == 1:
        return [work(pieces[0])]
    pool, results = ThreadPoolExecutor(THREADS), []
    try:
        for result in pool.map(work, pieces):
            results.append(result)
            between()
    finally:
        pool.shutdown(cancel_futures=True)
    return results
