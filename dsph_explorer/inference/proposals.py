"""Proposals for importance sampling: Gaussian mixtures in the space where the prior is a standard normal."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from dsph_explorer.inference.posterior import effective_size, resample
from dsph_explorer.inference.priors import EDGE, to_normal
from dsph_explorer.kernels import mixtures as kernels
from dsph_explorer.units import Array, Indices

# Steps of an evenly spread (Kronecker) sequence; a random shift makes each copy of it unbiased.
SEQUENCE_STEPS = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71]) % 1
# Shares of what is fitted: the fit itself, a widened copy for the tails, and spots.
CORE_SHARE, TAIL_SHARE, SPOT_SHARE = 0.59, 0.18, 0.23
CORE_WIDENING, TAIL_WIDENING, FAR_WIDENING = 1.05, 1.8, 4.0
MOST_COMPONENTS, MOST_FITTED_POINTS = 6, 1024


class Draw(NamedTuple):
    """`normal` and `unit` have shape (dimensions, replicates × points); `ln_ratio` is ln(prior / proposal)."""

    normal: Array
    unit: Array
    ln_ratio: Array


@dataclass(frozen=True, eq=False)
class Mixture:
    """A sum of Gaussians.

    Attributes
    ----------
    weights : ndarray, shape (components,)
        They sum to one.
    means : ndarray, shape (components, dimensions)
    factors : ndarray, shape (components, dimensions, dimensions)
        The Cholesky factors of the covariances.
    spot_width : float
        The width of the spots that `refitted` adds, over that of all the points.
    far_share : float
        The share of what it fits that goes to a far wider Gaussian, to find modes near the known ones.
    """

    weights: Array
    means: Array
    factors: Array
    spot_width: float = 0.4
    far_share: float = 0.03

    @classmethod
    def prior(cls, dimensions: int) -> "Mixture":
        """The standard normal, which is the prior itself."""
        return cls(np.ones(1), np.zeros((1, dimensions)), np.eye(dimensions)[None])

    def draw(self, rng: np.random.Generator, replicates: int, count: int) -> Draw:
        """Independent replicates, each of `count` evenly spread points."""
        dimensions, index = self.means.shape[1], np.arange(count)
        shifts = rng.random((dimensions + 1, replicates, 1))
        spread = shifts[1:] + SEQUENCE_STEPS[:dimensions, None, None] * index
        white = to_normal(spread - np.floor(spread)).reshape(dimensions, -1)
        component = np.searchsorted(np.cumsum(self.weights)[:-1], (shifts[0] + index).ravel() / count)
        normal = kernels.colour(white, component, self.means, self.factors)
        ln_density = kernels.ln_density(normal, self.weights, self.means, self.factors)
        return Draw(normal, ndtr(normal).clip(EDGE, 1 - EDGE), -0.5 * (normal**2).sum(axis=0) - ln_density)

    def refitted(
        self, normal: Array, weights: Array, heaviest: Indices, share: float, rng: np.random.Generator
    ) -> "Mixture":
        """A proposal fitted to weighted points, with this one kept as its safety net.

        The `heaviest` points each get a spot of their own, since a lone heavy point may be all that has been seen
        of a narrow mode.

        Parameters
        ----------
        normal : ndarray, shape (dimensions, points)
        weights : ndarray, shape (points,)
            They sum to one.
        heaviest : ndarray of int
        share : float
            How much of the proposal is new.
        rng : numpy.random.Generator
        """
        picks, repeats = np.unique(resample(weights, MOST_FITTED_POINTS), return_counts=True)
        points, size = np.ascontiguousarray(normal[:, picks]), min(effective_size(weights), len(picks))
        weight = repeats * (size / MOST_FITTED_POINTS)
        mean = points @ weight / size
        covariance = (points - mean[:, None]) * weight @ (points - mean[:, None]).T / size
        variance = np.diag(covariance) + 1e-2 / size**2
        components = int(np.clip(size / (8 * len(points)), 1, MOST_COMPONENTS))
        seeds = rng.choice(len(picks), components, replace=False, p=repeats / repeats.sum())
        shares, means, factors = kernels.fit(points, weight, seeds, 0.1 * variance, 2.0, 8)
        fitted = share * (1 - self.far_share)
        shares, each = fitted * shares / shares.sum(), np.full(len(heaviest), fitted / len(heaviest))
        spot = np.diag(self.spot_width * np.sqrt(variance))
        far = np.linalg.cholesky(covariance + np.diag(0.05 * variance))
        parts = [
            (CORE_SHARE * shares, means, CORE_WIDENING * factors),
            (TAIL_SHARE * shares, means, TAIL_WIDENING * factors),
            (SPOT_SHARE * each, normal[:, heaviest].T, [spot] * len(each)),
            ([share * self.far_share], [mean], [FAR_WIDENING * far]),
            ((1 - share) * self.weights, self.means, self.factors),
        ]
        all_weights, all_means, all_factors = map(np.concatenate, zip(*parts, strict=True))
        return Mixture(all_weights, all_means, all_factors)
