"""The stars' distribution in space. Each tracer gives its shape at unit scale, in x = r / scale."""

import math
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import betaln, gamma, gammaincinv, k0

from dsph_explorer.caching import cached
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.models.enclosed import TINY, EnclosedTable
from dsph_explorer.models.parameters import Component, parameter, parameters_of
from dsph_explorer.units import Array

# Projected radii below this many scale radii, 0 included, are evaluated here.
INNERMOST = 1e-6
# And none may lie beyond this many.
OUTERMOST = 1e5
VALID_PC = (1e-6, 1e9)

Shape = tuple[tuple[str, object], ...]
TRACERS: dict[str, type["Tracer"]] = {}


def _scale_radius(label: str = "Tracer radius", can_be_fitted: bool = True) -> float:
    return parameter(
        label, "pc", (10, 3000), free=False, valid=VALID_PC, symbol="a", half_light_radii=(0.2, 5),
        can_be_fitted=can_be_fitted, has_slider=False,
    )  # fmt: skip


@dataclass(frozen=True)
class Tracer(Component):
    """Base of every light profile. A subclass gives `shape_density`, and may declare parameters of shape.

    Everything else is then found numerically; the built-in tracers replace some of it by closed forms. Parameters
    can arrive as columns of shape (models, 1), so write the formula with NumPy and no ``if``.

    Parameters
    ----------
    radius_pc : float
        The scale radius. A fit sets it to give the galaxy's half-light radius.
    mass_msun : float
        The mass of all the stars, which gravitates.
    """

    radius_pc: float = _scale_radius()
    _: KW_ONLY
    mass_msun: float = 0.0

    namespace: ClassVar[str] = "tracer"
    registry: ClassVar = TRACERS
    # The fields that give a size, not a shape.
    lengths: ClassVar[tuple[str, ...]] = ("radius_pc",)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("The tracer's mass_msun", self.mass_msun, 0)

    def shape_density(self, x: Array) -> Array:
        """The density of stars in space at x scale radii, in any unit. It must be smooth, with a finite total."""
        raise NotImplementedError(f"{type(self).__name__} must define shape_density(x).")

    @property
    def scale_pc(self) -> float:
        """The unit of x."""
        return self.radius_pc

    @property
    def edge_pc(self) -> float:
        """The radius beyond which there are no stars."""
        return math.inf

    @property
    def shape(self) -> Shape:
        """The constructor's arguments for this tracer at unit scale, as pairs of name and value."""
        shape: Shape = (("radius_pc", 1.0),)
        for name in _shape_names(type(self)):
            shape += ((name, getattr(self, name)),)
        return shape

    @property
    def is_batch_of_shapes(self) -> bool:
        """Whether a parameter of shape holds a column of values (see `Component.varied`)."""
        return any(isinstance(value, np.ndarray) for _, value in self.shape)

    @property
    def is_measured(self) -> bool:
        """Whether its parameters are the errors of a measurement, which includes its size."""
        return any(declared.is_standard_normal for declared in parameters_of(type(self)).values())

    @property
    def outermost(self) -> float:
        """The largest projected radius, in scale radii, at which the dispersion can be computed."""
        t, ln_density = _probe(type(self), self.shape)
        return min(math.exp(t[ln_density > np.interp(0, t, ln_density) - 200][-1]), OUTERMOST)

    def reach(self, t: float) -> tuple[float, float]:
        """For radii out to `t`: the t at which integrals may stop, and the steepest d ln ν / dt that matters."""
        nodes, ln_density = _probe(type(self), self.shape)
        # Radial orbits weight the density by x², so that is what must have fallen.
        weighted = ln_density + 2 * nodes
        fall = np.where(nodes > max(t, 0), np.interp(max(t, 0), nodes, weighted) - weighted, 0)
        steepest = np.abs(np.gradient(ln_density, nodes))[fall < 12].max()
        return float(nodes[fall < 30][-1]), float(np.clip(1.1 * steepest + 0.5, 6, 600))

    def to_t(self, x: Array) -> Array:
        """The solver's coordinate: ln x, which tracers with an edge bend towards it."""
        return np.log(np.maximum(x, INNERMOST))

    def from_t(self, t: Array) -> tuple[Array, Array]:
        """x and dx/dt."""
        x = np.exp(t)
        return x, x

    @cached_property
    def _enclosed(self) -> EnclosedTable:
        if self.is_batch_of_shapes:
            return _integrate(self, -8, 9, 0.2)  # good to 1e-4, and cheap enough for a sampler
        return _enclosed_table(type(self), self.shape)

    @property
    def total(self) -> Array | float:
        """The integral of `shape_density` over all space."""
        return self._enclosed.total if self.is_batch_of_shapes else self._enclosed.total.item()

    def unit_density(self, x: Array) -> Array:
        """The fraction of all stars per cubic scale radius."""
        return self.shape_density(x) / self.total

    def unit_surface_density(self, x: Array) -> Array:
        """The fraction of all stars per square scale radius on the sky."""
        # Abel's integral with r = x cosh u is smooth and even in u, so the midpoint rule converges fast.
        x, count = np.maximum(x, INNERMOST), 200
        step = np.arccosh(np.maximum(math.exp(self.reach(math.log(np.max(x)))[0]) / x, 1)) / count
        radius = x[..., None] * np.cosh(step[..., None] * (np.arange(count) + 0.5))
        return 2 * step * (radius * self.unit_density(radius)).sum(axis=-1)

    def unit_enclosed(self, x: Array) -> Array:
        """The fraction of all stars inside a sphere of x scale radii."""
        total = self._enclosed.total if self.is_batch_of_shapes else self._enclosed.total.item()
        return np.minimum(self._enclosed(self.to_t(x)) / total, 1)

    def surface_density(self, radius_pc: Array) -> Array:
        """The fraction of all stars per square parsec."""
        return self.unit_surface_density(radius_pc / self.scale_pc) / self.scale_pc**2

    def enclosed_fraction(self, radius_pc: Array) -> Array:
        """The fraction of all stars inside a sphere."""
        return self.unit_enclosed(radius_pc / self.scale_pc)

    @property
    def half_light_3d_pc(self) -> float:
        """The radius of the sphere that holds half the stars."""
        if self.is_batch_of_shapes:
            return self.scale_pc * self.from_t(self._enclosed.half_t())[0]  # type: ignore[return-value]
        return self.scale_pc * _half_light_3d(type(self), self.shape)

    @property
    def half_light_pc(self) -> float:
        """The radius of the circle on the sky that holds half the stars."""
        return float(self.projected_quantile_pc(np.array(0.5)))

    def projected_quantile_pc(self, fraction: Array, within_pc: float = math.inf) -> Array:
        """The radii of the circles that hold these fractions of the stars that lie `within_pc`."""
        x, inside = _growth_curve(type(self), self.shape)
        total = np.interp(within_pc / self.scale_pc, x, inside)
        return self.scale_pc * np.interp(fraction * total, inside, x)

    def enlarged(self, factor: float) -> Self:
        """The same shape and mass, with every length multiplied by `factor`."""
        return replace(self, **{name: factor * getattr(self, name) for name in self.lengths})

    def with_half_light(self, half_light_pc: float) -> Self:
        """The same shape and mass, with this projected half-light radius."""
        unit = type(self)(**dict(self.shape), mass_msun=self.mass_msun)  # type: ignore[arg-type]
        return unit.enlarged(half_light_pc / unit.half_light_pc)


@cached(64)
def _shape_names(kind: type[Tracer]) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind) if each.name not in ("radius_pc", "mass_msun"))


@cached(32)
def _probe(kind: type[Tracer], shape: Shape) -> tuple[Array, Array]:
    """ln x, and the logarithm of the density, over every radius that can matter."""
    t = np.arange(math.log(INNERMOST), math.log(OUTERMOST) + 10, 0.02)
    with np.errstate(all="ignore"):
        density = np.asarray(kind(**dict(shape)).shape_density(np.exp(t)))  # type: ignore[arg-type]
    shell = density * np.exp(3 * t)
    if not (np.all(density >= 0) and 0 < shell.max() < np.inf and max(shell[0], shell[-1]) < 1e-3 * shell.max()):
        raise InputError(
            f"The density of {kind.label} must be finite and not negative, and hold a finite number of stars: "
            "shallower than x⁻²·⁵ at the centre and steeper than x⁻³·⁵ far out."
        )
    return t, np.log(density + TINY)


def _integrate(tracer: Tracer, smallest_t: float, largest_t: float, step: float) -> EnclosedTable:
    x, dx_dt = tracer.from_t(np.arange(largest_t, smallest_t, -step))
    return EnclosedTable.integrate(4 * np.pi * x**2 * dx_dt * tracer.shape_density(x), largest_t, step)


@cached(32)
def _enclosed_table(kind: type[Tracer], shape: Shape) -> EnclosedTable:
    tracer = kind(**dict(shape))  # type: ignore[arg-type]
    return _integrate(tracer, math.log(INNERMOST) - 3, tracer.reach(0)[0] + 0.2, 0.025)


@cached(32)
def _half_light_3d(kind: type[Tracer], shape: Shape) -> float:
    return kind(**dict(shape)).from_t(_enclosed_table(kind, shape).half_t())[0].item()  # type: ignore[arg-type]


@cached(32)
def _growth_curve(kind: type[Tracer], shape: Shape) -> tuple[Array, Array]:
    """x, and a multiple of the number of stars inside that circle."""
    tracer = kind(**dict(shape))  # type: ignore[arg-type]
    t = np.linspace(-9, tracer.reach(0)[0], 4000)
    x, dx_dt = tracer.from_t(t)
    if kind.unit_surface_density is Tracer.unit_surface_density:  # an integral at each radius, so take fewer
        surface = np.exp(np.interp(t, t[::8], np.log(tracer.unit_surface_density(x[::8]) + TINY)))
    else:
        surface = tracer.unit_surface_density(x)
    ring = x * dx_dt * surface
    return x, np.cumsum(ring) - ring / 2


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
    core_pc: float = _scale_radius("King core radius", can_be_fitted=False)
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
