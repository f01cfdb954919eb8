"""Mean velocity and dispersion in a moving window."""

import numpy as np

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.units import Array


@vector_kernel
def window_moments(stars: Array, x_grid: Array, y_grid: Array, half_width: float, fewest: int) -> Array:
    """The count, mean velocity and intrinsic dispersion in a square window about each point of a grid.

    The estimate is the fixed point of the EM equations 12b and 13 of Walker et al. (2009), which maximises the
    Gaussian likelihood. Fisher scoring reaches it in a few steps: with w = 1 / (σ² + error²), the mean is
    Σ w v / Σ w, and σ² is Σ w² [(v - mean)² - error²] / Σ w².

    Parameters
    ----------
    stars : ndarray, shape (4, stars)
        x (rising), y, v and error².
    x_grid, y_grid : ndarray
    half_width : float
        In the units of x and y.
    fewest : int
        A window with fewer stars has NaN for its mean and dispersion.

    Returns
    -------
    ndarray, shape (3, y, x)
    """
    result = np.full((3, len(y_grid), len(x_grid)), np.nan)
    for row in range(len(y_grid)):
        band = np.nonzero(np.abs(stars[1] - y_grid[row]) <= half_width)[0]
        band_x, band_v, band_noise = stars[0][band], stars[2][band], stars[3][band]
        for column in range(len(x_grid)):
            first = np.searchsorted(band_x, x_grid[column] - half_width)
            last = np.searchsorted(band_x, x_grid[column] + half_width, side="right")
            v, noise = band_v[first:last], band_noise[first:last]
            result[0, row, column] = len(v)
            if len(v) < fewest:
                continue
            mean, variance = v.mean(), v.var()
            for _ in range(100):
                weights, weighted_v, squares, excess = 0.0, 0.0, 0.0, 0.0
                for i in range(len(v)):
                    weight = 1 / (variance + noise[i])
                    weights, weighted_v = weights + weight, weighted_v + weight * v[i]
                    squares += weight * weight
                    excess += weight * weight * ((v[i] - mean) ** 2 - noise[i])
                step = max(excess / squares, 0.0) - variance
                # Shortened steps keep scoring from swinging where the errors differ widely.
                mean, variance = weighted_v / weights, variance + 0.8 * step
                if abs(step) < 1e-5 * len(v) / weights:
                    break
            result[1, row, column], result[2, row, column] = mean, np.sqrt(variance)
    return result
