"""Integrals on a grid that is uniform in t, where t is ln r for a tracer without an edge.

Tables have shape (models, nodes). One that has a single row serves every model. The kernels know no formula for a
density, a mass or β(r): all of these reach them as tables.
"""

import numpy as np

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.units import Array

# Nodes at each end of the grid that only feed the difference stencils of their neighbours.
GHOSTS = 5
# The Abel weights start this many nodes inside the projected radius.
ABEL_LEAD = 4
# The trapezoid sum from node i to infinity lacks the sum over k of END_CORRECTION[k - 1] (f[i+k] - f[i-k]). For a
# power law, f = exp(-z i), that asks for Σ 2 w_k sinh(kz) = coth(z/2) / 2 - 1/z. Matching Taylor series gives the
# weights of Euler and Maclaurin, which fail beyond z = 1.2. These are fitted by least squares for z up to 1.7
# instead, and hold the integral to 6e-6 all the way.
END_CORRECTION = (0.0662714493582648, -0.0159015108713947, 0.00272954513674671, -2.72212639517046e-4, 1.165555044553e-5)
# An integrand that still falls by less than this from node to node is cut at the last one, not continued.
SLOWEST_TAIL = 0.99


@vector_kernel
def integrate_inwards(source: Array, factor: Array) -> Array:
    """(1 / factor) times the integral of factor × source from each node to infinity, in units of the step.

    Parameters
    ----------
    source, factor : ndarray of shape (models or 1, nodes)
        Beyond the last node their product is continued as a power law.

    Returns
    -------
    ndarray of shape (models, nodes)
    """
    models, n = max(len(source), len(factor)), source.shape[1]
    result, integrand = np.empty((models, n)), np.empty(n)
    w1, w2, w3, w4, w5 = END_CORRECTION
    for model in range(models):
        row, weight, integral = source[min(model, len(source) - 1)], factor[min(model, len(factor) - 1)], result[model]
        for i in range(n):
            integrand[i] = weight[i] * row[i]
        ratio = integrand[n - 1] / integrand[n - 2]
        outside = integrand[n - 1] * ratio / (1 - ratio) if 0 < ratio < SLOWEST_TAIL else 0.0
        for i in range(n - 1, -1, -1):
            integral[i] = outside + 0.5 * integrand[i]
            outside += integrand[i]
        f = integrand
        for i in range(n - 2 * GHOSTS):
            near = w1 * (f[i + 6] - f[i + 4]) + w2 * (f[i + 7] - f[i + 3]) + w3 * (f[i + 8] - f[i + 2])
            integral[i + GHOSTS] += near + w4 * (f[i + 9] - f[i + 1]) + w5 * (f[i + 10] - f[i])
        for i in range(n):
            integral[i] /= weight[i]
    return result


@vector_kernel
def project(
    grid: Array, s0: Array, s2: Array, s4: Array, t: Array, first_t: float, step: float, is_positive: bool
) -> Array:
    """The square root of the integral of s0 + s2 s² + s4 s⁴ along each line of sight, over Σ. Here s² = 1 - R²/r².

    Parameters
    ----------
    grid : ndarray of shape (6, nodes)
        Rows dx/dt; 1 / Σ; the factor that turns 1 - exp(-2 (t - t_R)) into s²; and the Abel weights for that
        expression to the powers 0, 1 and 2.
    s0, s2, s4 : ndarray of shape (models, nodes)
        `s4` may have no rows.
    t : ndarray of shape (models or 1, radii)
        The projected radii.
    first_t, step : float
        Where the nodes lie.
    is_positive : bool
        Whether the integral stays clear of 0. Its root is then the smoother, and is what is interpolated.

    Returns
    -------
    ndarray of shape (models, radii)
        0 where the integral is negative.
    """
    dx_dt, per_surface, to_s2, abel0, abel2, abel4 = grid[0], grid[1], grid[2], grid[3], grid[4], grid[5]
    n, is_quartic = len(dx_dt), len(s4) > 0
    positions = np.empty_like(t)
    holds_radius, is_needed = np.zeros(n, np.bool_), np.zeros(n, np.bool_)
    for row in range(len(t)):
        for k in range(t.shape[1]):
            positions[row, k] = (t[row, k] - first_t) / step
        for k in range(t.shape[1]):
            holds_radius[np.uint32(positions[row, k])] = True
    for i in range(1, n - 2):
        if holds_radius[i]:
            is_needed[i - 1] = is_needed[i] = is_needed[i + 1] = is_needed[i + 2] = True
    terms, on_node, cubic = np.empty((3, n)), np.empty(n), np.empty((n, 4))
    result = np.empty((len(s0), positions.shape[1]))
    for model in range(len(s0)):
        for i in range(n):
            terms[0, i], terms[1, i] = s0[model, i] * dx_dt[i], s2[model, i] * dx_dt[i]
        for i in range(n if is_quartic else 0):
            terms[2, i] = s4[model, i] * dx_dt[i]
        for i in range(n):
            if is_needed[i]:
                first, scale, total = np.uint64(i - ABEL_LEAD), to_s2[i], 0.0
                count = np.uint64(n - GHOSTS - (i - ABEL_LEAD))
                if is_quartic:
                    for j in range(count):
                        higher = abel2[j] * terms[1, first + j] + scale * abel4[j] * terms[2, first + j]
                        total += abel0[j] * terms[0, first + j] + scale * higher
                else:
                    for j in range(count):
                        total += abel0[j] * terms[0, first + j] + scale * abel2[j] * terms[1, first + j]
                on_node[i] = np.sqrt(max(total * per_surface[i], 0.0)) if is_positive else total * per_surface[i]
        # The cubic through the four nodes around each cell, as a polynomial in the place within the cell.
        for i in range(1, n - 2):
            if holds_radius[i]:
                p, q, r, s = on_node[i - 1], on_node[i], on_node[i + 1], on_node[i + 2]
                cubic[i, 0], cubic[i, 1] = q, r - p / 3 - q / 2 - s / 6
                cubic[i, 2], cubic[i, 3] = (p + r) / 2 - q, (s - p) / 6 + (q - r) / 2
        wanted = positions[min(model, len(positions) - 1)]
        for k in range(len(wanted)):
            at = np.uint32(wanted[k])
            u = wanted[k] - at
            result[model, k] = cubic[at, 0] + u * (cubic[at, 1] + u * (cubic[at, 2] + u * cubic[at, 3]))
        for k in range(0 if is_positive else len(wanted)):
            result[model, k] = np.sqrt(max(result[model, k], 0.0))
    return result


@vector_kernel
def hermite(values: Array, slopes: Array, positions: Array) -> Array:
    """Cubic Hermite interpolation along each row, continued as a straight line beyond the ends.

    Parameters
    ----------
    values, slopes : ndarray of shape (models or 1, nodes)
        The slopes are per node.
    positions : ndarray of shape (models or 1, points)
        Fractional node numbers.

    Returns
    -------
    ndarray of shape (models, points)
    """
    models, last = max(len(values), len(positions)), values.shape[1] - 1.000001
    result = np.empty((models, positions.shape[1]))
    for model in range(models):
        row = min(model, len(values) - 1)
        value, slope, wanted = values[row], slopes[row], positions[min(model, len(positions) - 1)]
        for k in range(len(wanted)):
            inside = min(wanted[k], last) if wanted[k] > 0 else 0.0
            left = np.uint32(inside)
            right = left + np.uint32(1)
            u, rise = inside - left, value[right] - value[left]
            bend = (1 - u) * (slope[left] - rise) + u * (rise - slope[right])
            result[model, k] = value[left] + u * (rise + (1 - u) * bend) + (wanted[k] - inside) * slope[left]
    return result


@vector_kernel
def span(values: Array) -> tuple[float, float]:
    """The least and greatest value of a one-dimensional array; NaN if any value is."""
    low, high, total = np.inf, -np.inf, 0.0
    for value in values:
        low, high, total = min(low, value), max(high, value), total + value
    return (total, total) if np.isnan(total) else (low, high)
