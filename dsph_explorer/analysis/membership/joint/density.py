"""The mixture likelihood of any one quantity, in the form that its kernel takes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.likelihood import ErrorKernels
from dsph_explorer.analysis.threads import in_threads
from dsph_explorer.kernels.elementary import Floats
from dsph_explorer.kernels.joint import mixture_ln_likelihood
from dsph_explorer.units import Array

# Beyond this many stars, a batch of samples takes far longer than starting threads for it.
MANY_STARS, SAMPLES_PER_THREAD = 5000, 32

# Limits on a Gaussian's weight over the foreground's density, which keep single precision in range.
HEIGHT_RANGE = (1e-8, 1e20)


def _single(values: Array | float, shape: tuple[int, ...] | None = None) -> Floats:
    result = np.empty(shape or np.shape(values), np.float32)
    result[...] = values
    return result


class Gaussians(NamedTuple):
    """The members' distribution as a sum of Gaussians. Arrays have shape (samples, Gaussians).

    Attributes
    ----------
    variance
        Where `ln_radius` is 0.
    share
    sigma_slope
        d ln σ / d `ln_radius`.
    error_scale : shape (samples,)
        The true measurement errors over the stated ones.
    """

    variance: Array
    share: Array | float = 1.0
    sigma_slope: Array | float = 0.0
    error_scale: Array | float = 1.0

    @classmethod
    def single(cls, sigma: Array) -> "Gaussians":
        """One Gaussian for each sample, the same at every radius."""
        return cls(sigma.reshape(-1, 1) ** 2)


@dataclass(frozen=True, eq=False)
class MemberDensity:
    """Stars that are members with odds A S^γ, and then have a mean, a spread and an error kernel.

    The attributes are the first arguments of `kernels.joint.mixture_ln_likelihood`.
    """

    ln_light: Floats
    centred: Floats
    height: Floats
    variance: Floats
    design: Floats
    ln_radius: Floats

    @classmethod
    def of(
        cls, values: Array, errors: ErrorKernels, gain: Array, ln_light: Array, design: Array, ln_radius: Array
    ) -> "MemberDensity":
        """Pack the stars.

        Parameters
        ----------
        values, gain, ln_radius : ndarray, shape (near,)
            The measurements; any further odds of membership, over the foreground's density at the measurement; and
            the coordinate along which ln σ may slope.
        errors : ErrorKernels
        ln_light : ndarray, shape (stars,)
            ln S of those stars, followed by that of any others, which count as foreground.
        design : ndarray, shape (terms, near)
            The members' mean is a linear combination of its rows.
        """
        height = np.clip(errors.weight * gain / np.sqrt(2 * np.pi), *HEIGHT_RANGE)
        arrays = ln_light, values - errors.shift_kms, height, errors.variance_kms2, design, ln_radius
        return cls(*map(_single, arrays))

    @classmethod
    def plain(cls, values: Array, errors: Array, gain: Array, ln_light: Array) -> "MemberDensity":
        """With Gaussian errors, and one mean and one spread for all the members."""
        ones = np.ones((1, len(values)))
        return cls.of(values, ErrorKernels.gaussian(errors), gain, ln_light, ones, 0 * values)

    def ln_likelihood(
        self,
        coefficients: Array,
        shape: Gaussians,
        central_odds: Array | float,
        falloff: Array | float = 1.0,
        kind_weights: Array | float = 1.0,
        odds_out: Floats | None = None,
    ) -> Array:
        """ln L over that of the foreground alone, for each sample.

        Parameters
        ----------
        coefficients : ndarray, shape (samples, terms)
            Of the mean.
        shape : Gaussians
            The members' own distribution about it.
        central_odds, falloff : float or ndarray
            A and γ.
        kind_weights : float or ndarray, shape (samples, Gaussians of the error kernel)
            Multiply the error kernels' weights.
        odds_out : ndarray of float32, shape (samples, near), optional
            Receives each star's odds of membership.
        """
        count, (gaussians, near), cores = (len(coefficients),), self.centred.shape, shape.variance.shape
        by_star = self.ln_light, self.centred, self.height, self.variance, self.design, self.ln_radius
        by_sample = (
            _single(central_odds, count), _single(falloff, count), _single(coefficients),
            _single(2 * shape.sigma_slope, cores), _single(shape.variance), _single(shape.share, cores),
            _single(shape.error_scale**2 - 1, count), _single(np.maximum(kind_weights, 1e-7), (*count, gaussians)),
        )  # fmt: skip

        def of_samples(rows: slice) -> Array:
            odds = np.empty((1, near), np.float32) if odds_out is None else odds_out[rows]
            return mixture_ln_likelihood(*by_star, *(values[rows] for values in by_sample), odds)

        # Samples are independent of one another, so sharing them among threads changes no digit.
        size = SAMPLES_PER_THREAD if near > MANY_STARS else len(coefficients)
        pieces = [slice(start, start + size) for start in range(0, len(coefficients), size)]
        return np.concatenate(in_threads(of_samples, pieces, lambda: None))
