"""What holds the stars: the base classes, and the registry that the fits and the controls read."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dsph_explorer.models.parameters import Model, parameter
from dsph_explorer.units import Array

GRAVITIES: dict[str, type["Gravity"]] = {}


@dataclass(frozen=True)
class Gravity(Model):
    """A subclass that is declared with `key=` appears in `fit_jeans` and in the dashboard."""

    key: ClassVar[str]
    label: ClassVar[str]

    def __init_subclass__(cls, key: str = "", label: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.key, cls.label = key or cls.__name__, label or cls.__name__
        if key:
            GRAVITIES[key] = cls

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        """g r² / G, given the mass of the stars inside each radius."""
        raise NotImplementedError


@dataclass(frozen=True)
class Halo(Gravity):
    """Dark matter of density `rho_msun_pc3` times a shape in y = r / `radius_pc`.

    A subclass gives `shape_mass`, and may give `shape_density` and further parameters. Parameters can be
    columns of values, so write the formulae with NumPy.
    """

    rho_msun_pc3: float = parameter("Halo density ρ₀", "M☉/pc³", (1e-4, 100), start=0.1, valid=(0, 1e12))
    radius_pc: float = parameter("Halo radius", "pc", (20, 5000), start=500)

    # The posterior's default prior on the radius, in half-light radii. Beyond it the stars cannot tell one
    # radius from another, and a wider prior would only pile weight there and drag the masses with it.
    radius_span: ClassVar[tuple[float, float]] = (0.15, 4)

    def shape_mass(self, y: Array) -> Array:
        """The integral of the shape times y² from 0 to y."""
        raise NotImplementedError

    def shape_density(self, y: Array) -> Array:
        step = 1e-4
        return (self.shape_mass(y * (1 + step)) - self.shape_mass(y * (1 - step))) / (2 * step * y**3)

    def enclosed_mass(self, radius_pc: Array | float) -> Array:
        scale_msun = 4 * np.pi * self.rho_msun_pc3 * self.radius_pc**3
        return scale_msun * self.shape_mass(np.asarray(radius_pc) / self.radius_pc)

    def density(self, radius_pc: Array | float) -> Array:
        return self.rho_msun_pc3 * self.shape_density(np.asarray(radius_pc) / self.radius_pc)

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        return self.enclosed_mass(radius_pc) + stellar_msun


@dataclass(frozen=True)
class MassFollowsLight(Gravity, key="mass_follows_light", label="Mass follows light"):
    """Newton's gravity and no halo: the tracer's own mass is all there is."""

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        return stellar_msun
