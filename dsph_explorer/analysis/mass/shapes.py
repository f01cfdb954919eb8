"""Velocity distributions of a given dispersion and kurtosis, blurred by errors (Sanders & Evans 2020).

A Gaussian is convolved with a top hat for κ < 3, and with a Laplace distribution for κ > 3. A Gaussian error only
widens the Gaussian, so the result depends on three numbers: |v| / s, error / s and κ, with s² = σ² + error².
"""

from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_simpson
from scipy.special import log_ndtr, ndtr

from dsph_explorer.caching import cached
from dsph_explorer.units import Array

# The family runs from 1.8 to 6, where it has sharp edges or a sharp peak. Models beyond these limits are held at them.
LEAST_KURTOSIS, MOST_KURTOSIS = 2.0, 5.9
# Nodes are even in ln(κ - this), since ln L changes fastest where the wings vanish. 16 fill one vector register.
KURTOSIS_ORIGIN, KURTOSIS_NODES = 1.7, 16
_KURTOSIS_AXIS = np.log(np.geomspace(LEAST_KURTOSIS - KURTOSIS_ORIGIN, MOST_KURTOSIS - KURTOSIS_ORIGIN, KURTOSIS_NODES))
KURTOSES = KURTOSIS_ORIGIN + np.exp(_KURTOSIS_AXIS)
# Linear interpolation in these steps of |v| / s and error / s is good to 1e-3. At the end even κ = 6 is down to 1e-8.
OFFSET_STEP, MOST_OFFSET, ERROR_STEPS = 0.025, 13.0, 24


def velocity_density(offset_kms: Array, sigma_kms: Array | float, kurtosis: float, err_kms: Array | float) -> Array:
    """The density of measured velocities, per km/s.

    Parameters
    ----------
    offset_kms : ndarray
        Velocities from the mean.
    sigma_kms, err_kms : ndarray or float
        The true dispersion and the Gaussian error. They broadcast against the offsets.
    kurtosis : float
        ⟨v⁴⟩ / σ⁴ of the true velocities, between 1.8 and 6.
    """
    # The share of the variance that is not Gaussian: the excess kurtosis is -6/5 or 3 times its square.
    share = np.sqrt(5 * (3 - kurtosis) / 6 if kurtosis < 3 else (kurtosis - 3) / 3)
    gaussian = np.sqrt((1 - share) * sigma_kms**2 + err_kms**2)
    # The floor turns either formula into a Gaussian, where the other part has no width.
    x, other = np.abs(offset_kms) / gaussian, np.maximum(np.sqrt(share) * sigma_kms / gaussian, 1e-3)
    if kurtosis < 3:
        half_width = np.sqrt(3) * other
        return (ndtr(half_width - x) - ndtr(-half_width - x)) / (2 * half_width * gaussian)
    rate = np.sqrt(2) / other
    sides = (np.exp(rate**2 / 2 - side * rate * x + log_ndtr(side * x - rate)) for side in (-1, 1))
    return rate / (2 * gaussian) * sum(sides)


def kurtosis_index(kurtosis: Array) -> Array:
    """Where values lie among `KURTOSES`, as fractional indices."""
    held = np.fmin(np.fmax(kurtosis, LEAST_KURTOSIS), MOST_KURTOSIS)
    return (np.log(held - KURTOSIS_ORIGIN) - _KURTOSIS_AXIS[0]) / (_KURTOSIS_AXIS[1] - _KURTOSIS_AXIS[0])


class Shapes(NamedTuple):
    """The family at s = 1. Both tables have shape (error / s, |v| / s, κ); `within` is the probability inside ±v."""

    density: Array
    within: Array


@cached(1)
def standard_shapes() -> Shapes:
    """The tables that every star's likelihood is read from."""
    offset = np.arange(0, MOST_OFFSET, OFFSET_STEP)
    error = np.linspace(0, 1, ERROR_STEPS + 1)[:, None]
    density = np.stack([velocity_density(offset, np.sqrt(1 - error**2), kurtosis, error) for kurtosis in KURTOSES], -1)
    within = 2 * cumulative_simpson(density, dx=OFFSET_STEP, axis=1, initial=0)
    # Numbers too small for single precision would be slow, and the last column stands for all beyond it.
    density[density < 1e-20], density[:, -2:] = 0, 0
    return Shapes(np.ascontiguousarray(density, np.float32), np.ascontiguousarray(within, np.float32))
