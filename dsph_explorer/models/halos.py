"""Dark-matter halos. Each is only its mathematics; see `Halo`."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import gammainc, gammaln, hyp2f1

from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.parameters import parameter
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# Below this y the closed forms of the cored masses cancel, and their series take over.
SERIES_BELOW = 1e-3
# A cusp goes on changing further from its scale radius than a core does.
CUSPED_RADIUS_SPAN = (0.15, 15)


@dataclass(frozen=True)
class Cored(Halo, key="cored", label="Cored"):
    """ρ ∝ (1 + y²)^-3/2, the halo of Serra, Angus & Diaferio (2010).

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
        The density scale, and the unit of y.
    """

    def shape_density(self, y: Array) -> Array:
        return (1 + y * y) ** -1.5

    def shape_mass(self, y: Array) -> Array:
        squared = y * y
        root = np.sqrt(1 + squared)
        return np.where(y < SERIES_BELOW, y * squared / 3, np.arcsinh(y) - y / root)


@dataclass(frozen=True)
class NFW(Halo, key="nfw", label="NFW"):
    """ρ ∝ 1 / (y (1 + y)²).

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
        The density scale, and the unit of y.
    """

    radius_span = CUSPED_RADIUS_SPAN

    def shape_density(self, y: Array) -> Array:
        return 1 / (y * (1 + y) ** 2)

    def shape_mass(self, y: Array) -> Array:
        return np.log1p(y) - y / (1 + y)


@dataclass(frozen=True)
class Burkert(Halo, key="burkert", label="Burkert"):
    """ρ ∝ 1 / ((1 + y) (1 + y²)).

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
        The density scale, and the unit of y.
    """

    def shape_density(self, y: Array) -> Array:
        return 1 / ((1 + y) * (1 + y * y))

    def shape_mass(self, y: Array) -> Array:
        closed = np.log1p(y * y) / 4 + (np.log1p(y) - np.arctan(y)) / 2
        return np.where(y < SERIES_BELOW, y * y * y * (1 / 3 - y / 4), closed)


@dataclass(frozen=True)
class Zhao(Halo, key="zhao", label="Generalised NFW"):
    """ρ ∝ y^-inner (1 + y^sharpness)^((inner - outer) / sharpness). Fits vary the inner slope.

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
        The density scale, and the unit of y.
    inner_slope, outer_slope, sharpness : float
    """

    radius_span = CUSPED_RADIUS_SPAN
    inner_slope: float = parameter("Inner slope γ", "", (0, 1.5), default=1.0, log=False, valid=(-1, 2.5), symbol="γ")
    outer_slope: float = parameter("Outer slope", "", (2.5, 7), default=3.0, log=False, free=False, valid=(2, 10))
    sharpness: float = parameter("Sharpness of the turn", "", (0.5, 3), default=1.0, log=False, free=False)

    def shape_density(self, y: Array) -> Array:
        turn = (self.inner_slope - self.outer_slope) / self.sharpness
        return y**-self.inner_slope * (1 + y**self.sharpness) ** turn

    def shape_mass(self, y: Array) -> Array:
        if np.ndim(self.radius_pc) or np.ndim(self.inner_slope):  # a batch, for which the closed form is too slow
            return super().shape_mass(y)
        power = 3 - self.inner_slope
        a, b = power / self.sharpness, (self.outer_slope - self.inner_slope) / self.sharpness
        return y**power / power * hyp2f1(a, b, a + 1, -(y**self.sharpness))


@dataclass(frozen=True)
class CoreNFW(NFW, key="core_nfw", label="coreNFW"):
    """The NFW mass times tanh(r / core)^n (Read, Agertz & Collins 2016). n = 1 is a flat core.

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
        The density scale, and the unit of y.
    core_pc, core_strength : float
        The core's radius, and n.
    """

    core_pc: float = parameter("Core radius", "pc", (10, 2000), default=300.0, symbol="r_c")
    core_strength: float = parameter("Core strength n", "", (0, 1), default=1.0, log=False, free=False)

    def shape_mass(self, y: Array) -> Array:
        return super().shape_mass(y) * np.tanh(y * self.radius_pc / self.core_pc) ** self.core_strength

    shape_density = Halo.shape_density


@dataclass(frozen=True)
class Einasto(Halo, key="einasto", label="Einasto"):
    """ρ ∝ exp(-(2/α) (y^α - 1)): the density and radius are those at which the slope is -2.

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
        The density scale, and the unit of y.
    alpha : float
    """

    radius_span = CUSPED_RADIUS_SPAN
    alpha: float = parameter("Einasto shape α", "", (0.1, 1), default=0.17, valid=(0.05, 3), symbol="α")

    def shape_density(self, y: Array) -> Array:
        return np.exp(-2 / self.alpha * (y**self.alpha - 1))

    def shape_mass(self, y: Array) -> Array:
        a = self.alpha
        total = np.exp(2 / a + 3 / a * np.log(a / 2) + gammaln(3 / a)) / a
        return total * gammainc(3 / a, 2 / a * y**a)


@dataclass(frozen=True)
class PseudoIsothermal(Halo, key="pseudo_isothermal", label="Pseudo-isothermal"):
    """ρ ∝ 1 / (1 + y²), the cored host of Pace et al. (2014).

    Parameters
    ----------
    rho_msun_pc3, radius_pc : float
        The density scale, and the unit of y.
    """

    def shape_density(self, y: Array) -> Array:
        return 1 / (1 + y * y)

    def shape_mass(self, y: Array) -> Array:
        return np.where(y < SERIES_BELOW, y * y * y / 3, y - np.arctan(y))


@dataclass(frozen=True)
class Flexible(Halo, key="flexible", label="Flexible halo"):
    """ρ ∝ y^-inner (1 + y)^(inner - outer), given by its mass and not its density.

    The stars fix the mass near the half-light radius whatever the shape, so these parameters are nearly independent.

    Parameters
    ----------
    radius_pc : float
        The scale radius.
    mass_msun : float
        The dark mass inside `pivot_pc`.
    inner_slope : float
        0 is a core and 1 the cusp of NFW. The prior runs below 0 so that a core does not lie at its edge.
    outer_slope : float
    pivot_pc : float
        A fit sets it to the deprojected half-light radius.
    """

    rho_msun_pc3: ClassVar[float]  # type: ignore[misc]
    radius_pc: float = parameter(
        "Halo radius", "pc", (20, 20_000), start=1000, symbol="r_s", half_light_radii=(0.3, 30)
    )
    mass_msun: float = parameter("Dark mass in r½", "M☉", (1e3, 1e10), start=1e7, valid=(0, 1e16), symbol="M½")
    inner_slope: float = parameter(
        "Inner slope γ", "", (-0.3, 1.6), default=1.0, log=False, valid=(-1, 2.5), symbol="γ"
    )
    outer_slope: float = parameter("Outer slope", "", (3, 4.5), default=3.0, log=False, valid=(2, 10), symbol="δ")
    pivot_pc: float = 300.0

    @classmethod
    def for_galaxy(cls, tracer: Tracer, galactocentric_kpc: float) -> Self:
        return cls.at_start(pivot_pc=tracer.half_light_3d_pc)

    @cached_property  # type: ignore[no-redef]
    def rho_msun_pc3(self) -> Array:
        """The density scale that gives `mass_msun`."""
        pivot_y = np.asarray(self.pivot_pc / self.radius_pc)
        return self.mass_msun / (4 * np.pi * self.radius_pc**3 * self.shape_mass(pivot_y))

    def shape_density(self, y: Array) -> Array:
        ln_turn = np.log1p(y)
        return np.exp(self.inner_slope * (ln_turn - np.log(y)) - self.outer_slope * ln_turn)
