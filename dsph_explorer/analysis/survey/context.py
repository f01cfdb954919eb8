"""What a galaxy's figures are seen against: the published dwarfs, and the predictions of MOND."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dsph_explorer.analysis.membership.estimate import Estimate
from dsph_explorer.caching import cached
from dsph_explorer.data.galaxy import DWARFS, Galaxy
from dsph_explorer.data.literature import Measured
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.tracers import Plummer

Kind = Literal["published", "measured", "simulated", "predicted"]
# They rotate, so their dispersions do not weigh them.
MAGELLANIC_CLOUDS = ("lmc", "smc")


@dataclass(frozen=True)
class CensusPoint:
    """One galaxy on the plots of the census.

    Attributes
    ----------
    galaxy : Galaxy
    kind : {"published", "measured", "simulated", "predicted"}
        Where the figures are from.
    estimates : mapping of str to Estimate
        By the names in `table.QUANTITIES`.
    source : str
        The explorer's name for the stars that were measured; otherwise empty.
    """

    galaxy: Galaxy
    kind: Kind
    estimates: Mapping[str, Estimate]
    source: str = ""


def _estimate(figure: Measured) -> Estimate:
    if figure.is_limit:
        return Estimate(0, figure.value, figure.value, figure.value, is_limit=True)
    return Estimate(figure.value - figure.minus, figure.value, figure.value + figure.plus, math.nan)


def _half_light_3d_pc(galaxy: Galaxy) -> float:
    return Plummer(galaxy.half_light_pc).half_light_3d_pc


def _following_from(sigma: Estimate, galaxy: Galaxy) -> dict[str, Estimate]:
    """σ, with the mass and M/L of Wolf et al. (2010) as the members' own are defined. Only σ's error is carried."""
    mass_per_kms2 = wolf_mass_msun(1.0, _half_light_3d_pc(galaxy))
    factors = {"half_light_mass": mass_per_kms2}
    factors |= {"mass_to_light": 2 * mass_per_kms2 / galaxy.luminosity_lsun} if galaxy.luminosity_lsun else {}
    variance = np.square([sigma.low, sigma.value, sigma.high, sigma.limit])
    scaled = {name: (factor * variance).tolist() for name, factor in factors.items()}
    return {"sigma": sigma} | {
        name: Estimate(low, value, high, limit, sigma.is_limit) for name, (low, value, high, limit) in scaled.items()
    }


@cached(1)
def published_points() -> tuple[CensusPoint, ...]:
    """Every dwarf with a published dispersion or limit, but for the Magellanic Clouds."""
    points = []
    for key, galaxy in DWARFS.items():
        known = galaxy.published
        if known and known.sigma_kms and key not in MAGELLANIC_CLOUDS:
            estimates = _following_from(_estimate(known.sigma_kms), galaxy)
            estimates |= {"log10_j": _estimate(known.log10_j)} if known.log10_j else {}
            points.append(CensusPoint(galaxy, "published", estimates))
    return tuple(points)


def mond_prediction(galaxy: Galaxy, mond: Mond, mass_to_light: float) -> CensusPoint:
    """The dispersion that MOND gives a galaxy of stars alone, and the mass that Newton would infer from it.

    The estimator of Wolf et al. (2010) is turned round: 3 σ² = r g at the deprojected half-light radius, within which
    lie half the stars. In the isolated deep-MOND limit that is 3% above the exact σ⁴ = (4/81) G M a₀.

    Parameters
    ----------
    galaxy : Galaxy
        Without a luminosity there is no prediction, and the point has no estimates.
    mond : Mond
        The law, with the galaxy's distance from its host.
    mass_to_light : float
        Of the stars, in the V band.
    """
    if galaxy.luminosity_lsun is None:
        return CensusPoint(galaxy, "predicted", {})
    radius_pc, stellar_msun = _half_light_3d_pc(galaxy), mass_to_light * galaxy.luminosity_lsun / 2
    mass_msun = mond.dynamical_mass(np.array([radius_pc]), np.array([stellar_msun])).item()
    sigma_kms = math.sqrt(mass_msun / wolf_mass_msun(1.0, radius_pc))
    return CensusPoint(galaxy, "predicted", _following_from(Estimate.normal(sigma_kms, 0), galaxy))
