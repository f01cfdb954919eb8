"""Numba loops over plain arrays.

Kernels are serial, release the GIL and are cached on disk. Numba's cache does not notice edits in another
file, so each module keeps its jitted helpers to itself and takes physical constants as arguments.
"""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event

from dsph_explorer.kernels.interrupts import InterruptKeeper

event.register("numba:compiler_lock", InterruptKeeper())


def _compiler(**options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        try:
            return njit(function, cache=True, nogil=True, error_model="numpy", **options)
        except RuntimeError:  # neither the install nor the home folder can be written to
            return njit(function, nogil=True, error_model="numpy", **options)

    return decorate


kernel = _compiler()
# Reordered sums let loops vectorise; unlike full fastmath, infinities keep their meaning. Numba optimises a kernel
# again inside each caller, which reorders it anew. Unless it is inlined there, the copy that was loaded first
# serves them all, and the run that compiles rounds differently from those that read the cache.
vector_kernel = _compiler(fastmath={"reassoc", "contract", "nsz", "arcp"}, forceinline=True)
