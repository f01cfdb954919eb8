"""What is done once for all of a server's tabs, or for all of a notebook's cells."""

import ctypes
import gc
import platform
import sys
import threading
from typing import Any

import panel as pn

from dsph_explorer.state.explorer import Explorer
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages

RELEASE_AFTER_S = 3.0

is_warm, _is_releasing = threading.Event(), threading.Lock()
# The ID and execution count of the cell whose output holds the scripts.
_loaded_by: dict[str, Any] = {}


def warm_up() -> None:
    """Load the first page's kernels, compiling them if this is the very first run."""
    make_frame(all_pages()["membership"], Explorer("leo_2").snapshot())
    is_warm.set()


def load_in_notebook() -> None:
    """Inline, so that nothing comes from the network. Running the same cell again wipes them, so that reloads."""
    shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        cell, run = shell.parent_header.get("metadata", {}).get("cellId"), shell.execution_count
        if not _loaded_by or (cell and cell == _loaded_by["cell"] and run != _loaded_by["run"]):
            _loaded_by.update(cell=cell, run=run)
            pn.extension(inline=True)


def release_memory_soon() -> None:
    """After tabs have closed. Left alone, glibc keeps what their threads freed, and the server never shrinks."""

    def release() -> None:
        _is_releasing.release()
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)

    if platform.libc_ver()[0] == "glibc" and _is_releasing.acquire(blocking=False):
        threading.Timer(RELEASE_AFTER_S, release).start()
