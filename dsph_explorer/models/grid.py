"""The radii on which the Jeans equations are solved, and all that depends on the tracer's shape alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsph_explorer.caching import cached
from dsph_explorer.kernels import jeans as kernels
from dsph_explorer.models.tracer_base import Shape, Tracer
from dsph_explorer.units import Array, G

_GAUSS_LEGENDRE = np.polynomial.legendre.leggauss(14)


class Accuracy(NamedTuple):
    """How fine a grid is.

    Attributes
    ----------
    largest_step : float
        In t. It bounds the error of the cubic interpolation between nodes.
    largest_change : float
        Bounds the step times the integrand's logarithmic slope, and so the error of the integrals.
    longest_reach : float
        How far in t the grid may run past the last radius, or the tracer's scale. A power law continues it.
    """

    largest_step: float
    largest_change: float
    longest_reach: float


# Dispersions to 1e-4.
FINE = Accuracy(0.1, 1.2, 10.0)
# Dispersions and kurtoses to 1e-3, for samplers.
QUICK = Accuracy(0.14, 1.7, 6.0)
# The same for proper motions: on nearly radial orbits the tangential moments fall steeply with radius.
QUICK_ACROSS = Accuracy(0.1, 1.7, 5.0)


def _abel_weights(step: float, count: int) -> Array:
    """Weights of the integrals of f(t) (1 - e^-2t)^(k - ½) from 0, for f known on nodes from -ABEL_LEAD on.

    There is a row for each of k = 0, 1 and 2. In each cell f is the polynomial through the nearest nodes, which is
    integrated against the rest by Gauss-Legendre quadrature.
    """
    order = 2 * kernels.ABEL_LEAD + 2
    points, weights = _GAUSS_LEGENDRE
    root = (points + 1) / 2
    within = root**2  # takes the singularity out of the first cell
    lagrange = np.vander(within, order) @ np.linalg.inv(np.vander(np.arange(order) - kernels.ABEL_LEAD, order))
    sine_squared = -np.expm1(-2 * step * (np.arange(count)[:, None] + within))
    kernel, nodes = weights * root / np.sqrt(sine_squared), (np.arange(count)[:, None] + np.arange(order)).ravel()
    return np.array([np.bincount(nodes, (kernel * sine_squared**k @ lagrange).ravel())[:count] for k in range(3)])


@dataclass(frozen=True, eq=False)
class RadialGrid:
    """Nodes that are even in the tracer's coordinate t. Lengths are in units of its scale.

    Attributes
    ----------
    first_t, step : float
    x, x_squared, ln_x : ndarray of shape (1, nodes)
        The radius, its square and its logarithm.
    ln_step : ndarray of shape (1, nodes)
        The step in ln x, which shrinks towards a tracer's edge.
    density, enclosed : ndarray of shape (1, nodes)
        The tracer's `shape_density`, and the fraction of it inside each node.
    potential_step, weight_step : ndarray of shape (1, nodes)
        g dr and ν g dr across a node, for one solar mass and a scale of 1 pc.
    projection : ndarray of shape (6, nodes)
        The rows that `kernels.jeans.project` takes.
    """

    first_t: float
    step: float
    x: Array
    x_squared: Array
    ln_x: Array
    ln_step: Array
    density: Array
    enclosed: Array
    potential_step: Array
    weight_step: Array
    projection: Array


@cached(128)
def radial_grid(
    kind: type[Tracer], shape: Shape, inner: int, outer: int, orbit_slope: int, accuracy: Accuracy, is_varied: bool
) -> RadialGrid:
    """The grid for one shape of tracer.

    Parameters
    ----------
    kind, shape
        The tracer's class and its `Tracer.shape`.
    inner, outer : int
        It serves projected radii from t = `inner` / 2 to `outer` / 2. Whole numbers let calls share a grid.
    orbit_slope : int
        What the anisotropy adds to the integrand's logarithmic slope.
    accuracy : Accuracy
    is_varied : bool
        Whether it must also serve tracers of other shapes, which may reach further.

    Returns
    -------
    RadialGrid
    """
    tracer = kind(**dict(shape))
    last_t = min(outer / 2, float(tracer.to_t(np.array(tracer.outermost))))
    end, slope = tracer.reach(last_t)
    furthest = max(last_t, 0) + accuracy.longest_reach
    if is_varied:
        end = max(end, max(last_t, 0) + QUICK.longest_reach)
    if math.isinf(tracer.edge_pc):
        end = min(end, furthest)
    step = min(accuracy.largest_step, accuracy.largest_change / (slope + orbit_slope))
    # Nodes lie on multiples of the step, so that a model's value hardly depends on which radii are asked for.
    first = math.floor(inner / 2 / step) - (kernels.GHOSTS + kernels.ABEL_LEAD + 1)
    x, dx_dt = tracer.from_t(step * np.arange(first, math.ceil(end / step) + 2 * kernels.GHOSTS, dtype=float))
    density, abel = tracer.shape_density(x), _abel_weights(step, len(x))
    # 1 - R²/r² is 1 - exp(-2 (t - t_R)) times d ln x / dt at R, with or without an edge. So in t the Abel kernel is
    # the same at every radius but for a factor of R, and that cancels against Σ found by the same weights.
    surface = np.roll(np.correlate(density * dx_dt, abel[0], "full")[len(x) - 1 :], kernels.ABEL_LEAD)
    projection = np.stack([dx_dt, 1 / np.maximum(np.abs(surface), 1e-300), dx_dt / x, *abel])
    potential_step = G * step * dx_dt / x**2
    rows = (
        x,
        x**2,
        np.log(x),
        step * dx_dt / x,
        density,
        tracer.unit_enclosed(x),
        potential_step,
        density * potential_step,
    )
    return RadialGrid(first * step, step, *(row[None] for row in rows), projection)  # type: ignore[call-arg]
