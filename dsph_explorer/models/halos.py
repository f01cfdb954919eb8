"""Dark-matter halos. Each is only its mathematics; see `Halo`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, gammaln, hyp2f1

from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.parameters import parameter
from dsph_explorer.units import Array

# Below this y the closed forms of the cored masses cancel, and their series take over.
SERIES_BELOW = 1e-3
# A cusp goes on changing further from its scale radius than a core does.
CUSPED_RADIUS_SPAN = (0.15, 15)


@dataclass(frozen=True)
class Cored(Halo, key="cored", label="Cored"):
    """ρ ∝ (1 + y²)^-3/2, the halo of Serra, Angus & Diaferio (2010)."""

    def shape_density(self, y: Array) -> Array:
        return (1 + y * y) ** -1.5

    def shape_mass(self, y: Array) -> Array:
        squared = y * y
        root = np.sqrt(1 + squared)
        return np.where(y < SERIES_BELOW, y * squared / 3, np.arcsinh(y) - y / root)


@dataclass(frozen=True)
class NFW(Halo, key="nfw", label="NFW"):
    """ρ ∝ 1 / (y (1 + y)²)."""

    radius_span = CUSPED_RADIUS_SPAN

    def shape_density(self, y: Array) -> Array:
        return 1 / (y * (1 + y) ** 2)

    def shape_mass(self, y: Array) -> Array:
        return np.log1p(y) - y / (1 + y)


@dataclass(frozen=True)
class Burkert(Halo, key="burkert", label="Burkert"):
    """ρ ∝ 1 / ((1 + y) (1 + y²))."""

    def shape_density(self, y: Array) -> Array:
        return 1 / ((1 + y) * (1 + y * y))

    def shape_mass(self, y: Array) -> Array:
        closed = np.log1p(y * y) / 4 + (np.log1p(y) - np.arctan(y)) / 2
        return np.where(y < SERIES_BELOW, y * y * y * (1 / 3 - y / 4), closed)


@dataclass(frozen=True)
class Zhao(Halo, key="zhao", label="Generalised NFW"):
    """ρ ∝ y^-inner (1 + y^sharpness)^((inner - outer) / sharpness). Fits vary the inner slope."""

    radius_span = CUSPED_RADIUS_SPAN
    inner_slope: float = parameter("Inner slope γ", "", (0, 1.5), default=1.0, log=False, valid=(0, 2.5))
    outer_slope: float = parameter("Outer slope", "", (2.5, 7), default=3.0, log=False, free=False, valid=(2, 10))
    sharpness: float = parameter("Sharpness of the turn", "", (0.5, 3), default=1.0, log=False, free=False)

    def shape_density(self, y: Array) -> Array:
        turn = (self.inner_slope - self.outer_slope) / self.sharpness
        return y**-self.inner_slope * (1 + y**self.sharpness) ** turn

    def shape_mass(self, y: Array) -> Array:
        power = 3 - self.inner_slope
        a, b = power / self.sharpness, (self.outer_slope - self.inner_slope) / self.sharpness
        return y**power / power * hyp2f1(a, b, a + 1, -(y**self.sharpness))


@dataclass(frozen=True)
class CoreNFW(NFW, key="core_nfw", label="coreNFW"):
    """The NFW mass times tanh(r / core)^n (Read, Agertz & Collins 2016). n = 1 is a flat core."""

    core_pc: float = parameter("Core radius", "pc", (10, 2000), default=300.0)
    core_strength: float = parameter("Core strength n", "", (0, 1), default=1.0, log=False, free=False)

    def shape_mass(self, y: Array) -> Array:
        return super().shape_mass(y) * np.tanh(y * self.radius_pc / self.core_pc) ** self.core_strength

    shape_density = Halo.shape_density


@dataclass(frozen=True)
class Einasto(Halo, key="einasto", label="Einasto"):
    """ρ ∝ exp(-(2/α) (y^α - 1)): the density and radius are those at which the slope is -2."""

    radius_span = CUSPED_RADIUS_SPAN
    alpha: float = parameter("Einasto shape α", "", (0.1, 1), default=0.17, valid=(0.05, 3))

    def shape_density(self, y: Array) -> Array:
        return np.exp(-2 / self.alpha * (y**self.alpha - 1))

    def shape_mass(self, y: Array) -> Array:
        a = self.alpha
        total = np.exp(2 / a + 3 / a * np.log(a / 2) + gammaln(3 / a)) / a
        return total * gammainc(3 / a, 2 / a * y**a)


@dataclass(frozen=True)
class PseudoIsothermal(Halo, key="pseudo_isothermal", label="Pseudo-isothermal"):
    """ρ ∝ 1 / (1 + y²), the cored host of Pace et al. (2014)."""

    def shape_density(self, y: Array) -> Array:
        return 1 / (1 + y * y)

    def shape_mass(self, y: Array) -> Array:
        return np.where(y < SERIES_BELOW, y * y * y / 3, y - np.arctan(y))
