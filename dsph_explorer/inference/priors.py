"""One-dimensional priors, each a map from the unit interval."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from dsph_explorer.errors import InputError
from dsph_explorer.units import Array

EDGE = 1e-15


def to_normal(unit: Array) -> Array:
    """Standard normal quantiles, kept finite."""
    return ndtri(np.clip(unit, EDGE, 1 - EDGE))


@dataclass(frozen=True)
class Uniform:
    """Flat between two limits. Subclasses are flat in another variable: they override its two maps."""

    low: float
    high: float

    def __post_init__(self) -> None:
        with np.errstate(all="ignore"):
            ends = self.to_flat(np.array([self.low, self.high], dtype=float))
        if not (np.isfinite(ends).all() and self.low < self.high):
            raise InputError(
                f"The prior {self} is empty or impossible: its lower limit must be below its upper one, "
                "and both must be values that the parameter can take."
            )

    def to_flat(self, values: Array) -> Array:
        return values

    def from_flat(self, flat: Array) -> Array:
        return flat

    def from_unit(self, unit: Array) -> Array:
        low, high = self.to_flat(np.array([self.low, self.high], dtype=float))
        return self.from_flat(low + (high - low) * unit)

    def to_unit(self, values: Array) -> Array:
        low, high = self.to_flat(np.array([self.low, self.high], dtype=float))
        return (self.to_flat(values) - low) / (high - low)

    def __str__(self) -> str:
        return f"{type(self).__name__}({self.low:g}, {self.high:g})"


class LogUniform(Uniform):
    """Flat in the logarithm."""

    def to_flat(self, values: Array) -> Array:
        return np.log(values)

    def from_flat(self, flat: Array) -> Array:
        return np.exp(flat)


class SymmetricAnisotropy(Uniform):
    """Flat in β / (2 - β), which gives radial and tangential orbits equal room."""

    def to_flat(self, values: Array) -> Array:
        return values / (2 - values)

    def from_flat(self, flat: Array) -> Array:
        return 2 * flat / (1 + flat)


@dataclass(frozen=True)
class LogNormal:
    """A measured positive quantity with a fractional error."""

    median: float
    rel_err: float

    def from_unit(self, unit: Array) -> Array:
        return self.median * np.exp(self.rel_err * to_normal(unit))

    def __str__(self) -> str:
        return f"{self.median:g} ± {self.rel_err:.1%}"


@dataclass(frozen=True)
class Normal:
    """Centred on zero."""

    sigma: float

    def from_unit(self, unit: Array) -> Array:
        return self.sigma * to_normal(unit)


Prior = Uniform | LogNormal | Normal


def from_unit_cube(priors: Mapping[str, Prior], unit: Array) -> dict[str, Array]:
    """Named parameters for points of shape (parameters, samples)."""
    return {name: prior.from_unit(unit[axis]) for axis, (name, prior) in enumerate(priors.items())}
