"""The second- and fourth-order Jeans equations, and their projection on the sky.

With g = GM/r² and the integrating factors F = exp ∫ 2β dr/r and F′ (the same with β′),

    ν σ_r²   = (1/F)  ∫_r^∞ F ν g dr                    (Serra et al. eq. 3)
    ν ⟨v_r⁴⟩ = (3/F′) ∫_r^∞ F′ ν σ_r² g dr              (Merrifield & Kent 1990; Richardson & Fairbairn 2013)

A star at radius r seen at projected radius R has c = R/r and s² = 1 - c². Its velocity along the line of sight is
s v_r - c v_θ, its radial proper motion is c v_r + s v_θ, and its tangential one is v_φ. Each moment on the sky is
therefore the mean along the line of sight of a polynomial in s².
"""

import math
from typing import NamedTuple

import numpy as np

from dsph_explorer.errors import InputError
from dsph_explorer.kernels import jeans as kernels
from dsph_explorer.models.anisotropy import AnisotropyProfile, BetaPrime, ScaledBetaPrime
from dsph_explorer.models.gravity import Gravity
from dsph_explorer.models.grid import FINE, Accuracy, radial_grid
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# The first axis of `Moments`.
LOS, RADIAL, TANGENTIAL = range(3)
NO_TERM = np.empty((0, 0))


class Moments(NamedTuple):
    """The width and shape of the velocities at each projected radius.

    The first axis of both arrays holds the line of sight and then, if they were asked for, the radial and tangential
    proper motions: index it with `LOS`, `RADIAL` and `TANGENTIAL`.

    Attributes
    ----------
    sigma_kms : ndarray
        0 beyond a tracer's edge.
    kurtosis : ndarray
        ⟨v⁴⟩ / σ⁴, which is 3 for a Gaussian. It is 0 where σ is, and where the model's fourth moment is negative.
    """

    sigma_kms: Array
    kurtosis: Array


class Solver:
    """Solves for many models at once. The components of a batch hold columns of values (see `Component.varied`).

    Parameters
    ----------
    radius_pc : ndarray of shape (radii,)
        Projected radii.
    tracer : Tracer
        One tracer, for which the grid is made.
    least_beta : float
        A bound on β and β′ over all models, which sets the grid's step.
    accuracy : Accuracy
    varied_tracer : Tracer, optional
        The same with columns for its radius or shape, if those differ between models.
    size_factor : float, or ndarray of shape (models, 1)
        Enlarges the tracer alone.
    distance_factor : float, or ndarray of shape (models, 1)
        Enlarges the tracer and the radii together.

    Attributes
    ----------
    grid : RadialGrid
    scale_pc : float, or ndarray of shape (models, 1)
        The grid's unit of length.
    """

    def __init__(
        self,
        radius_pc: Array,
        tracer: Tracer,
        least_beta: float,
        accuracy: Accuracy = FINE,
        varied_tracer: Tracer | None = None,
        size_factor: Array | float = 1.0,
        distance_factor: Array | float = 1.0,
    ) -> None:
        smallest, largest = kernels.span(radius_pc)
        outermost = tracer.outermost
        if not 0 <= smallest <= largest <= outermost * tracer.scale_pc:
            raise InputError(
                f"Radii must lie between 0 and {outermost * tracer.scale_pc:.4g} pc, where this tracer still has "
                f"stars; these run from {smallest:g} to {largest:g} pc."
            )
        seen_scale_pc = (varied_tracer or tracer).scale_pc * size_factor
        x = radius_pc * (1 / seen_scale_pc)
        t = tracer.to_t(np.minimum(x, outermost) if x.ndim > 1 else x)
        inner, outer = kernels.span(t if t.ndim == 1 else t.ravel())
        orbit_slope = max(math.ceil(-2 * least_beta), 0)  # tangential orbits steepen the integrand
        shapes = varied_tracer if varied_tracer and varied_tracer.is_batch_of_shapes else None
        self.grid = grid = radial_grid(
            type(tracer), tracer.shape, math.floor(2 * inner), math.ceil(2 * outer), orbit_slope, accuracy, bool(shapes)
        )
        self.scale_pc = seen_scale_pc * distance_factor
        self._t = t if t.ndim > 1 else t[None]
        edge_pc = tracer.edge_pc
        self._is_inside = x < edge_pc / tracer.scale_pc if edge_pc < math.inf else None
        self._density, self._shapes, self._root_surface = grid.density, shapes, None
        if shapes:
            # The grid divides by its own tracer's Σ, so each result needs the ratio of that to the model's.
            self._density = density = shapes.shape_density(grid.x) * np.ones_like(grid.x)
            self._root_surface = np.maximum(self._project(density, np.zeros_like(density)), 1e-150)

    def enclosed_fraction(self) -> Array:
        """The fraction of the tracer inside each node, of shape (models or 1, nodes)."""
        return self._shapes.unit_enclosed(self.grid.x) if self._shapes else self.grid.enclosed

    def _project(self, s0: Array, s2: Array, s4: Array = NO_TERM, is_positive: bool = True) -> Array:
        grid = self.grid
        root = kernels.project(grid.projection, s0, s2, s4, self._t, grid.first_t, grid.step, is_positive)
        if self._root_surface is not None:
            root /= self._root_surface
        if self._is_inside is not None:
            root *= self._is_inside
        return root

    def _mass_msun(self, gravity: Gravity, stellar_msun: Array) -> Array:
        """g r² / G at each node, with a row for each set of radii at least."""
        mass_msun = gravity.dynamical_mass(self.grid.x * self.scale_pc, stellar_msun)
        return mass_msun if len(mass_msun) >= len(self._t) else mass_msun.repeat(len(self._t), axis=0)

    def sigma_los(self, gravity: Gravity, stellar_msun: Array, anisotropy: AnisotropyProfile) -> Array:
        """The line-of-sight dispersion alone.

        Parameters
        ----------
        gravity : Gravity
        stellar_msun : ndarray of shape (models or 1, nodes)
            The mass of all stars inside each node.
        anisotropy : AnisotropyProfile

        Returns
        -------
        ndarray of shape (models, radii)
            In km/s.
        """
        grid, per_pc = self.grid, 1 / self.scale_pc
        beta, ln_factor, _ = anisotropy.tables(grid, self.scale_pc)
        weight_step = self._density * grid.potential_step if self._shapes else grid.weight_step
        # ν σ_r², but for the scale, which is cheapest to apply together with β.
        pressure = kernels.integrate_inwards(self._mass_msun(gravity, stellar_msun) * weight_step, np.exp(ln_factor))
        return self._project(pressure * ((1 - beta) * per_pc), pressure * (beta * per_pc))

    def moments(
        self,
        gravity: Gravity,
        stellar_msun: Array,
        anisotropy: AnisotropyProfile,
        beta_prime: BetaPrime | None = None,
        proper_motions: bool = False,
    ) -> Moments:
        """Dispersions and kurtoses.

        Parameters
        ----------
        gravity, stellar_msun, anisotropy
            As for `sigma_los`.
        beta_prime : AnisotropyProfile or ScaledBetaPrime, optional
            By default β′ = β.
        proper_motions : bool
            Whether to give those too.

        Returns
        -------
        Moments
            Arrays of shape (1 or 3, models, radii).
        """
        grid = self.grid
        potential_step = self._mass_msun(gravity, stellar_msun) * (grid.potential_step / self.scale_pc)
        second = fourth = anisotropy.tables(grid, self.scale_pc)
        factor = np.exp(second.ln_factor)
        radial2 = kernels.integrate_inwards(self._density * potential_step, factor)
        if beta_prime is not None:
            is_scaled = isinstance(beta_prime, ScaledBetaPrime)
            fourth = beta_prime.tables_from(second, grid) if is_scaled else beta_prime.tables(grid, self.scale_pc)  # type: ignore[union-attr]
            factor = np.exp(fourth.ln_factor)
        source = 3 * radial2 * potential_step
        radial4 = kernels.integrate_inwards(source, factor)

        # All of these are times ν. By definition σ_r² - σ_θ² = β σ_r² and 6⟨v_r² v_θ²⟩ = 2 (1 - β′) ⟨v_r⁴⟩, and the
        # other fourth-order equation gives ⟨v_θ⁴⟩ = ½ [(1 - β′)(2 - β′) - ½ dβ′/d ln r] ⟨v_r⁴⟩ + ¾ (β′ - β) σ_r² g r.
        excess = radial2 * second.beta
        tangential2, roundness = radial2 - excess, 1 - fourth.beta
        mixed4 = radial4 * (2 * roundness)
        tangential4 = radial4 * (0.5 * roundness * (1 + roundness) - 0.25 * fourth.slope)
        if beta_prime is not None:
            tangential4 += (fourth.beta - second.beta) * source * (0.25 / grid.ln_step)
        # Along the line of sight ⟨v⁴⟩ = c⁴ ⟨v_θ⁴⟩ + 6 c² s² ⟨v_r² v_θ²⟩ + s⁴ ⟨v_r⁴⟩, with c² = 1 - s².
        quartic = radial4 - mixed4 + tangential4
        is_positive = beta_prime is None  # with β′ apart from β, ⟨v_θ⁴⟩ can pass through 0
        sigma = [self._project(tangential2, excess)]
        root4 = [self._project(tangential4, mixed4 - 2 * tangential4, quartic, is_positive)]
        if proper_motions:
            # The radial proper motion is the same with r and θ exchanged; the tangential one has s = 0.
            nothing = np.zeros_like(radial4)
            sigma += [self._project(radial2, -excess), self._project(tangential2, nothing)]
            root4 += [
                self._project(radial4, mixed4 - 2 * radial4, quartic),
                self._project(tangential4, nothing, NO_TERM, is_positive),
            ]
        sigma_kms = np.array(sigma)
        kurtosis = (np.array(root4) / np.maximum(sigma_kms**2, 1e-100)) ** 2 * (sigma_kms > 0)
        return Moments(sigma_kms * np.ones_like(kurtosis), kurtosis)
