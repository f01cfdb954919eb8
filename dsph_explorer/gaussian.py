"""The normal distribution's density, without the checks that make SciPy's slow on small arrays."""

import numpy as np

from dsph_explorer.units import Array


def ln_normal(values: Array, mean: Array | float, variance: Array | float) -> Array:
    return -0.5 * ((values - mean) ** 2 / variance + np.log(2 * np.pi * variance))
