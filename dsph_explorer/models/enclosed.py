"""The mass inside each radius, for densities whose integral has no closed form or only a slow one."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.kernels import jeans as kernels
from dsph_explorer.units import Array

TINY = 1e-300


@dataclass(frozen=True, eq=False)
class EnclosedTable:
    """ln of a cumulative integral and its slope, on nodes that descend evenly in t. Rows are models."""

    largest_t: float
    step: float
    ln_integral: Array
    slope_per_node: Array
    total: Array

    @classmethod
    def integrate(cls, shell: Array, largest_t: float, step: float) -> "EnclosedTable":
        """Integrate outwards from the centre, where the integrand is continued as a power law.

        Parameters
        ----------
        shell : ndarray of shape (nodes,) or (models, nodes)
            The integrand per unit t, at t = `largest_t` - `step` × (0, 1, ...).
        largest_t, step : float

        Returns
        -------
        EnclosedTable
        """
        shell = np.atleast_2d(shell * step)
        inner = slice(kernels.GHOSTS, -kernels.GHOSTS)
        integral = kernels.integrate_inwards(shell, np.ones((1, shell.shape[1])))
        ratio = np.minimum(shell[:, :1] / (shell[:, 1:2] + TINY), kernels.SLOWEST_TAIL)
        total = integral[:, :1] + shell[:, :1] * (0.5 + ratio / (1 - ratio))
        integral = np.maximum(integral[:, inner], TINY)
        return cls(largest_t - kernels.GHOSTS * step, step, np.log(integral), -shell[:, inner] / integral, total)

    def __call__(self, t: Array) -> Array:
        """The integral up to `t`, in an array like `t`; with several models, of shape (models, radii)."""
        positions = (self.largest_t - np.asarray(t)) * (1 / self.step)
        if len(self.ln_integral) == 1:
            rows = np.ascontiguousarray(positions).reshape(1, -1)
            return np.exp(kernels.hermite(self.ln_integral, self.slope_per_node, rows)).reshape(np.shape(t))
        return np.exp(kernels.hermite(self.ln_integral, self.slope_per_node, np.atleast_2d(positions)))

    def half_t(self) -> Array:
        """Where the integral reaches half its total, as a column with a row for each model."""
        ln_half = np.log(self.total / 2)
        node = (self.ln_integral > ln_half).sum(axis=1, keepdims=True).clip(0, self.ln_integral.shape[1] - 1)
        slope, position = np.take_along_axis(self.slope_per_node, node, axis=1), node.astype(float)
        for _ in range(8):  # Newton's method with the nearest node's slope, which gains a digit a step
            position += (ln_half - kernels.hermite(self.ln_integral, self.slope_per_node, position)) / slope
        return self.largest_t - self.step * position
