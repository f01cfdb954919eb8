"""The stars' distribution in space. Each tracer gives its shape at unit scale and unit total."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import gamma, gammaincinv, k0

from dsph_explorer.caching import remembered
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.units import Array

# Projected radii below this many scale radii, 0 included, are evaluated here.
INNERMOST = 1e-6
SMALLEST_PC, LARGEST_PC = 1e-6, 1e9


class Tracer:
    """Base class. The solver works in t = ln(r / scale), which tracers with an edge bend towards it."""

    mass_msun: float
    # The largest projected radius, in scale radii, at which the dispersion can be computed.
    outermost: ClassVar[float] = 1e5

    def __post_init__(self) -> None:
        require_between("The tracer's radius", self.scale_pc, SMALLEST_PC, LARGEST_PC)
        require_between("The tracer's mass_msun", self.mass_msun, 0)

    @property
    def scale_pc(self) -> float:
        return self.radius_pc  # type: ignore[attr-defined]

    @property
    def edge_pc(self) -> float:
        return math.inf

    @property
    def shape(self) -> tuple[float, ...]:
        """The arguments that make this tracer at unit scale."""
        return (1.0,)

    def unit_density(self, x: Array) -> Array:
        raise NotImplementedError

    def unit_surface_density(self, x: Array) -> Array:
        raise NotImplementedError

    def reach(self, t: float) -> tuple[float, float]:
        """For radii out to t: the t at which integrals may stop, and the steepest slope that matters."""
        raise NotImplementedError

    def to_t(self, x: Array) -> Array:
        return np.log(np.maximum(x, INNERMOST))

    def from_t(self, t: Array) -> tuple[Array, Array]:
        """x and dx/dt."""
        x = np.exp(t)
        return x, x

    def surface_density(self, radius_pc: Array) -> Array:
        """The fraction of all stars per square parsec."""
        return self.unit_surface_density(radius_pc / self.scale_pc) / self.scale_pc**2

    def unit_enclosed(self, x: Array) -> Array:
        t, ln_fraction = _enclosed_table(type(self), self.shape)
        return np.exp(np.interp(self.to_t(x), t, ln_fraction))

    def enclosed_fraction(self, radius_pc: Array) -> Array:
        """The fraction of all stars inside a sphere."""
        return self.unit_enclosed(radius_pc / self.scale_pc)

    @property
    def half_light_3d_pc(self) -> float:
        """The radius of the sphere that holds half the stars."""
        t, ln_fraction = _enclosed_table(type(self), self.shape)
        return self.scale_pc * float(self.from_t(np.interp([math.log(0.5)], ln_fraction, t))[0][0])

    def projected_quantile_pc(self, fraction: Array, within_pc: float = math.inf) -> Array:
        """The radii of the circles that hold these fractions of the stars that lie `within_pc`."""
        x, stretch = self.from_t(np.linspace(-9, self.reach(0)[0], 4000))
        ring = x * stretch * self.unit_surface_density(x)
        inside = np.cumsum(ring) - ring / 2
        total = np.interp(within_pc / self.scale_pc, x, inside)
        return self.scale_pc * np.interp(fraction * total, inside, x)


@remembered(32)
def _enclosed_table(kind: type[Tracer], shape: tuple[float, ...]) -> tuple[Array, Array]:
    """ln of the enclosed fraction against t, dense enough to be interpolated linearly to 1e-6."""
    tracer = kind(*shape)
    coarse_t = np.arange(math.log(INNERMOST) - 6, tracer.reach(0)[0], 0.02)
    x, stretch = tracer.from_t(coarse_t)
    shell = 4 * np.pi * x**2 * stretch * tracer.unit_density(x)
    from scipy.interpolate import CubicSpline

    inside = CubicSpline(coarse_t, shell).antiderivative()
    t = np.arange(coarse_t[0] + 1, coarse_t[-1], 0.002)
    return t, np.log(inside(t))


@dataclass(frozen=True)
class Plummer(Tracer):
    """Σ ∝ (1 + R²/a²)⁻², where a is also the projected half-light radius."""

    radius_pc: float
    mass_msun: float = 0.0

    def unit_density(self, x: Array) -> Array:
        return 3 / (4 * np.pi) * (1 + x * x) ** -2.5

    def unit_surface_density(self, x: Array) -> Array:
        return (1 + x * x) ** -2.0 / np.pi

    def unit_enclosed(self, x: Array) -> Array:
        return x**3 * (1 + x * x) ** -1.5

    @property
    def half_light_3d_pc(self) -> float:
        return self.radius_pc / math.sqrt(2 ** (2 / 3) - 1)

    def reach(self, t: float) -> tuple[float, float]:
        # Radial orbits in a wide core feel the halo from a thousand scale radii away.
        return max(t, 0) + 10, 6


@dataclass(frozen=True)
class Exponential(Tracer):
    """Σ ∝ exp(-R/a). The projected half-light radius is 1.678 a."""

    radius_pc: float
    mass_msun: float = 0.0
    outermost: ClassVar[float] = 200
    HALF_LIGHT: ClassVar[float] = float(gammaincinv(2, 0.5))

    def unit_density(self, x: Array) -> Array:
        return k0(x) / (2 * np.pi**2)

    def unit_surface_density(self, x: Array) -> Array:
        return np.exp(-x) / (2 * np.pi)

    def reach(self, t: float) -> tuple[float, float]:
        return math.log(math.exp(t) + 32), 3 * math.exp(t) + 8


@dataclass(frozen=True)
class Sersic(Tracer):
    """Σ ∝ exp(-b (R/a)^(1/index)), where a is the projected half-light radius. Deprojected exactly."""

    radius_pc: float
    index: float = 1.0
    mass_msun: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("The Sérsic index", self.index, 0.5, 4)

    @property
    def outermost(self) -> float:  # type: ignore[override]
        return min((200 / self._b) ** self.index, Tracer.outermost)

    @property
    def shape(self) -> tuple[float, ...]:
        return (1.0, self.index)

    @property
    def _b(self) -> float:
        return float(gammaincinv(2 * self.index, 0.5))

    def unit_surface_density(self, x: Array) -> Array:
        n, b = self.index, self._b
        return b ** (2 * n) / (2 * np.pi * n * gamma(2 * n)) * np.exp(-b * x ** (1 / n))

    def unit_density(self, x: Array) -> Array:
        # Abel's integral with R = x cosh u is smooth and even in u, so the midpoint rule converges fast.
        n, b, count = self.index, self._b, 160
        step = np.arccosh((1 + 36 / (b * x ** (1 / n))) ** n) / count
        projected = x[..., None] * np.cosh(step[..., None] * (np.arange(count) + 0.5))
        slope = b / n * projected ** (1 / n - 1) * self.unit_surface_density(projected)
        return slope.sum(axis=-1) * step / np.pi

    def reach(self, t: float) -> tuple[float, float]:
        depth = self._b * math.exp(t / self.index)
        end = self.index * math.log((depth + 24 + 10 * self.index) / self._b)
        return end, (3 * depth + 8) / self.index


@dataclass(frozen=True)
class King(Tracer):
    """King (1962): Σ ∝ [(1 + R²/a²)^-½ - (1 + r_t²/a²)^-½]² inside the tidal radius, and 0 beyond."""

    core_pc: float
    tidal_pc: float
    mass_msun: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0.1 <= self.tidal_pc / self.core_pc <= 1e4:
            raise InputError(f"tidal_pc must be 0.1 to 10,000 times core_pc, not {self.tidal_pc:g}.")

    @property
    def scale_pc(self) -> float:
        return self.core_pc

    @property
    def edge_pc(self) -> float:
        return self.tidal_pc

    @property
    def shape(self) -> tuple[float, ...]:
        return (1.0, self.tidal_pc / self.core_pc)

    @property
    def _total(self) -> float:
        c2 = self.shape[1] ** 2
        return math.pi * (math.log1p(c2) - 4 * (1 - (1 + c2) ** -0.5) + c2 / (1 + c2))

    def unit_surface_density(self, x: Array) -> Array:
        return np.maximum((1 + x * x) ** -0.5 - (1 + self.shape[1] ** 2) ** -0.5, 0) ** 2 / self._total

    def unit_density(self, x: Array) -> Array:
        c = self.shape[1]
        angle = 2 * np.arctan(np.sqrt(np.maximum((c - x) * (c + x), 0) / (1 + x * x)))
        # The difference cancels at the edge.
        excess = np.where(angle < 0.02, angle**3 / 6 * (1 - angle**2 / 20), angle - np.sin(angle))
        return excess / (2 * np.pi * self._total * (1 + x * x) ** 1.5)

    def to_t(self, x: Array) -> Array:
        c = self.shape[1]
        x = np.minimum(np.maximum(x, INNERMOST), c * (1 - 1e-6))
        return np.log(x * c / np.sqrt((c - x) * (c + x)))

    def from_t(self, t: Array) -> tuple[Array, Array]:
        w = np.exp(t)
        room = 1 / (1 + (w / self.shape[1]) ** 2)
        x = w * np.sqrt(room)
        return x, x * room

    def reach(self, t: float) -> tuple[float, float]:
        return max(t, math.log(self.shape[1])) + 3.5, 8
