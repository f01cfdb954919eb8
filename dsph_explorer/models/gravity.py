"""What holds the stars: the base classes, and the registry that the fits and the controls read."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from dsph_explorer.models.enclosed import EnclosedTable
from dsph_explorer.models.parameters import Component, Limits, parameter, rounded_limits
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# Where a halo's density is sampled to find its mass. Power laws continue it; the error is under 1e-5.
LARGEST_LN_Y, LN_Y_STEP = 10.0, 0.25
SAMPLED_Y = np.exp(np.arange(LARGEST_LN_Y, -13.1, -LN_Y_STEP))

GRAVITIES: dict[str, type["Gravity"]] = {}


@dataclass(frozen=True)
class Gravity(Component):
    """Base of every law of gravity. A subclass gives `dynamical_mass`; one with dark matter derives from `Halo`."""

    namespace: ClassVar[str] = "gravity"
    registry: ClassVar = GRAVITIES

    @classmethod
    def for_galaxy(cls, tracer: Tracer, galactocentric_kpc: float) -> Self:
        """An instance at its starting values, told what it needs to know of the galaxy.

        Parameters
        ----------
        tracer : Tracer
            The galaxy's light.
        galactocentric_kpc : float
            Its distance from the Milky Way's centre.
        """
        return cls.at_start()

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        """g r² / G in M☉ at each radius in pc, given the mass of the stars inside it."""
        raise NotImplementedError(f"{type(self).__name__} must define dynamical_mass(radius_pc, stellar_msun).")


@dataclass(frozen=True)
class Halo(Gravity):
    """Dark matter whose density is `rho_msun_pc3` times a shape in y = r / `radius_pc`.

    A subclass gives `shape_density` or `shape_mass` or both, and may declare further parameters. Parameters can
    arrive as columns of shape (models, 1), so write the formulae with NumPy and no ``if``.

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
    """

    rho_msun_pc3: float = parameter("Halo density ρ₀", "M☉/pc³", (1e-4, 100), start=0.1, valid=(0, 1e12), symbol="ρ₀")
    radius_pc: float = parameter("Halo radius", "pc", (20, 5000), start=500, symbol="r_s")

    namespace: ClassVar[str] = "halo"
    # The posterior's default prior on the radius, in deprojected half-light radii. Beyond it the stars cannot tell
    # one radius from another, and a wider prior would only pile weight there and drag the masses with it.
    radius_span: ClassVar[Limits] = (0.15, 4)

    def scaled_limits(self, tracer: Tracer) -> dict[str, Limits]:
        return {"radius_pc": rounded_limits(self.radius_span, tracer.half_light_3d_pc)} | super().scaled_limits(tracer)

    @cached_property
    def _enclosed(self) -> EnclosedTable:
        if type(self).shape_density is Halo.shape_density:
            raise NotImplementedError(f"{type(self).__name__} must define shape_density(y) or shape_mass(y).")
        return EnclosedTable.integrate(self.shape_density(SAMPLED_Y) * SAMPLED_Y**3, LARGEST_LN_Y, LN_Y_STEP)

    def shape_mass(self, y: Array) -> Array:
        """The integral of the shape times y² from 0 to y. By default it is found numerically."""
        return self._enclosed(np.log(np.maximum(y, 1e-300)))

    def shape_density(self, y: Array) -> Array:
        """The density over `rho_msun_pc3`. By default it is found by differentiating `shape_mass`."""
        step = 1e-4
        return (self.shape_mass(y * (1 + step)) - self.shape_mass(y * (1 - step))) / (2 * step * y**3)

    def enclosed_mass(self, radius_pc: Array | float) -> Array:
        """The dark mass in M☉ inside each radius in pc."""
        scale_msun = 4 * np.pi * self.rho_msun_pc3 * self.radius_pc**3
        return scale_msun * self.shape_mass(np.asarray(radius_pc) * (1 / self.radius_pc))

    def density(self, radius_pc: Array | float) -> Array:
        """The dark density in M☉/pc³ at each radius in pc."""
        return self.rho_msun_pc3 * self.shape_density(np.asarray(radius_pc) / self.radius_pc)

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        return self.enclosed_mass(radius_pc) + stellar_msun


@dataclass(frozen=True)
class MassFollowsLight(Gravity, key="mass_follows_light", label="Mass follows light"):
    """Newton's gravity and no halo: the tracer's own mass is all there is."""

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        return stellar_msun
