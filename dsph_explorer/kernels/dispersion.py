"""Each star's likelihood of a Gaussian dispersion, given the cut that it passed (see `analysis/likelihood.py`)."""

import numpy as np
from numba import float32

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.kernels.elementary import Floats, exp32, log32
from dsph_explorer.units import Array


@vector_kernel
def _erf(x: np.float32) -> np.float32:
    """For x >= 0, to a relative 1e-6: Taylor's series, then Abramowitz & Stegun's 7.1.26."""
    t, square = float32(1) / (float32(1) + float32(0.3275911) * x), x * x
    series = float32(1.421413741) + t * (float32(-1.453152027) + t * float32(1.061405429))
    far = float32(1) - t * (float32(0.254829592) + t * (float32(-0.284496736) + t * series)) * exp32(-square)
    near = float32(1) - square * (float32(1 / 3) - square * (float32(1 / 10) - square * float32(1 / 42)))
    return float32(1.128379167) * x * near if x < float32(0.3) else far


@vector_kernel
def tabulate(
    sigma_kms: Floats, half_squared: Floats, variance: Floats, weight: Floats, ln_floor: Floats, cut: Floats,
    passing: Floats, star_weight: Floats, mean_share: Floats,
) -> Array:  # fmt: skip
    """ln L of shape (σ, stars).

    Parameters
    ----------
    sigma_kms : (σ,)
    half_squared, variance, weight : (Gaussians of the error kernel, stars)
        -u² / 2 about each Gaussian's centre, its variance and its weight.
    ln_floor, cut, passing : (stars,)
        ln(√(2π) b); A / √2, or anything huge for no cut; and 2 A b, or 0 for no cut.
    star_weight, mean_share : (stars,)
        The factor on the star's ln L, and half its share of the mean velocity.
    """
    gaussians, count = variance.shape
    table = np.empty((len(sigma_kms), count))
    top, total = np.empty(count, np.float32), np.empty(count, np.float32)
    for node in range(len(sigma_kms)):
        intrinsic = sigma_kms[node] * sigma_kms[node]
        # The largest exponent is taken out, so that a star far in the tail keeps its likelihood.
        for i in range(count):
            top[i], total[i] = ln_floor[i], 0
        for k in range(gaussians):
            for i in range(count):
                top[i] = max(top[i], half_squared[k, i] / (intrinsic + variance[k, i]))
        for k in range(gaussians):
            for i in range(count):
                precision = float32(1) / (intrinsic + variance[k, i])
                total[i] += weight[k, i] * np.sqrt(precision) * exp32(half_squared[k, i] * precision - top[i])
        for i in range(count):
            precision = float32(1) / (intrinsic + variance[0, i])
            passed = _erf(cut[i] * np.sqrt(precision)) + passing[i]
            ln_density = top[i] + log32((total[i] + exp32(ln_floor[i] - top[i])) / passed) - float32(0.9189385332)
            table[node, i] = star_weight[i] * ln_density - mean_share[i] * log32(precision)
    return table
