"""The likelihood of a dispersion, given stars that were selected by their velocities.

Each star contributes [N(u; s) + b] / [erf(A / (s √2)) + 2 A b], with s² = σ² + error². A is the cut that it had
to pass, and b the density of interlopers, per member, at its velocity. Where binaries are modelled, N is a sum over
the Gaussians of the star's error kernel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from dsph_explorer.inference.posterior import Interval
from dsph_explorer.kernels.dispersion import tabulate
from dsph_explorer.units import Array, Indices, Mask

# Every star's ln L is tabulated once, at these multiples of the sample's rms velocity.
LN_SIGMA_NODES = np.linspace(np.log(0.02), np.log(8), 48)
REFINEMENT = 24
LN_SIGMA_FINE = np.linspace(LN_SIGMA_NODES[0], LN_SIGMA_NODES[-1], REFINEMENT * (len(LN_SIGMA_NODES) - 1) + 1)


def lagrange_weights(position: Array, count: int, order: int) -> tuple[Indices, Array]:
    """Polynomial interpolation among evenly spaced nodes.

    Parameters
    ----------
    position : ndarray, shape (points,)
        Fractional node numbers.
    count, order : int
        How many nodes there are, and how many each point uses.

    Returns
    -------
    nodes, weights : ndarray, shape (points, order)
    """
    first = np.clip(np.floor(position).astype(np.intp) - (order // 2 - 1), 0, count - order)
    to_weights = np.linalg.inv(np.vander(np.arange(order)))
    return first[:, None] + np.arange(order), np.vander(position - first, order) @ to_weights


@cache
def _refiner() -> Array:
    nodes, weights = lagrange_weights(np.arange(len(LN_SIGMA_FINE)) / REFINEMENT, len(LN_SIGMA_NODES), 6)
    matrix = np.zeros((len(LN_SIGMA_FINE), len(LN_SIGMA_NODES)))
    np.put_along_axis(matrix, nodes, weights, axis=1)
    return matrix.T


def refine(ln_likelihood: Array) -> Array:
    """Curves on `LN_SIGMA_NODES`, along the last axis, interpolated to `LN_SIGMA_FINE`."""
    return np.einsum("...k,kf->...f", ln_likelihood, _refiner())  # BLAS threads would cost more than they save


@dataclass(frozen=True, eq=False)
class ErrorKernels:
    """For each star, the distribution of its measured velocity less its true one, as a sum of Gaussians.

    Attributes
    ----------
    weight : ndarray, shape (Gaussians, stars)
        For a star with repeat spectra these carry the likelihood of its residuals, and need not sum to one.
    shift_kms, variance_kms2 : ndarray, shape (Gaussians, stars)
        The variance includes the measurement error.
    """

    weight: Array
    shift_kms: Array
    variance_kms2: Array

    @classmethod
    def gaussian(cls, err_kms: Array) -> "ErrorKernels":
        """Measurement errors alone."""
        return cls(np.ones((1, len(err_kms))), np.zeros((1, len(err_kms))), err_kms[None] ** 2)

    def __getitem__(self, stars: Indices | Mask) -> "ErrorKernels":
        return ErrorKernels(self.weight[:, stars], self.shift_kms[:, stars], self.variance_kms2[:, stars])


@dataclass(frozen=True, eq=False)
class Sample:
    """The stars that a membership method hands to the fits, and how it chose them. Arrays have shape (stars,).

    Attributes
    ----------
    rows : ndarray of int
        In the catalogue.
    radius_pc : ndarray
    offset_kms, err_kms : ndarray
        The velocity less the systemic one and `trend_kms`, and its measurement error.
    cut_kms : ndarray
        The largest offset that would have passed. Infinite where there was no cut.
    interlopers_per_kms : ndarray
        The foreground's density at the star's velocity, over its odds of membership from all else.
    weight : ndarray
        On the star's ln L. Below 1 for published membership probabilities.
    probability : ndarray
        How likely each star is to be a member.
    kernels, removed_kms, odds, redraw : optional
        What only the joint model knows. Read them through `errors`, `trend_kms`, `member_odds` and `draws`.
    """

    rows: Indices
    radius_pc: Array
    offset_kms: Array
    err_kms: Array
    cut_kms: Array
    interlopers_per_kms: Array
    weight: Array
    probability: Array
    kernels: ErrorKernels | None = None
    removed_kms: Array | None = None
    odds: Array | None = None
    redraw: Callable[[int], list["Sample"]] | None = None

    @cached_property
    def errors(self) -> ErrorKernels:
        """Each star's error kernel: its measurement error, and its orbit or pulsation if those are modelled."""
        return self.kernels or ErrorKernels.gaussian(self.err_kms)

    @property
    def trend_kms(self) -> Array:
        """The gradient and the instruments' zero points, which have been taken out of `offset_kms`."""
        return np.zeros(len(self.rows)) if self.removed_kms is None else self.removed_kms

    @property
    def member_odds(self) -> Array:
        """Each star's odds of membership from all but its velocity. Only the joint model has them: else 1."""
        return np.ones(len(self.rows)) if self.odds is None else self.odds

    @property
    def foreground_per_kms(self) -> Array:
        """`interlopers_per_kms` times `member_odds`: the foreground's density at each star's velocity."""
        return self.interlopers_per_kms * self.member_odds

    def draws(self, count: int) -> list["Sample"]:
        """The same stars with the mean velocity, the odds and the binary fraction drawn `count` times.

        A method that has no posterior for those gives just this sample.
        """
        return self.redraw(count) if self.redraw else [self]

    @cached_property
    def rms_kms(self) -> float:
        """The members' rms offset, kept above zero. It sets the scale of the tables."""
        return float(np.sqrt(np.average(self.offset_kms**2 + 0.01 * self.err_kms**2, weights=self.probability)))

    @cached_property
    def ln_likelihood(self) -> Array:
        """Each star's ln L for Gaussian members, of shape (`LN_SIGMA_NODES`, stars)."""
        errors, is_cut = self.errors, np.isfinite(self.cut_kms)
        # Beyond 37σ a star's likelihood is held level, as no Gaussian means anything there.
        ln_floor = np.log(self.interlopers_per_kms * np.sqrt(2 * np.pi) + 1e-300)
        arrays = (
            self.rms_kms * np.exp(LN_SIGMA_NODES),
            -0.5 * (self.offset_kms - errors.shift_kms) ** 2,
            errors.variance_kms2,
            errors.weight,
            ln_floor,
            np.where(is_cut, self.cut_kms / np.sqrt(2), 1e9),
            2 * np.where(is_cut, self.cut_kms, 0) * self.interlopers_per_kms,
            self.weight,
            # The mean was fitted to the same stars; integrating it out gives one degree of freedom back.
            self.probability / (2 * self.probability.sum()),
        )
        return tabulate(*(np.array(array, np.float32, order="C") for array in arrays))

    @cached_property
    def information(self) -> Array:
        """Roughly what each star tells about ln σ, where an uncut, exact velocity counts 1."""
        variance = self.rms_kms**2 + self.err_kms**2
        reach = np.minimum(self.cut_kms / np.sqrt(variance), 10)
        # A fit, to 10%, of half the variance of z² for a normal z cut at ± reach.
        return self.probability * (self.rms_kms**2 / variance) ** 2 * np.tanh((reach / 2.55) ** 3.3)

    def signed_root(self, ln_likelihood: Array) -> Array:
        """±√(2 Δ ln L) on `LN_SIGMA_FINE` for each row of summed ln L: a residual, whatever the curve's shape."""
        fine = refine(ln_likelihood)
        best = fine.argmax(axis=1)
        inner = np.clip(best, 1, fine.shape[1] - 2)
        left, centre, right = (fine[np.arange(len(fine)), inner + k] for k in (-1, 0, 1))
        shift = np.where(best == inner, (right - left) / np.maximum(2 * (2 * centre - left - right), 1e-300), 0)
        top = fine.max(axis=1) + shift * (right - left) / 4
        side = np.sign(np.arange(fine.shape[1]) - (best + shift)[:, None])
        return side * np.sqrt(2 * np.maximum(top[:, None] - fine, 0))

    def interval(self, signed_root: Array) -> Interval:
        """The best σ, and where ln L has fallen by a half. A limit that the data do not set is 0 or infinite."""
        turn = int(np.searchsorted(np.maximum.accumulate(signed_root), 0))
        below = np.minimum.accumulate(signed_root[:turn][::-1])[::-1]
        rising = np.concatenate([below, np.maximum.accumulate(signed_root[turn:])])
        low, value, high = self.rms_kms * np.exp(np.interp([-1, 0, 1], rising, LN_SIGMA_FINE))
        return Interval(float(low) if rising[0] < -1 else 0.0, float(value), float(high) if rising[-1] > 1 else np.inf)

    @cached_property
    def _signed_root_of_all(self) -> Array:
        return self.signed_root(self.ln_likelihood.sum(axis=1)[None])[0]

    @cached_property
    def sigma_kms(self) -> Interval:
        """One dispersion for all the stars."""
        return self.interval(self._signed_root_of_all)

    @cached_property
    def sigma_limit_kms(self) -> float:
        """The 95% upper limit on that dispersion, where ln L has fallen by 1.645² / 2. It may be infinite."""
        return self.interval(self._signed_root_of_all / 1.645).high
