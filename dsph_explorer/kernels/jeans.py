"""The spherical Jeans equation on a grid uniform in t, where t is ln r for a tracer without an edge."""

import numpy as np

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.units import Array

# Nodes at each end of the grid that only feed the difference stencils of their neighbours.
GHOSTS = 5
# The Abel weights start this many nodes inside the projected radius.
ABEL_LEAD = 2


@vector_kernel
def _radial_pressure(
    x: Array, ln_x: Array, tracer: Array, g: Array, anisotropy: Array, stencil: Array, work: Array
) -> None:
    """Fills work[0] with ν σ_r² and work[1] with β ν σ_r² / x², both in units of the step."""
    beta0, delta, turn_squared = anisotropy[0], anisotropy[1], anisotropy[2] ** 2
    pressure, skew, factor, integrand = work[0], work[1], work[2], work[3]
    n = len(x)
    for i in range(n):
        ln_factor = 2 * beta0 * ln_x[i]
        if delta != 0:
            ln_factor += delta * np.log1p(x[i] * x[i] / turn_squared)
        factor[i] = np.exp(ln_factor)
        integrand[i] = factor[i] * tracer[i] * g[i]
    outside = 0.0
    for i in range(n - 1, -1, -1):
        pressure[i] = outside + 0.5 * integrand[i]
        outside += integrand[i]
    # The Euler-Maclaurin end correction lifts the trapezoid sum to twelfth order.
    inner = pressure[GHOSTS : n - GHOSTS]
    for k in range(1, GHOSTS + 1):
        above, below = integrand[GHOSTS + k :], integrand[GHOSTS - k :]
        for i in range(len(inner)):
            inner[i] += stencil[k - 1] * (above[i] - below[i])
    for i in range(n):
        pressure[i] /= factor[i]
        skew[i] = pressure[i] * (beta0 / (x[i] * x[i]) + delta / (x[i] * x[i] + turn_squared))


@vector_kernel
def sigma_los(grid: Array, stencil: Array, g: Array, anisotropy: Array, nodes: Array) -> Array:
    """Line-of-sight dispersions, of shape (models, radii).

    grid: rows x, ln x, ν dx/dt, dx/dt, the Abel weights, and step / Σ; x is r over the tracer's scale.
    g: (models, nodes), the acceleration times the tracer's scale.
    anisotropy: (models, 3), holding β0, δ and the turning radius over the tracer's scale.
    nodes: each projected radius as a fractional node number.
    """
    x, ln_x, tracer, stretch, abel, per_surface = grid[0], grid[1], grid[2], grid[3], grid[4], grid[5]
    n = len(x)
    is_needed = np.zeros(n, np.bool_)
    for node in nodes:
        is_needed[np.uint32(node)] = True
    cells = np.nonzero(is_needed)[0]
    for cell in cells:
        is_needed[cell - 1 : cell + 3] = True
    work, sigma, cubic = np.empty((4, n)), np.empty(n), np.empty((n, 4))
    result = np.empty((len(g), len(nodes)))
    for model in range(len(g)):
        _radial_pressure(x, ln_x, tracer, g[model], anisotropy[model], stencil, work)
        for i in range(n):
            work[0, i] *= stretch[i]
            work[1, i] *= stretch[i]
        for i in range(n):
            if is_needed[i]:
                pressure, skew = work[0, i - ABEL_LEAD : n - GHOSTS], work[1, i - ABEL_LEAD : n - GHOSTS]
                total, x_squared = 0.0, x[i] * x[i]
                for j in range(len(pressure)):
                    total += abel[j] * (pressure[j] - x_squared * skew[j])
                sigma[i] = np.sqrt(max(total * per_surface[i], 0.0))
        for cell in cells:
            a, b, c, d = sigma[cell - 1], sigma[cell], sigma[cell + 1], sigma[cell + 2]
            cubic[cell, 0], cubic[cell, 1] = b, c - a / 3 - b / 2 - d / 6
            cubic[cell, 2], cubic[cell, 3] = (a + c) / 2 - b, (d - a) / 6 + (b - c) / 2
        for k in range(len(nodes)):
            at = np.uint32(nodes[k])
            s = nodes[k] - at
            result[model, k] = cubic[at, 0] + s * (cubic[at, 1] + s * (cubic[at, 2] + s * cubic[at, 3]))
    return result


@vector_kernel
def span(values: Array) -> tuple[float, float]:
    """The least and greatest value; NaN if any value is."""
    low, high, total = np.inf, -np.inf, 0.0
    for value in values:
        low, high, total = min(low, value), max(high, value), total + value
    return (total, total) if np.isnan(total) else (low, high)
