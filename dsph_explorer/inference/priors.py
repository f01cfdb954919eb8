"""One-dimensional priors, each a map from the unit interval."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from dsph_explorer.errors import InputError, require_between
from dsph_explorer.units import Array

# The closest that a unit value may come to 0 or 1, so that its normal quantile is finite.
EDGE = 1e-15
LN_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))


def to_normal(unit: Array) -> Array:
    """Standard normal quantiles of values between 0 and 1, kept finite."""
    return ndtri(np.clip(unit, EDGE, 1 - EDGE))


@dataclass(frozen=True)
class Uniform:
    """A prior that is flat between two limits.

    A subclass is flat in another variable: it overrides `to_flat` and `from_flat`.

    Parameters
    ----------
    low, high : float
        The limits, in the parameter's own unit.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        with np.errstate(all="ignore"):
            ends = self._flat_limits()
        if not (np.isfinite(ends).all() and self.low < self.high):
            raise InputError(
                f"The prior {self} is empty or impossible: its lower limit must be below its upper one, "
                "and both must be values that the parameter can take."
            )

    def _flat_limits(self) -> Array:
        return self.to_flat(np.array([self.low, self.high], dtype=float))

    def to_flat(self, values: Array) -> Array:
        """The variable in which the prior is flat."""
        return values

    def from_flat(self, flat: Array) -> Array:
        """The inverse of `to_flat`."""
        return flat

    def from_unit(self, unit: Array) -> Array:
        """The values below which the shares `unit` of the prior lie."""
        low, high = self._flat_limits()
        return self.from_flat(low + (high - low) * unit)

    def to_unit(self, values: Array) -> Array:
        """The inverse of `from_unit`. It runs past 0 and 1 outside the limits."""
        low, high = self._flat_limits()
        return (self.to_flat(values) - low) / (high - low)

    def ln_density(self, values: Array) -> Array:
        """The logarithm of the prior's density; minus infinity outside the limits."""
        # A central difference of the quantile function, so that a subclass need give no derivative.
        unit, step = self.to_unit(np.clip(values, self.low, self.high)), 1e-6
        slope = (self.from_unit(unit + step) - self.from_unit(unit - step)) / (2 * step)
        return np.where((values >= self.low) & (values <= self.high), -np.log(slope), -np.inf)

    def __str__(self) -> str:
        return f"{type(self).__name__}({self.low:g}, {self.high:g})"


class LogUniform(Uniform):
    """A prior that is flat in the logarithm between `low` and `high`."""

    def to_flat(self, values: Array) -> Array:
        """The natural logarithm."""
        return np.log(values)

    def from_flat(self, flat: Array) -> Array:
        """The exponential."""
        return np.exp(flat)


class SymmetricAnisotropy(Uniform):
    """A prior on β from `low` to `high` that is flat in β / (2 - β): radial and tangential orbits get equal room."""

    def to_flat(self, values: Array) -> Array:
        """β / (2 - β), which runs from -1 for circular orbits to 1 for radial ones."""
        return values / (2 - values)

    def from_flat(self, flat: Array) -> Array:
        """β from its symmetric form."""
        return 2 * flat / (1 + flat)


@dataclass(frozen=True)
class LogNormal:
    """The prior of a measured positive quantity.

    Parameters
    ----------
    median : float
        The measured value.
    rel_err : float
        The standard deviation of its natural logarithm.
    """

    median: float
    rel_err: float

    def __post_init__(self) -> None:
        require_between("The median of a LogNormal prior", self.median, 1e-300)
        require_between("The fractional error of a LogNormal prior", self.rel_err, 0)

    def from_unit(self, unit: Array) -> Array:
        """The values below which the shares `unit` of the prior lie."""
        return self.median * np.exp(self.rel_err * to_normal(unit))

    def to_unit(self, values: Array) -> Array:
        """The inverse of `from_unit`."""
        return ndtr(np.log(values / self.median) / self.rel_err)

    def ln_density(self, values: Array) -> Array:
        """The logarithm of the prior's density at positive values."""
        return (
            -0.5 * (np.log(values / self.median) / self.rel_err) ** 2 - np.log(values * self.rel_err) - LN_ROOT_TWO_PI
        )

    def __str__(self) -> str:
        return f"{self.median:g} ± {self.rel_err:.1%}"


@dataclass(frozen=True)
class Normal:
    """A Gaussian prior.

    Parameters
    ----------
    sigma : float
        The standard deviation.
    mean : float
        The centre.
    """

    sigma: float
    mean: float = 0.0

    def __post_init__(self) -> None:
        require_between("The width of a Normal prior", self.sigma, 0)

    def from_unit(self, unit: Array) -> Array:
        """The values below which the shares `unit` of the prior lie."""
        return self.mean + self.sigma * to_normal(unit)

    def to_unit(self, values: Array) -> Array:
        """The inverse of `from_unit`."""
        return ndtr((values - self.mean) / self.sigma)

    def ln_density(self, values: Array) -> Array:
        """The logarithm of the prior's density."""
        return -0.5 * ((values - self.mean) / self.sigma) ** 2 - np.log(self.sigma) - LN_ROOT_TWO_PI

    def __str__(self) -> str:
        return f"{self.mean:g} ± {self.sigma:g}"


Prior = Uniform | LogNormal | Normal


def from_unit_cube(priors: Mapping[str, Prior], unit: Array) -> dict[str, Array]:
    """Turn points of the unit cube into named parameters.

    Parameters
    ----------
    priors : mapping of str to Prior
        One prior an axis, in the order of the axes.
    unit : ndarray, shape (parameters, samples)

    Returns
    -------
    dict of str to ndarray, each of shape (samples,)
    """
    return {name: prior.from_unit(unit[axis]) for axis, (name, prior) in enumerate(priors.items())}
