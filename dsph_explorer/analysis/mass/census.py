"""One galaxy's place among the others (Serra et al. Figs 9 and 12), and its spread over star masses (Fig. 13)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.membership.plateau import scan_star_mass
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.recipes import Recipe
from dsph_explorer.errors import InputError
from dsph_explorer.inference.posterior import Interval


class FitPair(NamedTuple):
    """The best halo and MOND fits to one set of members. `mond` is None where the luminosity is unknown."""

    halo: BinnedFit
    mond: BinnedFit | None

    @property
    def m300_msun(self) -> Interval:
        """The halo's mass within 300 pc."""
        return self.halo.intervals["m300_msun"]

    @property
    def mond_mass_to_light(self) -> Interval:
        """The stellar M/L that MOND needs; NaN without a MOND fit."""
        return self.mond.intervals["mass_to_light"] if self.mond else Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Weighing:
    """One galaxy before and after cleaning.

    Attributes
    ----------
    name : str
    is_simulated : bool
    luminosity_lsun : float or None
    cleaned : FitPair
        To the members inside the caustics, or of the method that was chosen.
    generous : FitPair
        "Before cleaning": to the joint model's members, which are not cut in velocity.
    """

    name: str
    is_simulated: bool
    luminosity_lsun: float | None
    cleaned: FitPair
    generous: FitPair


def three_star_masses(stars: Catalog, recipe: Recipe | None = None) -> Sequence[float]:
    """m1, the middle, and m2: a paper's if its `recipe` has them, and otherwise from our own scan."""
    if recipe and recipe.star_masses_msun:
        return recipe.star_masses_msun
    scan = scan_star_mass(stars)
    if scan.range_msun is None:
        raise InputError(f"{stars.label} shows no σ plateau at any star mass, so there is no spread to show.")
    return scan.range_msun[0], scan.middle_msun, scan.range_msun[1]
