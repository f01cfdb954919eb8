"""The built-in light profiles. Each is only its mathematics; see `Tracer`."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import betaln, gamma, gammaincinv, k0

from dsph_explorer.errors import InputError
from dsph_explorer.models.parameters import parameter
from dsph_explorer.models.tracer_base import INNERMOST, OUTERMOST, TRACERS, Shape, Tracer, scale_radius
from dsph_explorer.units import Array

__all__ = ["TRACERS", "DoublePowerLaw", "Exponential", "King", "Plummer", "Sersic", "Tracer"]


@dataclass(frozen=True)
class Plummer(Tracer, key="plummer", label="Plummer"):
    """Σ ∝ (1 + R²/a²)⁻².

    Parameters
    ----------
    radius_pc : float
        a, which is also the projected half-light radius.
    mass_msun : float
    """

    mass_msun: float = 0.0
    outermost = OUTERMOST
    total = 1.0

    def shape_density(self, x: Array) -> Array:
        return 3 / (4 * np.pi) * (1 + x * x) ** -2.5

    def unit_surface_density(self, x: Array) -> Array:
        return (1 + x * x) ** -2.0 / np.pi

    def unit_enclosed(self, x: Array) -> Array:
        sine = x / np.sqrt(1 + x * x)
        return sine * sine * sine

    @property
    def half_light_3d_pc(self) -> float:
        return self.radius_pc / math.sqrt(2 ** (2 / 3) - 1)

    @property
    def half_light_pc(self) -> float:
        return self.radius_pc

    def reach(self, t: float) -> tuple[float, float]:
        # Radial orbits in a wide core feel the halo from a thousand scale radii away.
        return max(t, 0) + 10, 6


@dataclass(frozen=True)
class Exponential(Tracer, key="exponential", label="Exponential"):
    """Σ ∝ exp(-R/a).

    Parameters
    ----------
    radius_pc : float
        a. The projected half-light radius is 1.678 a.
    mass_msun : float
    """

    mass_msun: float = 0.0
    outermost = 200
    total = 1.0
    HALF_LIGHT: ClassVar[float] = float(gammaincinv(2, 0.5))

    def shape_density(self, x: Array) -> Array:
        return k0(x) / (2 * np.pi**2)

    def unit_surface_density(self, x: Array) -> Array:
        return np.exp(-x) / (2 * np.pi)

    @property
    def half_light_pc(self) -> float:
        return self.radius_pc * self.HALF_LIGHT

    def reach(self, t: float) -> tuple[float, float]:
        return math.log(math.exp(t) + 32), 3 * math.exp(t) + 8


@dataclass(frozen=True, init=False)
class King(Tracer, key="king", label="King"):
    """King (1962): Σ ∝ [(1 + R²/a²)^-½ - (1 + r_t²/a²)^-½]² inside the tidal radius, and 0 beyond.

    Parameters
    ----------
    core_pc, tidal_pc : float
        a and r_t. The solver's grid is bent towards the edge, so a fit cannot vary one without the other.
    mass_msun : float
    """

    radius_pc: float = field(init=False, repr=False)
    core_pc: float = scale_radius("King core radius", can_be_fitted=False)
    tidal_pc: float = parameter(
        "King tidal radius", "pc", (100, 10_000), valid=(1e-7, 1e13), can_be_fitted=False, has_slider=False
    )
    lengths = ("core_pc", "tidal_pc")
    outermost = OUTERMOST
    total = 1.0

    def __init__(self, core_pc: float, tidal_pc: float, mass_msun: float = 0.0) -> None:
        vars(self).update(radius_pc=core_pc, core_pc=core_pc, tidal_pc=tidal_pc, mass_msun=mass_msun)
        self.__post_init__()
        if not 0.1 <= tidal_pc / core_pc <= 1e4:
            raise InputError(f"tidal_pc must be 0.1 to 10,000 times core_pc, not {tidal_pc:g}.")

    @property
    def edge_pc(self) -> float:
        return self.tidal_pc

    @property
    def concentration(self) -> float:
        """The tidal radius in core radii."""
        return self.tidal_pc / self.core_pc

    @property
    def shape(self) -> Shape:
        return ("core_pc", 1.0), ("tidal_pc", self.concentration)

    @property
    def _integral(self) -> float:
        c2 = self.concentration**2
        return math.pi * (math.log1p(c2) - 4 * (1 - (1 + c2) ** -0.5) + c2 / (1 + c2))

    def unit_surface_density(self, x: Array) -> Array:
        return np.maximum((1 + x * x) ** -0.5 - (1 + self.concentration**2) ** -0.5, 0) ** 2 / self._integral

    def shape_density(self, x: Array) -> Array:
        # King's eq. 27, with his z = cos(angle / 2).
        c = self.concentration
        angle = 2 * np.arctan(np.sqrt(np.maximum((c - x) * (c + x), 0) / (1 + x * x)))
        # The difference cancels at the edge.
        excess = np.where(angle < 0.02, angle**3 / 6 * (1 - angle**2 / 20), angle - np.sin(angle))
        return excess / (2 * np.pi * self._integral * (1 + x * x) ** 1.5)

    def to_t(self, x: Array) -> Array:
        c = self.concentration
        x = np.minimum(np.maximum(x, INNERMOST), c * (1 - 1e-6))
        return np.log(x * c / np.sqrt((c - x) * (c + x)))

    def from_t(self, t: Array) -> tuple[Array, Array]:
        w = np.exp(t)
        room = 1 / (1 + (w / self.concentration) ** 2)
        x = w * np.sqrt(room)
        return x, x * room

    def reach(self, t: float) -> tuple[float, float]:
        return max(t, math.log(self.concentration)) + 3.5, 8


@dataclass(frozen=True, init=False)
class Sersic(Tracer, key="sersic", label="Sérsic"):
    """Σ ∝ exp(-b (R/a)^(1/index)), deprojected exactly.

    Parameters
    ----------
    radius_pc : float
        a, the projected half-light radius.
    index : float
        From 0.5, a Gaussian, to 4.
    mass_msun : float
    """

    index: float = parameter("Sérsic index", "", (0.5, 4), default=1.0, log=False, free=False, symbol="n")
    total = 1.0

    def __init__(self, radius_pc: float, index: float = 1.0, mass_msun: float = 0.0) -> None:
        vars(self).update(radius_pc=radius_pc, index=index, mass_msun=mass_msun)
        self.__post_init__()

    @property
    def outermost(self) -> float:
        return min((200 / self._b) ** self.index, OUTERMOST)

    @cached_property
    def _b(self) -> float:
        return gammaincinv(2 * self.index, 0.5)

    @property
    def half_light_pc(self) -> float:
        return self.radius_pc

    def unit_surface_density(self, x: Array) -> Array:
        n, b = self.index, self._b
        return b ** (2 * n) / (2 * np.pi * n * gamma(2 * n)) * np.exp(-b * x ** (1 / n))

    def shape_density(self, x: Array) -> Array:
        # Abel's integral with R = x cosh u is smooth and even in u, so the midpoint rule converges fast.
        n, b, count = self.index, self._b, 48 if self.is_batch_of_shapes else 160
        step = np.arccosh((1 + 36 / (b * x ** (1 / n))) ** n) / count
        projected = x * np.cosh(np.multiply.outer(np.arange(count) + 0.5, step))
        slope = b / n * projected ** (1 / n - 1) * self.unit_surface_density(projected)
        return slope.sum(axis=0) * step / np.pi

    def reach(self, t: float) -> tuple[float, float]:
        depth = self._b * math.exp(t / self.index)
        end = self.index * math.log((depth + 24 + 10 * self.index) / self._b)
        return end, (3 * depth + 8) / self.index


@dataclass(frozen=True)
class DoublePowerLaw(Tracer, key="double_power_law", label="Double power law"):
    """ν ∝ x^-inner (1 + x^sharpness)^((inner - outer) / sharpness) (Zhao 1996).

    The defaults are the nearly Plummer tracer of the Gaia Challenge.

    Parameters
    ----------
    radius_pc : float
        Where the slope is half way.
    inner_slope, outer_slope, sharpness : float
    mass_msun : float
    """

    inner_slope: float = parameter(
        "Tracer's inner slope", "", (0, 1.5), default=0.1, log=False, free=False, valid=(0, 2.4), symbol="γ*"
    )
    outer_slope: float = parameter(
        "Tracer's outer slope", "", (4, 10), default=5.0, log=False, free=False, valid=(3.5, 30), symbol="β*"
    )
    sharpness: float = parameter(
        "Tracer's sharpness", "", (1, 4), default=2.0, log=False, free=False, valid=(0.5, 6), symbol="α*"
    )

    def shape_density(self, x: Array) -> Array:
        turn = (self.inner_slope - self.outer_slope) / self.sharpness
        return x**-self.inner_slope * (1 + x**self.sharpness) ** turn

    @property
    def total(self) -> Array | float:
        inner, outer = (3 - self.inner_slope) / self.sharpness, (self.outer_slope - 3) / self.sharpness
        return 4 * np.pi / self.sharpness * np.exp(betaln(inner, outer))
