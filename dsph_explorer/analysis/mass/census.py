"""One galaxy's place among the others (Serra et al. Figs 9 and 12), and its spread over star masses (Fig. 13)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.membership.plateau import scan_star_mass
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.errors import InputError
from dsph_explorer.inference.posterior import Interval


class FitPair(NamedTuple):
    halo: BinnedFit
    # None where the luminosity is unknown.
    mond: BinnedFit | None

    @property
    def m300_msun(self) -> Interval:
        return self.halo.intervals["m300_msun"]

    @property
    def mond_mass_to_light(self) -> Interval:
        return self.mond.intervals["mass_to_light"] if self.mond else Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Weighing:
    name: str
    is_simulated: bool
    luminosity_lsun: float | None
    cleaned: FitPair
    # "Before cleaning": the same fits to the mixture model's members, which are not cut in velocity.
    generous: FitPair


def three_star_masses(stars: Catalog, as_published: bool = False) -> Sequence[float]:
    """m1, the middle, and m2: the paper's where asked for and known, otherwise from our own scan."""
    if as_published and stars.galaxy.key in SERRA_GALAXIES:
        return SERRA_GALAXIES[stars.galaxy.key].star_masses_msun
    scan = scan_star_mass(stars)
    if scan.range_msun is None:
        raise InputError(f"{stars.label} shows no σ plateau at any star mass, so there is no spread to show.")
    return scan.range_msun[0], scan.middle_msun, scan.range_msun[1]
