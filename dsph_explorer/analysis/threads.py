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
    """Do `work` on each piece. Only kernels that release the GIL gain from it.

    Parameters
    ----------
    work : callable
    pieces : sequence
    between : callable
        Where there are several pieces, it is called after each, and may raise to stop the rest.

    Returns
    -------
    list
        The results, in order.
    """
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
