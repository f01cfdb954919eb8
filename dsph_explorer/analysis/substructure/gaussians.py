"""Gaussian approximations to the primary's posterior, in the space where its prior is N(0, 1).

The realistic primary has a dozen parameters, too many for a mixture fitted to a few hundred weighted points. But each
is constrained by all the stars, so its posterior is nearly Gaussian, with or without an object. The approximations
only serve as proposals: importance weights undo them.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dsph_explorer.inference.posterior import effective_size
from dsph_explorer.kernels import mixtures as kernels
from dsph_explorer.units import Array

GOLDEN = (5**0.5 - 1) / 2
MOST_STEPS = 12
# In the posterior's standard deviations: a step that is taken without a look along it, and one that is the last.
TRUSTED_STEP, SETTLED_STEP = 4.0, 2.0
# In the prior's. Further than this the parameters' maps are far from linear.
LONGEST_STEP = 1.5
# One step may widen the Gaussian by 1 / √this.
LEAST_CURVATURE = 0.3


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
        factor = np.linalg.cholesky(covariance).astype(float)
        return Gaussian(self.mean + (mean - self.mean) * size / (size + dimensions), factor)


@cache
def _stencil(dimensions: int) -> tuple[Array, Array, Array]:
    """Points for central differences, and the matrices that turn the values there into a gradient and a Hessian.

    They lie one unit either way along each axis, and along the sum of each pair of axes.
    """
    unit, (rows, columns) = np.eye(dimensions), np.triu_indices(dimensions)
    half = np.minimum(unit[:, rows] + unit[:, columns], 1)
    points = np.hstack([half, -half, np.zeros((dimensions, 1))])
    quadratic = np.vstack([points[rows] * points[columns], np.ones(points.shape[1])])
    hessian = np.zeros((dimensions, dimensions, points.shape[1]))
    hessian[rows, columns] = np.linalg.pinv(quadratic.T)[:-1]
    on_axis = points * (np.abs(points).sum(axis=0) == 1)
    return points, on_axis / 2, hessian + hessian.transpose(1, 0, 2)


def fit_gaussian(ln_likelihood: Callable[[Array], Array], start: Gaussian) -> Gaussian:
    """Approximate a posterior by Newton's method, with differences taken over one of its own standard deviations.

    Unlike derivatives at the peak, those are not upset by kinks or by rounding.

    Parameters
    ----------
    ln_likelihood : callable
        Takes points of shape (dimensions, count). The prior is N(0, 1).
    start : Gaussian
        A first guess.
    """

    def ln_posterior(normal: Array) -> Array:
        return ln_likelihood(normal) - 0.5 * (normal**2).sum(axis=0)

    (mean, factor), (stencil, to_gradient, to_hessian) = start, _stencil(len(start.mean))
    for _ in range(MOST_STEPS):
        values = ln_posterior(mean[:, None] + factor @ stencil)
        values -= values[-1]
        inverse = np.linalg.inv(factor)  # from the prior's coordinates to the stencil's
        curvatures, axes = np.linalg.eigh(-to_hessian @ values)
        # Where it looks flat or saddle-shaped, widen by steps, and never beyond the prior's own width.
        scaled = inverse.T @ axes * np.sqrt(np.maximum(curvatures, LEAST_CURVATURE))
        precisions, axes = np.linalg.eigh(scaled @ scaled.T)
        precisions = np.maximum(precisions, 1)
        along_axes = to_gradient @ values @ inverse @ axes / precisions
        step, length = axes @ along_axes, np.sqrt(along_axes**2 @ precisions)
        if length > TRUSTED_STEP:
            shares = np.geomspace(1e-3, 1.5, 64) * min(1, LONGEST_STEP / np.abs(step).max())
            step *= shares[np.argmax(ln_posterior(mean[:, None] + np.outer(step, shares)))]
        mean, factor = mean + step, np.linalg.cholesky(axes / precisions @ axes.T)
        if length < SETTLED_STEP:
            break
    return Gaussian(mean, factor)


def peaks_near(ln_likelihood: Callable[[Array], Array], factor: Array, starts: Array) -> Array:
    """One step of `fit_gaussian` for each of several posteriors. It keeps their covariance, and so costs far less.

    Parameters
    ----------
    ln_likelihood : callable
        It is given equal runs of points, one for each posterior.
    factor : ndarray
        The Cholesky factor of a covariance like theirs.
    starts : ndarray, shape (posteriors, dimensions)
    """
    stencil = np.hstack([factor, -factor, np.zeros((len(factor), 1))])
    normal = (starts.T[:, :, None] + stencil[:, None]).reshape(len(factor), -1)
    values = (ln_likelihood(normal) - 0.5 * (normal**2).sum(axis=0)).reshape(len(starts), -1)
    ahead, behind = np.split(values[:, :-1] - values[:, -1:], 2, axis=1)
    steps = (ahead - behind) / 2 / np.maximum(-ahead - behind, 1)
    return starts + steps.clip(-TRUSTED_STEP, TRUSTED_STEP) @ factor.T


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
    # Steps of the golden ratio give each part its share of any stretch of the draws.
    spread = rng.random() + GOLDEN * np.arange(count // 2)
    component = np.searchsorted(np.cumsum(shares)[:-1], spread - np.floor(spread))
    normal = kernels.mirrored_pairs(rng.standard_normal((count // 2, means.shape[1])), component, means, factors)
    ln_density = kernels.ln_density(normal, shares, means, factors)
    return normal, -0.5 * np.einsum("ij,ij->j", normal, normal) - ln_density
