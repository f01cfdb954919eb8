"""A light profile that was measured, with the few ways in which its errors can move it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from dsph_explorer.caching import cached
from dsph_explorer.kernels import jeans as kernels
from dsph_explorer.models.parameters import parameter
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# The nodes of the tables, in ln x. Power laws continue them.
FIRST_LN_X, LN_X_STEP = -6.0, 0.1
TABLE_X = np.exp(FIRST_LN_X + LN_X_STEP * np.arange(121))
MODES = 3
# The modes level off beyond the radii that hold this share of the stars, inside and outside. Further out nothing was
# measured, and a Gaussian error on a slope would allow an infinite number of stars.
UNMEASURED_SHARE = 0.002


def _error(number: int) -> float:
    return parameter(
        f"Light profile's error {number}", "σ", (-3, 3), default=0.0, log=False, valid=(-10, 10),
        symbol=f"Light {number}", is_standard_normal=True, has_slider=False,
    )  # fmt: skip


@dataclass(frozen=True)
class MeasuredTracer(Tracer, label="Measured"):
    """ln ν = a mean profile + error_1 × mode 1 + error_2 × mode 2 + error_3 × mode 3.

    The modes are the principal components of a photometric fit's posterior, so the errors are independent unit
    Gaussians. `fit_light_profile` makes one.

    Parameters
    ----------
    radius_pc : float
        The unit of x.
    table : bytes
        The mean and each mode on `TABLE_X`, as rows of 64-bit floats. Bytes keep the tracer frozen and quick to hash.
    error_1, error_2, error_3 : float
    """

    table: bytes = field(default=b"", repr=False)
    error_1: float = _error(1)
    error_2: float = _error(2)
    error_3: float = _error(3)

    @classmethod
    def from_draws(cls, radius_pc: float, density: Array) -> Self:
        """Compress a posterior.

        Parameters
        ----------
        radius_pc : float
            The unit of x, near the half-light radius.
        density : ndarray of shape (draws, nodes)
            Equal-weight draws of ν on `TABLE_X`, each in any unit.

        Returns
        -------
        MeasuredTracer
        """
        ln_density = np.log(density / (density @ TABLE_X**3)[:, None])
        mean = ln_density.mean(axis=0)
        share = np.exp(mean) * TABLE_X**3
        share /= share.sum()
        # A constant in ln ν changes no velocity. What is left is ranked by its variance over the stars.
        spread = ln_density - mean
        spread -= (spread @ share)[:, None]
        scores = np.linalg.svd(spread * np.sqrt(share), full_matrices=False)[0][:, :MODES]
        modes = scores.T @ spread / np.sqrt(len(spread))
        modes *= np.sign(modes @ (share * np.log(TABLE_X)))[:, None]  # a positive error is a larger galaxy
        outside = 1 - np.cumsum(share)
        is_measured = 1 / (1 + UNMEASURED_SHARE / np.maximum(np.minimum(outside, 1 - outside), 1e-30))
        rises = np.diff(modes, axis=1, prepend=modes[:, :1]) * is_measured
        modes = np.cumsum(rises, axis=1)
        modes -= (modes @ share)[:, None]
        return cls(radius_pc, table=np.vstack([mean, modes]).astype("<f8").tobytes())

    def shape_density(self, x: Array) -> Array:
        positions = (np.log(np.ravel(x))[None] - FIRST_LN_X) / LN_X_STEP
        mean, *modes = kernels.hermite(*_values_and_slopes(self.table), positions).reshape(1 + MODES, *np.shape(x))
        return np.exp(mean + self.error_1 * modes[0] + self.error_2 * modes[1] + self.error_3 * modes[2])


@cached(8)
def _values_and_slopes(table: bytes) -> tuple[Array, Array]:
    values = np.frombuffer(table, "<f8").reshape(1 + MODES, -1).astype(float)
    slopes = np.array(np.gradient(values, axis=1))
    slopes[:, 2:-2] = (8 * (values[:, 3:-1] - values[:, 1:-3]) - (values[:, 4:] - values[:, :-4])) / 12
    return values, slopes
