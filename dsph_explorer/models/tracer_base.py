"""The stars' distribution in space: the base class, which finds all that follows from a density in x = r / scale."""

import math
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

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

Shape = tuple[tuple[str, Any], ...]
TRACERS: dict[str, type["Tracer"]] = {}


def scale_radius(label: str = "Tracer radius", can_be_fitted: bool = True) -> float:
    """Declare a tracer's size, which the galaxy sets unless a fit is given a prior on it."""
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

    radius_pc: float = scale_radius()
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
        unit = type(self)(**dict(self.shape), mass_msun=self.mass_msun)
        return unit.enlarged(half_light_pc / unit.half_light_pc)


@cached(64)
def _shape_names(kind: type[Tracer]) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind) if each.name not in ("radius_pc", "mass_msun"))


@cached(32)
def _probe(kind: type[Tracer], shape: Shape) -> tuple[Array, Array]:
    """ln x, and the logarithm of the density, over every radius that can matter."""
    t = np.arange(math.log(INNERMOST), math.log(OUTERMOST) + 10, 0.02)
    with np.errstate(all="ignore"):
        density = np.asarray(kind(**dict(shape)).shape_density(np.exp(t)))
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
    tracer = kind(**dict(shape))
    return _integrate(tracer, math.log(INNERMOST) - 3, tracer.reach(0)[0] + 0.2, 0.025)


@cached(32)
def _half_light_3d(kind: type[Tracer], shape: Shape) -> float:
    return kind(**dict(shape)).from_t(_enclosed_table(kind, shape).half_t())[0].item()


@cached(32)
def _growth_curve(kind: type[Tracer], shape: Shape) -> tuple[Array, Array]:
    """x, and a multiple of the number of stars inside that circle."""
    tracer = kind(**dict(shape))
    t = np.linspace(-9, tracer.reach(0)[0], 4000)
    x, dx_dt = tracer.from_t(t)
    if kind.unit_surface_density is Tracer.unit_surface_density:  # an integral at each radius, so take fewer
        surface = np.exp(np.interp(t, t[::8], np.log(tracer.unit_surface_density(x[::8]) + TINY)))
    else:
        surface = tracer.unit_surface_density(x)
    ring = x * dx_dt * surface
    return x, np.cumsum(ring) - ring / 2
