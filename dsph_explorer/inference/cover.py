"""The proposal of the general sampler: a few Gaussians, after a warp has straightened the posterior."""

from typing import NamedTuple

import numpy as np

from dsph_explorer.inference.posterior import effective_size, resample
from dsph_explorer.inference.warp import Warp
from dsph_explorer.kernels import mixtures as kernels
from dsph_explorer.units import Array, Indices

# A proposal is the fitted Gaussians and two wider copies, which bound the weights in the tails: (share, width).
WIDENINGS = ((0.78, 1.02), (0.19, 1.3), (0.03, 2.0))
# More than these cost more time than they save in likelihood calls.
MOST_COMPONENTS, MOST_FITTED_POINTS = 8, 3000


def _spread_seeds(points: Array, weights: Array, count: int, rng: np.random.Generator) -> Indices:
    """Starting points for the Gaussians, each likelier the further it is from the others: a small mode gets one."""
    seeds, nearest = np.empty(count, dtype=np.intp), np.full(len(weights), 1e3)
    for k in range(count):
        odds = np.cumsum(weights * nearest**2)
        seeds[k] = np.searchsorted(odds, rng.random() * odds[-1])
        nearest = np.minimum(nearest, ((points - points[:, seeds[k], None]) ** 2).sum(axis=0))
    return seeds


class Cover(NamedTuple):
    """A distribution close to the target that can be drawn from: Gaussians in the residuals of a warp."""

    warp: Warp
    shares: Array
    means: Array
    factors: Array

    @classmethod
    def fit(cls, points: Array, weights: Array, independence: float, rng: np.random.Generator) -> "Cover":
        """Fit a cover to weighted points.

        Parameters
        ----------
        points : ndarray, shape (dimensions, count)
        weights : ndarray, shape (count,)
            They sum to one.
        independence : float
            What each point is worth, up to 1 for independent draws. It sets how much detail is fitted.
        rng : numpy.random.Generator
        """
        picks, repeats = np.unique(resample(weights, MOST_FITTED_POINTS), return_counts=True)
        size = independence * min(effective_size(weights), effective_size(repeats.astype(float)))
        points, weights, dimensions = points[:, picks], repeats / MOST_FITTED_POINTS, len(points)
        warp, residuals = Warp.fit(points, weights, size)
        # About three points to each number that is fitted.
        count = int(np.clip(size / (1.5 * (dimensions + 1) ** 2), 1, MOST_COMPONENTS))
        seeds = _spread_seeds(points, weights, count, rng)
        # Each covariance is drawn towards 0.7 of the whole cloud's, with the weight of a point a dimension.
        ridge, pull = np.full(dimensions, 0.7), float(dimensions)
        shares, means, factors = kernels.fit(residuals, size * weights, seeds, ridge, pull, 6 if count > 1 else 1)
        return cls(
            warp,
            np.concatenate([share * shares / shares.sum() for share, _ in WIDENINGS]),
            np.tile(means, (len(WIDENINGS), 1)),
            np.concatenate([width * factors for _, width in WIDENINGS]),
        )

    def components(self, count: int, rng: np.random.Generator) -> Indices:
        """Draw `count` Gaussians by their shares."""
        return np.searchsorted(np.cumsum(self.shares)[:-1], rng.random(count))

    def draw(self, components: Indices, rng: np.random.Generator) -> Array:
        """Residuals of shape (dimensions, count), one from each of the given Gaussians."""
        white = rng.standard_normal((self.means.shape[1], len(components)))
        return kernels.colour(white, components, self.means, self.factors)

    def ln_parts(self, residuals: Array) -> Array:
        """ln of each Gaussian's weighted density without its 2π, of shape (Gaussians, count)."""
        return kernels.ln_components(np.ascontiguousarray(residuals), self.shares, self.means, self.factors)
