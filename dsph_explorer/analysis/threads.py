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
        Where there are several pieces, it is called after each that this thread does, and may raise to stop the rest.

    Returns
    -------
    list
        The results, in order.
    """
    if len(pieces) == 1:
        return [work(pieces[0])]
    # This thread works too, on whichever piece no helper has begun: it is awake already, and they must be woken.
    pool = ThreadPoolExecutor(max(THREADS - 1, 1))
    try:
        futures = {index: pool.submit(work, pieces[index]) for index in range(1, len(pieces))}
        own = {}
        for index, piece in enumerate(pieces):
            if index == 0 or futures[index].cancel():
                own[index] = work(piece)
                between()
        return [own[index] if index in own else futures[index].result() for index in range(len(pieces))]
    finally:
        pool.shutdown(cancel_futures=True)
