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
# Shares of a refitted proposal: the fit, a widened copy for the tails, spots, and the first so no mode is lost.
CORE_SHARE, TAIL_SHARE, SPOT_SHARE, FIRST_SHARE = 0.52, 0.16, 0.2, 0.12
CORE_WIDENING, TAIL_WIDENING = 1.05, 1.8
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
    """

    weights: Array
    means: Array
    factors: Array
    spot_width: float = 0.4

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

    def refitted(self, normal: Array, weights: Array, heaviest: Indices, rng: np.random.Generator) -> "Mixture":
        """A proposal fitted to weighted points, with this one kept as its safety net.

        The `heaviest` points each get a spot of their own, since a lone heavy point may be all that has been seen
        of a narrow mode.

        Parameters
        ----------
        normal : ndarray, shape (dimensions, points)
        weights : ndarray, shape (points,)
            They sum to one.
        heaviest : ndarray of int
        rng : numpy.random.Generator
        """
        picks, repeats = np.unique(resample(weights, MOST_FITTED_POINTS), return_counts=True)
        points, size = np.ascontiguousarray(normal[:, picks]), min(effective_size(weights), len(picks))
        weight = repeats * (size / MOST_FITTED_POINTS)
        centred = points - (points * weight).sum(axis=1, keepdims=True) / size
        variance = (centred**2 * weight).sum(axis=1) / size + 1e-2 / size**2
        components = int(np.clip(size / (8 * len(points)), 1, MOST_COMPONENTS))
        seeds = rng.choice(len(picks), components, replace=False, p=repeats / repeats.sum())
        shares, means, factors = kernels.fit(points, weight, seeds, 0.1 * variance, 2.0, 8)
        shares = shares / shares.sum()
        spot, each = np.diag(self.spot_width * np.sqrt(variance)), np.ones(len(heaviest)) / len(heaviest)
        return Mixture(
            np.concatenate([CORE_SHARE * shares, TAIL_SHARE * shares, SPOT_SHARE * each, FIRST_SHARE * self.weights]),
            np.concatenate([means, means, normal[:, heaviest].T, self.means]),
            np.concatenate([CORE_WIDENING * factors, TAIL_WIDENING * factors, [spot] * len(each), self.factors]),
        )
