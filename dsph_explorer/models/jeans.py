"""The line-of-sight dispersion of a tracer in a gravity field (Serra et al. eq. 3, then projected)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dsph_explorer.caching import remembered
from dsph_explorer.errors import InputError
from dsph_explorer.kernels import jeans as kernels
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.gravity import Gravity, Halo
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array, G, strip_unit

ISOTROPIC = Anisotropy()
LARGEST_STEP = 0.08
# The step times the integrand's logarithmic slope stays below this, which holds the error under 1e-4.
LARGEST_CHANGE = 0.8


def _end_correction() -> Array:
    """Weights of y[i+k] - y[i-k] in the Euler-Maclaurin series, written in central differences."""
    series = (1 / 12, -11 / 720, 191 / 60480, -2497 / 3628800, 14797 / 95800320)
    difference, total = np.array([-0.5, 0, 0.5]), np.zeros(kernels.GHOSTS)
    for order, coefficient in enumerate(series, start=1):
        total[:order] += coefficient * difference[order + 1 :]
        difference = np.convolve(difference, [1, -2, 1])
    return total


END_CORRECTION = _end_correction()


def _abel_weights(step: float, count: int) -> Array:
    """Weights of the integral of f(t) / √(1 - e^-2t) from 0, for f known on nodes from -ABEL_LEAD on."""
    offsets = np.arange(6) - kernels.ABEL_LEAD
    points, weights = np.polynomial.legendre.leggauss(12)
    root = (points + 1) / 2
    within = root**2  # takes the singularity out of the first cell
    lagrange = np.vander(within, 6) @ np.linalg.inv(np.vander(offsets, 6))
    kernel = 1 / np.sqrt(-np.expm1(-2 * step * (np.arange(count)[:, None] + within)))
    by_cell = (kernel * weights * root) @ lagrange
    return np.bincount((np.arange(count)[:, None] + np.arange(6)).ravel(), by_cell.ravel())[:count].astype(float)


@dataclass(frozen=True)
class _Grid:
    first_t: float
    step: float
    table: Array
    x: Array
    enclosed: Array
    g_per_msun: Array


@remembered(128)
def _grid(kind: type[Tracer], shape: tuple[float, ...], inner: int, outer: int, orbit_slope: int) -> _Grid:
    """Everything that depends on the tracer's shape alone, for radii from t = inner / 2 to outer / 2."""
    tracer = kind(*shape)
    end, slope = tracer.reach(min(outer / 2, math.log(tracer.outermost)))
    step = min(LARGEST_STEP, LARGEST_CHANGE / (slope + orbit_slope))
    first_t = inner / 2 - (kernels.GHOSTS + kernels.ABEL_LEAD + 2) * step
    x, stretch = tracer.from_t(np.arange(first_t, end + 2 * kernels.GHOSTS * step, step))
    density = tracer.unit_density(x) * stretch
    abel = _abel_weights(step, len(x))
    # Σ by the same weights, so that their error and every factor of R cancel in the ratio.
    surface = np.roll(np.correlate(density, abel, "full")[len(x) - 1 :], kernels.ABEL_LEAD)
    per_surface = step / np.maximum(np.abs(surface), 1e-300)
    table = np.stack([x, np.log(x), density, stretch, abel, per_surface])
    return _Grid(first_t, step, table, x, tracer.unit_enclosed(x), G / x**2)


def solve_batch(
    radius_pc: Array,
    tracer: Tracer,
    gravity: Gravity,
    stellar_msun: Array | float,
    anisotropy: Array,
    beta_range: tuple[float, float],
    stretch: Array | float = 1.0,
) -> Array:
    """σ_los of shape (models, radii), for many models that share a tracer's shape.

    `gravity` (see `Model.varied`), `stellar_msun` and `stretch` may hold columns of shape (models, 1).
    `anisotropy` has rows (β0, δ, radius in units of the tracer's scale), and no β leaves `beta_range`.
    `stretch` enlarges the tracer and the radii together, as a greater distance does.
    """
    scale_pc = tracer.scale_pc
    smallest, largest = kernels.span(radius_pc)
    if not 0 <= smallest <= largest <= tracer.outermost * scale_pc:
        raise InputError(
            f"Radii must lie between 0 and {tracer.outermost * scale_pc:.4g} pc, where this tracer still has "
            f"stars; these run from {smallest:g} to {largest:g} pc."
        )
    t = tracer.to_t(radius_pc * (1 / scale_pc))
    inner, outer = kernels.span(t)
    # Tangential orbits steepen the integrand, and nearly radial ones make the projection cancel.
    orbit_slope = max(math.ceil(-2 * beta_range[0]), 12 if beta_range[1] > 0.9 else 0)
    grid = _grid(type(tracer), tracer.shape, math.floor(2 * inner), math.ceil(2 * outer), orbit_slope)
    scale = scale_pc * stretch
    mass_msun = gravity.dynamical_mass(grid.x * scale, grid.enclosed * stellar_msun)
    g = (mass_msun * grid.g_per_msun / scale).reshape(-1, len(grid.x))
    if len(g) < len(anisotropy):
        g = g.repeat(len(anisotropy), axis=0)
    sigma_kms = kernels.sigma_los(grid.table, END_CORRECTION, g, anisotropy, (t - grid.first_t) * (1 / grid.step))
    if largest >= tracer.edge_pc:
        sigma_kms[:, radius_pc >= tracer.edge_pc] = 0
    return sigma_kms


def sigma_los(radius_pc: ArrayLike, tracer: Tracer, gravity: Gravity, anisotropy: Anisotropy = ISOTROPIC) -> Array:
    """The line-of-sight velocity dispersion in km/s, in an array like `radius_pc`, to 1e-4.

    The tracer's own mass always gravitates. Beyond a King tracer's edge the dispersion is 0.
    """
    radii = strip_unit(radius_pc, "pc")
    if radii.size == 0:
        return radii
    beta0, delta = anisotropy.beta0, anisotropy.delta
    beta_range = (beta0, beta0 + delta) if delta >= 0 else (beta0 + delta, beta0)
    row = np.array([(beta0, delta, anisotropy.radius_pc / tracer.scale_pc)], dtype=float)
    sigma_kms = solve_batch(radii.ravel(), tracer, gravity, tracer.mass_msun, row, beta_range)
    return sigma_kms.reshape(radii.shape)


def mass_within_300pc(
    tracer: Tracer, gravity: Gravity, stellar_msun: Array | float, stretch: Array | float = 1.0
) -> Array:
    """The halo's mass, as Serra et al. count it. With no halo, the mass that Newton would infer."""
    radius_pc = np.array([300.0])
    if isinstance(gravity, Halo):
        return gravity.enclosed_mass(radius_pc)
    return gravity.dynamical_mass(radius_pc, stellar_msun * tracer.enclosed_fraction(radius_pc / stretch))


@dataclass(frozen=True)
class JeansModel:
    """One complete model of a galaxy."""

    tracer: Tracer
    gravity: Gravity
    anisotropy: Anisotropy = ISOTROPIC

    def sigma_los(self, radius_pc: ArrayLike) -> Array:
        return sigma_los(radius_pc, self.tracer, self.gravity, self.anisotropy)

    def dynamical_mass(self, radius_pc: ArrayLike) -> Array:
        """g r² / G in solar masses, stars included."""
        radii = strip_unit(radius_pc, "pc")
        return self.gravity.dynamical_mass(radii, self.tracer.mass_msun * self.tracer.enclosed_fraction(radii))

    @property
    def m300_msun(self) -> float:
        return mass_within_300pc(self.tracer, self.gravity, self.tracer.mass_msun).item()

    @property
    def half_light_mass_msun(self) -> float:
        return float(self.dynamical_mass(self.tracer.half_light_3d_pc))
