"""Numba loops over plain arrays.

Kernels are serial, release the GIL and are cached on disk. Numba's cache does not notice edits in another
file, so each module keeps its jitted helpers to itself and takes physical constants as arguments.
"""

from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy")

# Reordered sums let loops vectorise; unlike full fastmath, infinities keep their meaning.
vector_kernel = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"}
)
