"""Keeps the linear algebra of an analysis on one thread.

Our matrices are small. Waking BLAS's threads costs more than it saves, and they then spin on the cores that the kernels
need. The limit is process-wide, so it is lifted again when the last analysis ends.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock, _limit = threading.Lock(), ExitStack()
_analyses_running = 0


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context, or a decorator, that may be nested and entered from any thread."""
    global _analyses_running
    with _lock:
        if _analyses_running == 0:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _analyses_running += 1
    try:
        yield
    finally:
        with _lock:
            _analyses_running -= 1
            if _analyses_running == 0:
                _limit.close()
