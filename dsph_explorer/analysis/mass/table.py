"""Every star's ln L, summed once into a table, so that a model costs the same however many stars there are.

With g the velocity distribution of dispersion σ and kurtosis κ, a star contributes

    L = [Σ_k w_k (g ∗ N(0, e_k²))(u − s_k) + b] / [P_g(|u| < A) + 2 A b].

Here u is its velocity from the mean; (w, s, e) are the Gaussians of its error, binary motion included; b is the density
of interlopers per member at u; and A is the cut that it had to pass, without which the denominator is 1. σ and κ vary
smoothly with radius, so each star is shared among four radial nodes with cubic weights, and each node's sum is
tabulated against σ and κ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.likelihood import lagrange_weights
from dsph_explorer.analysis.mass.shapes import KURTOSIS_NODES, OFFSET_STEP, kurtosis_index, standard_shapes
from dsph_explorer.analysis.mass.velocities import Velocities
from dsph_explorer.kernels import shapes as kernels
from dsph_explorer.units import Array

# ln(σ / rms) = sinh(axis) / 2: the nodes are 6% apart where the posterior is, and reach from 0.01 to 9 times the rms.
_SIGMA_AXIS = np.linspace(-2.9, 2.2, 40)
SIGMA_RATIOS = np.exp(np.sinh(_SIGMA_AXIS) / 2)
RADIAL_NODES = 18
# The density of a star, times the rms, is at least this: a Gaussian's at 6.3σ. It keeps ln L smooth enough to
# interpolate where one stray star lies beyond the wings of a flat-topped distribution.
LEAST_DENSITY = 1e-9
# A batch of stars stays in the processor's cache.
STARS_PER_BATCH = 256


def radial_nodes(radius_pc: Array, edge_pc: float = np.inf) -> tuple[Array, Array]:
    """Radii at which to evaluate models, and how each star is interpolated from them.

    The nodes are even in ln R, but for a linear stretch at the centre, and crowd towards a tracer's edge.

    Parameters
    ----------
    radius_pc : ndarray, shape (stars,)
        Projected radii. Stars at or beyond `edge_pc` get no share.
    edge_pc : float

    Returns
    -------
    nodes_pc : ndarray, shape (nodes,)
    shares : ndarray, shape (nodes, stars)
    """
    inside = np.flatnonzero(radius_pc < edge_pc)
    opened = radius_pc[inside] / np.sqrt(np.maximum(1 - (radius_pc[inside] / edge_pc) ** 2, 1e-3))
    scale_pc = 0.1 * np.median(opened) + 1e-6
    position = np.arcsinh(np.maximum(opened / scale_pc, 0.1))
    axis = np.linspace(position.min(), position.max() + 1e-3, RADIAL_NODES)
    nodes, weights = lagrange_weights((position - axis[0]) / (axis[1] - axis[0]), RADIAL_NODES, 4)
    shares = np.zeros((RADIAL_NODES, len(radius_pc)))
    shares[nodes, inside[:, None]] = weights
    nodes_pc = scale_pc * np.sinh(axis)
    return nodes_pc / np.sqrt(1 + (nodes_pc / edge_pc) ** 2), shares


def star_ln_likelihoods(velocities: Velocities, sigma_kms: Array, stars: slice = slice(None)) -> Array:
    """Each star's unweighted ln L, for each of `sigma_kms` and of `KURTOSES`: shape (stars, σ, κ), single precision."""
    shapes = standard_shapes()
    offset, share, variance = (
        np.ascontiguousarray(values[:, stars])
        for values in (velocities.offset_kms, velocities.share, velocities.variance_kms2)
    )

    def filled(values: Array) -> np.ndarray:
        return np.repeat(values.astype(np.float32), len(sigma_kms) * KURTOSIS_NODES).reshape(
            len(values), len(sigma_kms), -1
        )

    # Beyond this a star is certainly no member, and single precision would overflow.
    interlopers, cut_kms = np.minimum(velocities.interlopers_per_kms[stars], 1e6), velocities.cut_kms[stars]
    density = filled(interlopers + LEAST_DENSITY / np.median(sigma_kms))
    kernels.add_shapes(offset, share, variance, sigma_kms, shapes.density, OFFSET_STEP, 1, density)
    if (is_cut := np.isfinite(cut_kms)).any():
        passing = filled(2 * np.where(is_cut, cut_kms, 0) * interlopers + LEAST_DENSITY)
        reach = np.tile(cut_kms, (len(offset), 1))
        kernels.add_shapes(
            reach, share / share.sum(axis=0), variance, sigma_kms, shapes.within, OFFSET_STEP, 0, passing
        )
        density /= passing
    return np.log(density, out=density)


def _summed(velocities: Velocities, shares: Array, sigma_kms: Array) -> Array:
    """Of shape (nodes, σ, κ)."""
    weights = (shares * velocities.weight).astype(np.float32)
    total = np.zeros((len(shares), len(sigma_kms), KURTOSIS_NODES))
    for first in range(0, weights.shape[1], STARS_PER_BATCH):
        stars = slice(first, first + STARS_PER_BATCH)
        ln_likelihoods = star_ln_likelihoods(velocities, sigma_kms, stars)
        total += (weights[:, stars] @ ln_likelihoods.reshape(len(ln_likelihoods), -1)).reshape(total.shape)
    # Integrating out a mean that was fitted to these stars multiplies L by its error, which is proportional to s.
    if velocities.mean_share.any():
        ln_width = np.log(sigma_kms**2 + velocities.variance_kms2[0, :, None]) / 2
        total += ((shares * velocities.mean_share) @ ln_width)[:, :, None]
    return total


@dataclass(frozen=True, eq=False)
class ShapeTable:
    """The summed ln L of one component of the velocities.

    Attributes
    ----------
    values : ndarray, shape (nodes, σ, κ, draws)
        Less `constants`, so that single precision is enough.
    constants : ndarray, shape (draws,)
    rms_kms : float
        The unit of the σ axis.
    """

    values: Array
    constants: Array
    rms_kms: float

    @classmethod
    def build(
        cls, draws: Sequence[Velocities], shares: Array, rms_kms: float, check: Callable[[], None] = lambda: None
    ) -> "ShapeTable":
        """Tabulate the stars.

        Parameters
        ----------
        draws : sequence of Velocities
            The same stars under each draw of what is uncertain about the foreground and the binaries.
        shares : ndarray, shape (nodes, stars)
            From `radial_nodes`, or any other grouping.
        rms_kms : float
            Roughly the stars' dispersion.
        check : callable
            Called after each draw, so that it can cancel.
        """
        sums = []
        for draw in draws:
            sums.append(_summed(draw, shares, rms_kms * SIGMA_RATIOS))
            check()
        values = np.stack(sums, axis=-1)
        typical = values[:, np.argmin(np.abs(_SIGMA_AXIS)), KURTOSIS_NODES // 2]
        return cls((values - typical[:, None, None]).astype(np.float32), typical.sum(axis=0), rms_kms)

    def node(self, index: int) -> "ShapeTable":
        """One node's part, up to a constant."""
        return ShapeTable(self.values[index : index + 1], np.zeros_like(self.constants), self.rms_kms)

    def __call__(self, sigma_kms: Array, kurtosis: Array) -> Array:
        """ln L of shape (models, draws), given each model's σ and κ of shape (models, nodes)."""
        position = np.arcsinh(2 * np.log(np.fmax(sigma_kms / self.rms_kms, SIGMA_RATIOS[0])))
        position = (position - _SIGMA_AXIS[0]) / (_SIGMA_AXIS[1] - _SIGMA_AXIS[0])
        held = np.minimum(position, len(_SIGMA_AXIS) - 1)
        # Past the table's end ln L goes on falling, so that a sampler is led back.
        beyond = (position - held).sum(axis=1, keepdims=True)
        return kernels.sum_nodes(self.values, held, kurtosis_index(kurtosis)) + self.constants - beyond
