"""A change of variables that straightens a curved posterior, so that a few Gaussians can cover it.

Each coordinate is replaced by its residual from a quadratic regression on those before it, the best constrained
coordinate last. Such a triangular map (Parno & Marzouk 2018) is inverted one coordinate at a time, and its Jacobian
is a constant.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from dsph_explorer.units import Array, Indices

# Each curved term is held back as if by this many points that saw no curvature, which keeps the fit stable.
RIDGE_POINTS = 0.5
# A term counts once it is this many standard errors from zero.
LEAST_SIGNIFICANCE = 2.5
# tanh(0.8 z) is within 4% of 2Φ(z) - 1, the variable in which a flat prior's valleys are nearly straight.
SQUASH = 0.8


def _first_term(axis: int) -> int:
    """How many terms come before an axis's own: a constant, and k + 3 for each earlier axis k."""
    return 1 + axis * (axis + 5) // 2


def _fill_terms(terms: Array, bounded: Array, axis: int, values: Array, centre: float, width: float) -> None:
    """Write the terms that an axis adds: itself, its squashed self, and that times each squashed axis so far."""
    first = _first_term(axis)
    # The outer tanh keeps the quadratic from running away where no point was seen.
    bounded[axis] = 2.5 * np.tanh((np.tanh(SQUASH * values) - centre) / (2.5 * width))
    terms[first], terms[first + 1] = values, bounded[axis]
    np.multiply(bounded[: axis + 1], bounded[axis], out=terms[first + 2 : first + axis + 3])


@dataclass(frozen=True, eq=False)
class Warp:
    """A triangular map between points and their residuals. Both have shape (dimensions, count).

    Attributes
    ----------
    order : ndarray of int
        The axes, from the least constrained to the most.
    centres, widths : ndarray
        The mean and standard deviation of each squashed coordinate, in that order.
    rows : ndarray, shape (dimensions, terms)
        Each residual, of unit variance, as a sum of terms.
    """

    order: Indices
    centres: Array
    widths: Array
    rows: Array

    @classmethod
    def fit(cls, points: Array, weights: Array, size: float) -> tuple["Warp", Array]:
        """Fit the map to weighted points.

        Parameters
        ----------
        points : ndarray, shape (dimensions, count)
            In the space where the prior is a standard normal.
        weights : ndarray, shape (count,)
            They sum to one.
        size : float
            How many independent points they are worth.

        Returns
        -------
        warp : Warp
        residuals : ndarray, shape (dimensions, count)
            The points under the map.
        """
        dimensions, count = points.shape
        centred = points - (points @ weights)[:, None]
        covariance = (centred * weights) @ centred.T + 1e-14 * np.eye(dimensions)
        order = np.argsort(np.diag(np.linalg.inv(covariance)), kind="stable")
        squashed = np.tanh(SQUASH * points[order])
        centres = squashed @ weights
        widths = np.sqrt((squashed - centres[:, None]) ** 2 @ weights) + 1e-12
        terms, bounded = np.ones((_first_term(dimensions), count)), np.empty_like(points)
        for axis in range(dimensions):
            _fill_terms(terms, bounded, axis, points[order[axis]], centres[axis], widths[axis])
        linear = [_first_term(axis) for axis in range(dimensions)]
        ridge = np.full(len(terms), RIDGE_POINTS / size)
        ridge[[0, *linear]] = 1e-13
        # The Cholesky factor of the Gram matrix writes each term as a sum of uncorrelated parts, the last its residual.
        scaled = terms * np.sqrt(weights)
        parts = np.linalg.cholesky(scaled @ scaled.T + np.diag(ridge))
        diagonal = np.arange(dimensions), linear
        kept = parts[linear]
        # Parts that chance could have made stay in the residual (a non-negative garrote), so few points cannot overfit.
        scores = size * (kept / kept[diagonal][:, None]) ** 2
        kept *= np.minimum(LEAST_SIGNIFICANCE**2 / (scores + 1e-300), 1)
        kept[:, 0], kept[diagonal] = 0, parts[linear, linear]
        rows = solve_triangular(parts, kept.T, lower=True, trans="T", check_finite=False).T
        residuals = rows @ terms
        spread = np.sqrt(residuals**2 @ weights)[:, None] + 1e-12
        return cls(order, centres, widths, rows / spread), residuals / spread

    @property
    def ln_jacobian(self) -> float:
        """ln |∂ residuals / ∂ points|."""
        return float(sum(np.log(row[_first_term(axis)]) for axis, row in enumerate(self.rows)))

    def straighten(self, points: Array) -> Array:
        """The residuals of points."""
        terms, bounded = np.ones((self.rows.shape[1], points.shape[1])), np.empty_like(points)
        for axis, source in enumerate(self.order):
            _fill_terms(terms, bounded, axis, points[source], self.centres[axis], self.widths[axis])
        return self.rows @ terms

    def bend(self, residuals: Array) -> Array:
        """The points that have these residuals."""
        points, bounded = np.empty_like(residuals), np.empty_like(residuals)
        terms = np.ones((self.rows.shape[1], residuals.shape[1]))
        for axis, (row, source) in enumerate(zip(self.rows, self.order, strict=True)):
            first = _first_term(axis)
            points[source] = (residuals[axis] - row[:first] @ terms[:first]) / row[first]
            _fill_terms(terms, bounded, axis, points[source], self.centres[axis], self.widths[axis])
        return points
