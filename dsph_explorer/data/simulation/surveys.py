"""How a simulated galaxy is observed unless the user says otherwise."""

from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import MAX_STARS
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.errors import require_between

# Simon (2019) draws the line here.
ULTRA_FAINT_LSUN = 1e5
# A tangent plane still serves, and a catalogue still accepts the stars.
WIDEST_FIELD_ARCMIN = 1200
# RA and Dec towards which the Sun orbits (l = 90°, b = 0), and how fast it passes the mix of thick-disc and halo
# stars in a dwarf's field. That speed gives the classical dwarfs' foregrounds to about 30 km/s.
SOLAR_APEX_DEG, FOREGROUND_LAG_KMS = (318.0, 48.3), 90.0
MOST_EPOCHS = 50


@dataclass(frozen=True)
class SimulatedSurvey:
    """The telescope's side of a simulation.

    Attributes
    ----------
    n_stars : int
        All the stars observed, foreground included.
    foreground_fraction : float
        The share of them that belong to the Milky Way. They fill the field evenly.
    field_arcmin : float
        The field's radius.
    median_error_kms, error_scatter : float
        The velocity error of one spectrum is log-normal: its median, and the scatter of its logarithm.
    foreground_mean_kms, foreground_sigma_kms : float
        The Gaussian of the foreground's velocities.
    binary_fraction : float
        The share of the stars that are binaries.
    n_epochs : int
        The number of observing runs. With more than one, the catalogue keeps dated spectra.
    baseline_days : float
        From the first run to the last.
    repeat_share : float
        Each star is seen in one run, and in each of the others with this chance.
    pm_error_masyr : float
        The median error of a proper motion, where they are asked for. Gaia's is about 0.2 at G = 19.
    feh_error : float
        The error of [Fe/H], in dex.
    unbound_fraction : float
        The share of the galaxy's stars that are debris.
    """

    n_stars: int
    foreground_fraction: float
    field_arcmin: float
    median_error_kms: float = 2.0
    foreground_mean_kms: float = 0.0
    foreground_sigma_kms: float = 80.0
    error_scatter: float = 0.6
    binary_fraction: float = 0.0
    n_epochs: int = 1
    baseline_days: float = 1500.0
    repeat_share: float = 0.4
    pm_error_masyr: float = 0.2
    feh_error: float = 0.2
    unbound_fraction: float = 0.02

    def __post_init__(self) -> None:
        limits = {
            "n_stars": (10, MAX_STARS),
            "foreground_fraction": (0, 0.95),
            "field_arcmin": (1e-4, WIDEST_FIELD_ARCMIN),
            "median_error_kms": (1e-6, 100),
            "foreground_mean_kms": (-1000, 1000),
            "foreground_sigma_kms": (0.1, 500),
            "error_scatter": (0, 2),
            "binary_fraction": (0, 1),
            "n_epochs": (1, MOST_EPOCHS),
            "baseline_days": (0, 1e5),
            "repeat_share": (0, 1),
            "pm_error_masyr": (1e-9, 100),
            "feh_error": (1e-6, 10),
            "unbound_fraction": (0, 0.9),
        }
        for name, (low, high) in limits.items():
            require_between(name, getattr(self, name), low, high)


# Rounded from the catalogues of Walker et al. 2009, Mateo et al. 2008 and Spencer et al. 2018. Draco and
# Leo II are plausible choices, not measurements.
CLASSICAL_SURVEYS = {
    "carina": SimulatedSurvey(1982, 0.61, 50, 2.6, 75, 60),
    "fornax": SimulatedSurvey(2633, 0.04, 45, 1.2, 25, 100),
    "sculptor": SimulatedSurvey(1541, 0.11, 58, 1.9, 25, 85),
    "sextans": SimulatedSurvey(947, 0.53, 62, 1.9, 75, 80),
    "leo_1": SimulatedSurvey(387, 0.15, 16, 2.0, 20, 60),
    "ursa_minor": SimulatedSurvey(973, 0.55, 80, 0.7, -70, 75),
    "draco": SimulatedSurvey(1200, 0.55, 60, 1.0, -70, 75),
    "leo_2": SimulatedSurvey(300, 0.25, 14, 2.0, 10, 65),
}


def is_ultra_faint(galaxy: Galaxy) -> bool:
    """Whether the galaxy is known to be fainter than 10⁵ L☉."""
    return galaxy.luminosity_lsun is not None and galaxy.luminosity_lsun < ULTRA_FAINT_LSUN


def default_survey(galaxy: Galaxy) -> SimulatedSurvey:
    """A plausible survey of a galaxy.

    Parameters
    ----------
    galaxy : Galaxy

    Returns
    -------
    SimulatedSurvey
        A classical dwarf's is like its real catalogue. An ultra-faint gets 12 to 120 members, the more the brighter
        it looks, among more foreground stars than that; half are binaries, and there are four observing runs.
        Any other galaxy gets 800 stars.
    """
    if galaxy.key in CLASSICAL_SURVEYS:
        return CLASSICAL_SURVEYS[galaxy.key]
    towards_apex = sky.unit_vectors(galaxy.ra_deg, galaxy.dec_deg) @ sky.unit_vectors(*SOLAR_APEX_DEG)
    foreground_mean_kms = round(-FOREGROUND_LAG_KMS * float(towards_apex))
    field_arcmin = min(5 * galaxy.half_light_arcmin, WIDEST_FIELD_ARCMIN)
    if not is_ultra_faint(galaxy):
        return SimulatedSurvey(800, 0.3, field_arcmin, foreground_mean_kms=foreground_mean_kms)
    # Real samples grow about as the root of the flux: Reticulum II, 3000 L☉ at 30 kpc, has a few dozen members.
    flux = (galaxy.luminosity_lsun or 0) / 3000 * (30 / galaxy.distance_kpc) ** 2
    n_members, foreground_fraction = np.clip(40 * np.sqrt(flux), 12, 120), 0.6
    n_stars = round(n_members / (1 - foreground_fraction))
    survey = SimulatedSurvey(n_stars, foreground_fraction, field_arcmin, 1.5, foreground_mean_kms)
    return replace(survey, binary_fraction=0.5, n_epochs=4, unbound_fraction=0)
