"""Many small bounded least-squares problems at once, which is what profiles and χ² surfaces are.

SciPy solves one problem a call, at a millisecond of overhead each; here every step of every problem shares one
batched evaluation of the model.
"""

from collections.abc import Callable

import numpy as np

from dsph_explorer.units import Array, Indices, Mask

# Takes unit-cube points of shape (count, dimensions) and the problem that each belongs to.
Residuals = Callable[[Array, Indices], Array]

# The step of the finite differences, in the unit cube: far above the rounding of a model, and far below its curvature.
DIFFERENCE = 1e-5


def minimise(
    residuals: Residuals, start: Array, is_free: Mask, tolerance: float, most_steps: int = 40
) -> tuple[Array, Array, Array]:
    """Levenberg-Marquardt inside the unit cube.

    Parameters
    ----------
    residuals : callable
        Takes points of shape (count, dimensions) and the problem that each belongs to; gives shape (count, residuals).
    start : ndarray, shape (problems, dimensions)
    is_free : ndarray of bool
        Which coordinates may move. It broadcasts against `start`.
    tolerance : float
        A problem is done when its next step promises a smaller fall in χ² than this.
    most_steps : int

    Returns
    -------
    best : ndarray, shape (problems, dimensions)
    residuals : ndarray, shape (problems, residuals)
    jacobian : ndarray, shape (problems, dimensions, residuals)
    """
    count, dimensions = start.shape
    identity, is_free = np.eye(dimensions), np.broadcast_to(is_free, start.shape)

    def linearise(points: Array, problems: Indices) -> tuple[Array, Array]:
        nudge = np.where(points > 0.5, -DIFFERENCE, DIFFERENCE)[:, :, None]
        stencil = np.concatenate([points[:, None], points[:, None] + nudge * identity], axis=1)
        values = residuals(stencil.reshape(-1, dimensions), problems.repeat(dimensions + 1))
        values = values.reshape(len(points), dimensions + 1, -1)
        return values[:, 0], (values[:, 1:] - values[:, :1]) / nudge

    best, active = start.copy(), np.arange(count)
    value, jacobian = linearise(best, active)
    damping = np.full(count, 1e-2)
    for _ in range(most_steps):
        point, slope = best[active], np.einsum("pdr,pr->pd", jacobian[active], value[active])
        moves = is_free[active] & ~((point <= 0) & (slope > 0)) & ~((point >= 1) & (slope < 0))
        slope, free_jacobian = slope * moves, jacobian[active] * moves[:, :, None]
        curvature = np.einsum("pdr,per->pde", free_jacobian, free_jacobian)
        step = -np.linalg.solve(curvature + damping[active, None, None] * identity, slope[..., None])[..., 0]
        worthwhile = -(slope * step).sum(axis=1) > tolerance
        active, point, step = active[worthwhile], point[worthwhile], step[worthwhile]
        if len(active) == 0:
            break
        # A step that would leave the cube stops at its wall, so that it keeps to the valley it is following.
        room = np.where(step > 0, 1 - point, point)
        share = np.where(room > 1e-9, room / np.maximum(np.abs(step), 1e-300), 1).min(axis=1, keepdims=True)
        trial = (point + step * np.minimum(share * (1 + 1e-9), 1)).clip(0, 1)
        trial_value, trial_jacobian = linearise(trial, active)
        better = (trial_value**2).sum(axis=1) < (value[active] ** 2).sum(axis=1)
        won = active[better]
        best[won], value[won], jacobian[won] = trial[better], trial_value[better], trial_jacobian[better]
        damping[active] = np.where(better, damping[active] / 4, np.maximum(damping[active] * 8, 3))
    return best, value, jacobian
