"""What is done once for all of a server's tabs."""

import ctypes
import gc
import platform
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dsph_explorer.app.dashboard import Dashboard

# Python's own is 5 ms. A slider's thread waits this long for a busy one each time it takes the lock back.
SWITCH_INTERVAL_S = 0.001
IS_GLIBC = platform.libc_ver()[0] == "glibc"
# glibc gives threads up to eight heaps a core, each as large as its largest computation. -8 is mallopt's code.
M_ARENA_MAX, HEAPS = -8, 1
RELEASE_AFTER_S = 3.0
# How long a closed tab's uploads wait for it to come back, as when a laptop has slept.
KEEP_UPLOADS_S = 900.0

_is_releasing = threading.Lock()
# By the random name that a browser tab keeps across reloads.
_tabs: dict[str, "Dashboard"] = {}


@cache
def tune_for_serving() -> None:
    """Once in a server: shorten its threads' waits, and keep them from hoarding memory."""
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    if IS_GLIBC:
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, HEAPS)
    gc.freeze()  # the libraries' objects, which every full collection would otherwise walk through


def take_over(tab: str, dashboard: "Dashboard") -> "Dashboard | None":
    """Make this the dashboard of a browser tab. Gives the one that the tab had before it was reloaded, if any."""
    earlier, _tabs[tab] = _tabs.get(tab), dashboard
    return earlier


def retire(tab: str, dashboard: "Dashboard") -> None:
    """Let go of a dashboard whose tab has closed: at once, unless it holds uploads that the tab may come back for."""

    def forget() -> None:
        if _tabs.get(tab) is dashboard:
            del _tabs[tab]
        _release_memory_soon()

    if _tabs.get(tab) is dashboard and dashboard.explorer.snapshot().catalogs:
        _later(KEEP_UPLOADS_S, forget)
    else:
        forget()


def _later(delay_s: float, function: Callable[[], None]) -> None:
    timer = threading.Timer(delay_s, function)
    timer.daemon = True
    timer.start()


def _release_memory_soon() -> None:
    """Left alone, glibc keeps what the threads of closed tabs freed, and the server never shrinks."""

    def release() -> None:
        _is_releasing.release()
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)

    if IS_GLIBC and _is_releasing.acquire(blocking=False):
        _later(RELEASE_AFTER_S, release)
