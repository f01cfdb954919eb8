"""The shape of the orbits: β = 1 - σ_θ²/σ_r², and its fourth-order twin β′ = 1 - 3⟨v_r² v_θ²⟩/⟨v_r⁴⟩."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from dsph_explorer.errors import InputError, require_between
from dsph_explorer.kernels import jeans as kernels
from dsph_explorer.models.grid import RadialGrid
from dsph_explorer.models.parameters import Component, Limits, parameter
from dsph_explorer.units import Array

# Beyond this the integrating factor overflows on the widest grid.
MOST_TANGENTIAL = -20.0
# At β = 1 the radial pressure of a cored tracer diverges at the centre.
MOST_RADIAL_CENTRE = 0.999
# Where an anisotropy with no formula for its extremes is probed for them: every radius that a dwarf can have.
PROBED_PC = np.geomspace(0.1, 1e6, 71)

ANISOTROPIES: dict[str, type["AnisotropyProfile"]] = {}


class BetaTables(NamedTuple):
    """An anisotropy on a grid. Each entry broadcasts to (models, nodes).

    Attributes
    ----------
    beta
    ln_factor
        ln F = ∫ 2β dr/r, the logarithm of the Jeans equation's integrating factor, plus any constant.
    slope
        dβ / d ln r.
    """

    beta: Array | float
    ln_factor: Array
    slope: Array | float


@dataclass(frozen=True)
class AnisotropyProfile(Component):
    """Base of every β(r). A subclass declares its parameters with `parameter`, and gives `at`.

    Parameters can arrive as columns of shape (models, 1), so write the formula with NumPy and no ``if``.
    """

    namespace: ClassVar[str] = "anisotropy"
    registry: ClassVar = ANISOTROPIES

    def at(self, radius_pc: Array) -> Array:
        """β at each radius in pc. It must be smooth, and at most 1."""
        raise NotImplementedError(f"{type(self).__name__} must define at(radius_pc), which gives β.")

    def least(self) -> float:
        """The least β, over all radii and all models of a batch."""
        beta = self.at(PROBED_PC)
        least, greatest = float(np.min(beta)), float(np.max(beta))
        if not MOST_TANGENTIAL <= least <= greatest <= 1 + 1e-12:
            raise InputError(
                f"β must stay between {MOST_TANGENTIAL:g} and 1, but in {self.label} it runs from {least:g} to "
                f"{greatest:g}. Narrow its parameters' limits."
            )
        return least

    def tables(self, grid: RadialGrid, scale_pc: Array | float) -> BetaTables:
        """What the solver needs, found numerically from `at`. A subclass that has closed forms may give those.

        Parameters
        ----------
        grid : RadialGrid
        scale_pc : float, or ndarray of shape (models, 1)
            The grid's unit of length.

        Returns
        -------
        BetaTables
        """
        radius_pc, nudge = grid.x * scale_pc, 1e-4
        beta = self.at(radius_pc) * np.ones_like(grid.x)
        outside = kernels.integrate_inwards(2 * beta * grid.ln_step, np.ones_like(grid.x))
        slope = (self.at(radius_pc * (1 + nudge)) - self.at(radius_pc * (1 - nudge))) / (2 * nudge)
        return BetaTables(beta, outside[:, outside.shape[1] // 2, None] - outside, slope)


@dataclass(frozen=True)
class Anisotropy(AnisotropyProfile):
    """β(r) = beta0 + delta r² / (r² + radius²), the generalised Osipkov-Merritt form (Serra et al. eq. 5).

    Every built-in family of fits is a way to parametrise this.

    Parameters
    ----------
    beta0 : float
        At the centre.
    delta : float
        The rise: β tends to beta0 + delta far out. ``Anisotropy(0, 1, radius_pc)`` is Osipkov and Merritt's model.
    radius_pc : float
        Where half of the rise is done.
    """

    beta0: float = 0.0
    delta: float = 0.0
    radius_pc: float = 300.0

    def __post_init__(self) -> None:
        require_between("The central anisotropy, beta0,", self.beta0, MOST_TANGENTIAL, MOST_RADIAL_CENTRE)
        if self.delta != 0:
            outer = round(self.beta0 + self.delta, 12)
            require_between("The outer anisotropy, beta0 + delta,", outer, MOST_TANGENTIAL, 1)
            require_between("The anisotropy's radius_pc", self.radius_pc, 1e-3, 1e9)

    def beta(self, radius_pc: Array) -> Array:
        """β at each radius in pc."""
        return self.beta0 + self.delta * radius_pc**2 / (radius_pc**2 + self.radius_pc**2)

    at = beta

    def least(self) -> float:
        """The least β, over all radii and all models of a batch."""
        outer = self.beta0 + self.delta
        return float(np.minimum(self.beta0, outer).min()) if isinstance(outer, np.ndarray) else min(self.beta0, outer)

    def tables(self, grid: RadialGrid, scale_pc: Array | float) -> BetaTables:
        """The closed forms, with F = r^(2 beta0) (1 + r²/radius²)^delta. See `AnisotropyProfile.tables`."""
        ln_factor = 2 * self.beta0 * grid.ln_x
        if not isinstance(self.delta, np.ndarray) and self.delta == 0:
            return BetaTables(self.beta0, ln_factor, 0.0)
        turn = 1 + grid.x_squared * (scale_pc / self.radius_pc) ** 2
        to_come = 1 / turn
        risen = self.delta * (1 - to_come)
        return BetaTables(self.beta0 + risen, ln_factor + self.delta * np.log(turn), 2 * risen * to_come)


ISOTROPIC = Anisotropy()


def _central(limits: Limits = (-3, 0.9), label: str = "Anisotropy β", symbol: str = "β", free: bool = True) -> float:
    valid = MOST_TANGENTIAL, MOST_RADIAL_CENTRE
    return parameter(
        label, "", limits, default=0.0, log=False, free=free, valid=valid, symbol=symbol, is_anisotropy=True,
        has_slider=free,
    )  # fmt: skip


def _outer(limits: Limits = (-3, 0.9), default: float = 0.0, free: bool = True) -> float:
    valid = MOST_TANGENTIAL, 1
    return parameter(
        "Outer β", "", limits, default=default, log=False, free=free, valid=valid, symbol="β∞", is_anisotropy=True,
        has_slider=free,
    )  # fmt: skip


def _turning_radius(free: bool = True, half_light_radii: Limits | None = None) -> float:
    return parameter(
        "Anisotropy radius", "pc", (20, 5000), default=300.0, free=free, valid=(1e-3, 1e9), symbol="r_β",
        half_light_radii=half_light_radii,
    )  # fmt: skip


@dataclass(frozen=True)
class _Family(AnisotropyProfile):
    """A way to parametrise `Anisotropy`."""

    def _coefficients(self) -> dict[str, float]:
        raise NotImplementedError

    def plain(self) -> Anisotropy:
        """The same β(r) as an `Anisotropy`."""
        return ISOTROPIC.varied(**self._coefficients())

    def at(self, radius_pc: Array) -> Array:
        """β at each radius in pc."""
        return self.plain().at(radius_pc)

    def least(self) -> float:
        """The least β, over all radii and all models of a batch."""
        return self.plain().least()

    def tables(self, grid: RadialGrid, scale_pc: Array | float) -> BetaTables:
        """See `AnisotropyProfile.tables`."""
        return self.plain().tables(grid, scale_pc)


@dataclass(frozen=True)
class ConstantAnisotropy(_Family, key="constant", label="Constant"):
    """One β, to which a given rise can be added, as Serra et al. do for Sculptor.

    Parameters
    ----------
    beta : float
    beta_rise, beta_radius_pc : float
        The `delta` and `radius_pc` of `Anisotropy`. The rise stops at β = 1.
    """

    beta: float = _central()
    beta_rise: float = parameter("Rise in β", "", (-1, 1), default=0.0, log=False, valid=(-10, 4), can_be_fitted=False)
    beta_radius_pc: float = _turning_radius(free=False)

    def _coefficients(self) -> dict[str, float]:
        rise = np.clip(self.beta_rise, MOST_TANGENTIAL - self.beta, 1 - self.beta) if self.beta_rise else 0.0
        return {"beta0": self.beta, "delta": rise, "radius_pc": self.beta_radius_pc}


@dataclass(frozen=True)
class GeneralAnisotropy(_Family, key="general", label="Generalised"):
    """β turns from one free value at the centre to another outside.

    Parameters
    ----------
    beta, beta_outer : float
    beta_radius_pc : float
        Where it is half way.
    """

    beta: float = _central()
    beta_outer: float = _outer()
    beta_radius_pc: float = _turning_radius()

    def _coefficients(self) -> dict[str, float]:
        return {"beta0": self.beta, "delta": self.beta_outer - self.beta, "radius_pc": self.beta_radius_pc}


@dataclass(frozen=True)
class OsipkovMerritt(GeneralAnisotropy, key="osipkov_merritt", label="Osipkov-Merritt"):
    """Isotropic at the centre and radial outside: fits vary only the radius. See `GeneralAnisotropy`."""

    beta: float = _central(free=False)
    beta_outer: float = _outer((-3, 1), default=1.0, free=False)


@dataclass(frozen=True)
class FlexibleAnisotropy(GeneralAnisotropy, key="flexible", label="Flexible"):
    """`GeneralAnisotropy` under priors that an equilibrium can have.

    β / (2 - β) runs from -0.5 to 0.15 at the centre, since a cored tracer cannot be radial there (An & Evans 2006),
    and from -0.6 to 1 outside. The turn lies where there are stars to show it.
    """

    beta: float = _central((-2, 0.26), "Central β", "β₀")
    beta_outer: float = _outer((-3, 1))
    beta_radius_pc: float = _turning_radius(half_light_radii=(0.3, 5))


@dataclass(frozen=True)
class ScaledBetaPrime(Component):
    """β′ with one degree of freedom: 1 - β′ = ratio × (1 - β) at every radius.

    Parameters
    ----------
    ratio : float
        1 is the usual closure, β′ = β, which is exact for any f = L^-2β f(E) and for Osipkov-Merritt models.
    """

    ratio: float = parameter("(1 − β′) / (1 − β)", "", (0.5, 2), default=1.0, valid=(0.05, 5), symbol="β′ ratio")

    def tables_from(self, second: BetaTables, grid: RadialGrid) -> BetaTables:
        """The tables of β′, from those of β on the same grid."""
        k = self.ratio
        return BetaTables(1 - k + k * second.beta, 2 * (1 - k) * grid.ln_x + k * second.ln_factor, k * second.slope)


BetaPrime = AnisotropyProfile | ScaledBetaPrime
