"""What a telescope makes of the true stars: spectra, astrometry, and an observer's guess at membership."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from dsph_explorer.data.simulation.stars import FOREGROUND_FEH, FOREGROUND_FEH_SPREAD, TrueStars
from dsph_explorer.data.simulation.surveys import SimulatedSurvey
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.data.truth import Origin
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.models.orbits import OrbitDistribution
from dsph_explorer.units import KMS_PER_MASYR_KPC, Array, Mask

FIRST_MJD = 58000.0
# No error is further than this many scatters from the median: surveys have a floor, and drop hopeless spectra.
ERROR_CLIP = 2.5
# An RR Lyrae star's velocity is a sawtooth. Its range in km/s, and its period in days.
PULSATION_RANGE_KMS, PULSATION_PERIOD_DAYS = (40.0, 70.0), (0.3, 0.8)
# Gaia's error of a parallax in mas, over that of a proper motion in mas/yr.
PARALLAX_ERROR_YEARS = 0.9


class ObservedSpectra(NamedTuple):
    """Every spectrum, and which of the stars are binaries and which pulsate."""

    spectra: Spectra
    is_binary: Mask
    is_pulsating: Mask


def _errors(median: float, scatter: float, count: int, rng: np.random.Generator) -> Array:
    return median * np.exp(scatter * np.clip(rng.normal(size=count), -ERROR_CLIP, ERROR_CLIP))


def observe_spectra(
    v_kms: Array,
    survey: SimulatedSurvey,
    orbits: OrbitDistribution,
    pulsating_fraction: float,
    rng: np.random.Generator,
) -> ObservedSpectra:
    """Take spectra of stars on a survey's dates.

    Parameters
    ----------
    v_kms : ndarray, shape (stars,)
        The velocity of each star's centre of mass.
    survey : SimulatedSurvey
    orbits : OrbitDistribution
        What the binaries are drawn from.
    pulsating_fraction : float
        The share of the stars that are RR Lyrae.
    rng : numpy.random.Generator

    Returns
    -------
    ObservedSpectra
    """
    count, n_epochs = len(v_kms), int(survey.n_epochs)
    error_kms = _errors(survey.median_error_kms, survey.error_scatter, count, rng)
    # Runs lie at random between the first and the last, so that no period is aliased.
    run_mjd = FIRST_MJD + survey.baseline_days * np.sort(np.append([0, 1], rng.random(n_epochs))[:n_epochs])
    is_seen = rng.random((count, n_epochs)) < survey.repeat_share
    is_seen[np.arange(count), rng.integers(n_epochs, size=count)] = True
    star, run = np.nonzero(is_seen)
    mjd, observed_kms = np.round(run_mjd[run], 3), rng.normal(v_kms[star], error_kms[star])

    is_binary, is_pulsating = rng.random((2, count)) < [[survey.binary_fraction], [pulsating_fraction]]
    if is_binary.any():
        # Every star has an orbit, used or not, so that a larger fraction only adds binaries.
        moves = is_binary[star]
        observed_kms[moves] += orbits.draw(count, rng)[star[moves]].velocity_kms(mjd[moves])
    if is_pulsating.any():
        range_kms = is_pulsating * rng.uniform(*PULSATION_RANGE_KMS, count)
        phase = rng.random(count)[star] + mjd / rng.uniform(*PULSATION_PERIOD_DAYS, count)[star]
        observed_kms += range_kms[star] * (phase % 1 - 0.5)
    return ObservedSpectra(Spectra(star, observed_kms, error_kms[star], mjd), is_binary, is_pulsating)


def velocity_columns(spectra: Spectra, keeps_spectra: bool) -> dict[str, Any]:
    """A `Catalog`'s velocity columns by name, with repeats merged just as `read_catalog` merges them."""
    if not keeps_spectra:
        return {"v_kms": spectra.v_kms, "v_err_kms": spectra.v_err_kms}
    # The reader brings pandas, which a simulation without repeats need not wait for.
    from dsph_explorer.data.reading.repeats import is_variable, weighted_mean

    v_kms, v_err_kms = weighted_mean(spectra.star, spectra.v_kms, spectra.v_err_kms)
    return {
        "v_kms": v_kms,
        "v_err_kms": v_err_kms,
        "spectra": spectra,
        "n_spectra": np.bincount(spectra.star),
        "is_likely_binary": is_variable(spectra.star, spectra.v_kms, spectra.v_err_kms, v_kms),
    }


def observe_astrometry(
    across_kms: Array, distance_kpc: Array, survey: SimulatedSurvey, rng: np.random.Generator
) -> dict[str, Array]:
    """Measure proper motions and parallaxes.

    Parameters
    ----------
    across_kms : ndarray, shape (2, stars)
        Velocities east and north, relative to the Sun.
    distance_kpc : ndarray, shape (stars,)
    survey : SimulatedSurvey
    rng : numpy.random.Generator

    Returns
    -------
    dict
        Six columns of a `Catalog`, by name.
    """
    error_masyr = _errors(survey.pm_error_masyr, survey.error_scatter, len(distance_kpc), rng)
    pm_ra_masyr, pm_dec_masyr = rng.normal(across_kms / (KMS_PER_MASYR_KPC * distance_kpc), error_masyr)
    return {
        "pm_ra_masyr": pm_ra_masyr,
        "pm_dec_masyr": pm_dec_masyr,
        "pm_ra_err_masyr": error_masyr,
        "pm_dec_err_masyr": error_masyr,
        "parallax_mas": rng.normal(1 / distance_kpc, PARALLAX_ERROR_YEARS * error_masyr),
        "parallax_err_mas": PARALLAX_ERROR_YEARS * error_masyr,
    }


def published_membership(
    stars: TrueStars, v_kms: Array, v_err_kms: Array, feh: Array, v_sys_kms: float, survey: SimulatedSurvey
) -> Array:
    """A membership column as a paper would print it: from Gaussians in the measured velocity and [Fe/H].

    Parameters
    ----------
    stars : TrueStars
        They give only each kind's number, dispersion and mean [Fe/H], which an observer could fit.
    v_kms, v_err_kms, feh : ndarray, shape (stars,)
        As measured.
    v_sys_kms : float
    survey : SimulatedSurvey

    Returns
    -------
    ndarray, shape (stars,)
    """
    galaxy_feh = stars.feh[stars.origin != Origin.FOREGROUND]
    galaxy = (v_sys_kms, galaxy_feh.mean(), galaxy_feh.std())
    foreground = (survey.foreground_mean_kms, FOREGROUND_FEH, FOREGROUND_FEH_SPREAD)
    ln_density = np.full((len(Origin), len(stars)), -np.inf)
    for origin in np.unique(stars.origin):
        sigma_kms = stars.sigma_kms[stars.origin == origin]
        mean_kms, mean_feh, feh_spread = foreground if origin == Origin.FOREGROUND else galaxy
        ln_density[origin] = (
            np.log(len(sigma_kms))
            + ln_normal(v_kms, mean_kms, np.mean(sigma_kms**2) + v_err_kms**2)
            + ln_normal(feh, mean_feh, feh_spread**2 + survey.feh_error**2)
        )
    return expit(ln_density[Origin.MEMBER] - np.logaddexp(ln_density[Origin.FOREGROUND], ln_density[Origin.UNBOUND]))
