"""Gaussian approximations to the primary's posterior, in the space where its prior is N(0, 1).

The realistic primary has a dozen parameters, too many for a mixture fitted to a few hundred weighted points. But each
is constrained by all the stars, so its posterior is nearly Gaussian, with or without an object. The approximations
only serve as proposals: importance weights undo them.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dsph_explorer.inference.posterior import effective_size, ln_sum_exp
from dsph_explorer.kernels import mixtures as kernels
from dsph_explorer.units import Array

# About four points for each coefficient of a quadratic in twelve dimensions.
DESIGN_POINTS = 384
MOST_STEPS = 25
# A step shorter than this many standard deviations is believed without a look along it.
TRUSTED_STEP = 3.0


class Gaussian(NamedTuple):
    """A mean, and the Cholesky factor of the covariance."""

    mean: Array
    factor: Array

    @property
    def covariance(self) -> Array:
        """Of shape (dimensions, dimensions)."""
        return self.factor @ self.factor.T

    def widened(self, by: float) -> "Gaussian":
        """With every standard deviation multiplied `by` this."""
        return Gaussian(self.mean, by * self.factor)

    def updated(self, points: Array, weights: Array) -> "Gaussian":
        """The moments of weighted points, of shape (dimensions, count), drawn towards this one where they are few.

        The weights sum to one. A covariance has about dimensions² / 2 numbers to learn, and a mean only dimensions.
        """
        size, dimensions = effective_size(weights), len(points)
        mean = points @ weights
        centred = points - mean[:, None]
        trust = size / (size + 2 * dimensions**2)
        covariance = trust * (centred * weights) @ centred.T + (1 - trust) * self.covariance
        return Gaussian(self.mean + (mean - self.mean) * size / (size + dimensions), np.linalg.cholesky(covariance))


@cache
def _design(dimensions: int) -> tuple[Array, Array, Array]:
    """Fixed standard normal points, and the matrices that turn values there into a gradient and a Hessian."""
    half = np.random.default_rng(0).standard_normal((dimensions, DESIGN_POINTS // 2))
    points, (rows, columns) = np.hstack([half, -half]), np.triu_indices(dimensions)
    solver = np.linalg.pinv(np.vstack([points, points[rows] * points[columns], np.ones(DESIGN_POINTS)]).T)
    hessian = np.zeros((dimensions, dimensions, DESIGN_POINTS))
    hessian[rows, columns] = solver[dimensions:-1]
    return points, solver[:dimensions], hessian + hessian.transpose(1, 0, 2)


def fit_gaussian(ln_likelihood: Callable[[Array], Array], start: Gaussian) -> Gaussian:
    """Approximate a posterior by Newton's method, on a quadratic fitted to points drawn from the last approximation.

    The derivatives are thus averages over the posterior's own width, and the fixed point is the Gaussian nearest to it
    in Kullback-Leibler divergence. Unlike derivatives at the peak, they are not upset by kinks or rounding.

    Parameters
    ----------
    ln_likelihood : callable
        Takes points of shape (dimensions, count). The prior is N(0, 1).
    start : Gaussian
        A first guess, better too narrow than too wide.
    """

    def ln_posterior(normal: Array) -> Array:
        return ln_likelihood(normal) - 0.5 * (normal**2).sum(axis=0)

    (mean, factor), (white, to_gradient, to_hessian) = start, _design(len(start.mean))
    for _ in range(MOST_STEPS):
        values = ln_posterior(mean[:, None] + factor @ white)
        values -= values.mean()
        curvatures, axes = np.linalg.eigh(-to_hessian @ values)
        curvatures = np.maximum(curvatures, 0.2)  # where it is flat or saddle-shaped, widen by steps
        step = axes @ (to_gradient @ values @ axes / curvatures)
        length = np.sqrt((step @ axes) ** 2 @ curvatures)
        if length > TRUSTED_STEP:
            shares = np.geomspace(1e-3, 2, 64)
            step *= shares[np.argmax(ln_posterior(mean[:, None] + np.outer(factor @ step, shares)))]
        scaled = factor @ axes / np.sqrt(curvatures)
        mean, factor = mean + factor @ step, np.linalg.cholesky(scaled @ scaled.T)
        if length < TRUSTED_STEP / 2 and curvatures[0] > 0.4 and curvatures[-1] < 2.5:
            break
    return Gaussian(mean, factor)


def draw_mixture(parts: Sequence[tuple[float, Gaussian]], rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Draw from a mixture of Gaussians, in mirrored pairs that stand side by side.

    Parameters
    ----------
    parts : sequence of (float, Gaussian)
        Each with its share. The shares sum to one.
    rng : numpy.random.Generator
    count : int
        An even number.

    Returns
    -------
    normal : ndarray, shape (dimensions, count)
    ln_ratio : ndarray, shape (count,)
        ln(prior / proposal).
    """
    shares = np.array([share for share, _ in parts])
    means, factors = (np.array(column) for column in zip(*(part for _, part in parts), strict=True))
    half = rng.standard_normal((means.shape[1], count // 2))
    white = np.stack([half, -half], axis=2).reshape(len(half), count)
    component = np.searchsorted(np.cumsum(shares)[:-1], rng.random(count // 2)).repeat(2)
    normal = kernels.colour(white, component, means, factors)
    ln_density = ln_sum_exp(kernels.ln_components(normal, shares, means, factors))
    return normal, -0.5 * (normal**2).sum(axis=0) - ln_density
