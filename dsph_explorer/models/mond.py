"""Modified Newtonian dynamics with the Milky Way's external field (Serra et al. section 3.2).

The recipe is μ(√(g² + g_ext²) / a0) g = g_N. It is one-dimensional, not a solution of the field equation.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from dsph_explorer.caching import cached
from dsph_explorer.errors import require_between
from dsph_explorer.models.gravity import Gravity
from dsph_explorer.models.parameters import parameter
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import METRES_PER_PC, Array, G


@dataclass(frozen=True)
class Mond(Gravity, key="mond", label="MOND"):
    """MOND with the simple function μ = x / (1 + x). For another function, a subclass replaces `boost`.

    Parameters
    ----------
    galactocentric_kpc : float
        The distance D from the host's centre. ``math.inf`` is an isolated galaxy.
    a0_m_s2 : float
        Milgrom's acceleration.
    host_speed_kms : float
        The host's circular speed v there: the external field is v² / D.
    """

    galactocentric_kpc: float = math.inf
    a0_m_s2: float = parameter(
        "MOND a₀", "m/s²", (3e-11, 5e-10), default=1.2e-10, valid=(1e-13, 1e-7), can_be_fitted=False
    )
    host_speed_kms: float = parameter(
        "External field √(g D)", "km/s", (0, 300), default=170.0, log=False, valid=(0, 3000), can_be_fitted=False
    )

    namespace: ClassVar[str] = "mond"

    @classmethod
    def for_galaxy(cls, tracer: Tracer, galactocentric_kpc: float) -> Self:
        return cls.at_start(galactocentric_kpc=galactocentric_kpc)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.galactocentric_kpc != math.inf:
            require_between("galactocentric_kpc", self.galactocentric_kpc, 0.01)

    @staticmethod
    def boost(y: Array) -> Array:
        """g / g_N in isolation, at y = g_N / a0. It is 1 / μ."""
        return 0.5 + np.sqrt(0.25 + 1 / y)

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        a0 = self.a0_m_s2 * METRES_PER_PC / 1e6
        external = self.host_speed_kms**2 / (1000 * self.galactocentric_kpc)
        ln_y, ln_boost = _boost_table(type(self), external / a0)
        newtonian = np.maximum(stellar_msun * (G / a0 / radius_pc**2), 1e-300)
        return stellar_msun * np.exp(np.interp(np.log(newtonian), ln_y, ln_boost))


@cached(32)
def _boost_table(kind: type[Mond], external: float) -> tuple[Array, Array]:
    """ln(g / g_N) against ln(g_N / a0), to 1e-6.

    With y the Newtonian field that would give the total one, g_N² = y² - (g_ext / boost(y))². That is
    explicit in y, so no star needs a root to be found.
    """
    y_external = external
    for _ in range(60 if external > 0 else 0):  # each step at least halves the error in ln y
        y_external = external / float(kind.boost(np.array(y_external)))
    y = y_external + np.exp(np.arange(math.log(max(y_external * 1e-10, 1e-30)), 18, 0.008))
    boost = kind.boost(y)
    return np.log((y - external / boost) * (y + external / boost)) / 2, np.log(boost)


@dataclass(frozen=True)
class StandardMond(Mond, key="mond_standard", label="MOND (standard μ)"):
    """`Mond` with μ = x / √(1 + x²)."""

    @staticmethod
    def boost(y: Array) -> Array:
        return np.sqrt(0.5 + np.sqrt(0.25 + 1 / y**2))


@dataclass(frozen=True)
class RarMond(Mond, key="mond_rar", label="MOND (radial acceleration relation)"):
    """`Mond` with g = g_N / (1 - exp(-√(g_N / a0))) (McGaugh, Lelli & Schombert 2016)."""

    @staticmethod
    def boost(y: Array) -> Array:
        return -1 / np.expm1(-np.sqrt(y))
