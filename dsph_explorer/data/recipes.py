"""A paper's way of weighing a galaxy, as one value that the general code reads."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array


@dataclass(frozen=True)
class Recipe:
    """Everything that a paper chose for one galaxy. A field that is None leaves that choice to our default.

    Attributes
    ----------
    centre_deg : tuple of float
        RA and Dec from which radii are measured.
    distance_kpc, galactocentric_kpc : float
        From the Sun, and from the Milky Way's centre for MOND's external field.
    luminosity_lsun : float or None
        In the V band.
    star_masses_msun : tuple of float or None
        The caustic method's m1, middle and m2.
    tracer : Tracer or None
        The light profile.
    bins : int or None
        How many rings are fitted. With None, those that hold ten members.
    bin_pc, sigma_err_kms : float
        The width of a ring, and the error that each ring's plain rms is given.
    mond_beta_rise : tuple of float
        The rise in β, and its radius in pc, that a MOND fit holds fixed.
    """

    centre_deg: tuple[float, float]
    distance_kpc: float
    galactocentric_kpc: float
    luminosity_lsun: float | None
    star_masses_msun: tuple[float, float, float] | None = None
    tracer: Tracer | None = None
    bins: int | None = None
    bin_pc: float = 50.0
    sigma_err_kms: float = 0.75
    mond_beta_rise: tuple[float, float] = (0.0, 300.0)

    @property
    def star_mass_msun(self) -> float | None:
        """The m at which the paper's fits were made."""
        return self.star_masses_msun[1] if self.star_masses_msun else None

    def radius_pc(self, stars: Catalog) -> Array:
        """Each star's projected distance from the recipe's centre, at the recipe's distance."""
        return 1000 * self.distance_kpc * np.hypot(*sky.to_tangent_plane(stars.ra_deg, stars.dec_deg, *self.centre_deg))


def serra_recipe(galaxy: Galaxy) -> Recipe:
    """The recipe of Serra, Angus & Diaferio (2010).

    Parameters
    ----------
    galaxy : Galaxy
        One of the paper's five gets the paper's figures. Any other keeps its own, with the paper's rings and errors.

    Returns
    -------
    Recipe
    """
    paper = SERRA_GALAXIES.get(galaxy.key)
    if paper is None:
        centre_deg = galaxy.ra_deg, galaxy.dec_deg
        return Recipe(centre_deg, galaxy.distance_kpc, galaxy.galactocentric_kpc, galaxy.luminosity_lsun)
    return Recipe(
        centre_deg=paper.centre_deg,
        distance_kpc=paper.distance_kpc,
        # The paper takes the distance from the Sun for the distance from the Galaxy.
        galactocentric_kpc=paper.distance_kpc,
        luminosity_lsun=paper.luminosity_lsun,
        star_masses_msun=paper.star_masses_msun,
        tracer=paper.tracer,
        bins=paper.bins,
        mond_beta_rise=paper.mond_beta_rise,
    )
