"""Sums over all pairs of stars, for the virial mass."""

import numpy as np

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.units import Array


@vector_kernel
def inverse_distance_sums(x: Array, y: Array, softening: float) -> tuple[Array, Array]:
    """For each star, the sum of 1 / R over the stars before it, and over those after it."""
    before, after = np.zeros(len(x)), np.zeros(len(x))
    for i in range(len(x)):
        total, x_i, y_i = 0.0, x[i], y[i]
        for j in range(i):
            inverse = 1 / np.sqrt((x[j] - x_i) ** 2 + (y[j] - y_i) ** 2 + softening**2)
            total += inverse
            after[j] += inverse
        before[i] = total
    return before, after
