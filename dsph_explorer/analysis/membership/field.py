"""The stars near the galaxy's velocity, which is where every method that cuts in velocity starts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from dsph_explorer.analysis.likelihood import Sample
from dsph_explorer.data.catalog import FEWEST_STARS, Catalog, require_spread
from dsph_explorer.data.galaxy import velocity_peaks_kms
from dsph_explorer.units import Array, G, Indices, Mask

WINDOW_KMS = 100.0
# Within this of the peak the Milky Way's hump is no more than a slope.
FLOOR_REACH_KMS = 70.0
# The fit of the peak starts from the stars this close to it, and ends when no probability moves by the tolerance.
START_KMS, TOLERANCE, MOST_STEPS = 20.0, 0.004, 40
LEAST_SIGMA_KMS = 0.3
# The members' share is fitted in rings, so that no star sets its own prior.
STARS_PER_RING, MOST_RINGS = 12, 60


@dataclass(frozen=True, eq=False)
class Field:
    """The stars within a window of the velocity peak.

    Attributes
    ----------
    stars : Catalog
    rows : ndarray of int
        Which of them are in the window.
    points : ndarray, shape (3, rows)
        East (pc), north (pc) and velocity (km/s).
    peak_kms, peak_width_kms : float
        The peak as a Gaussian on a sloping floor. Its width includes the measurement errors.
    peak_significance : float
        How much better than no peak at all that describes the velocities, in ln L.
    interlopers_per_kms : ndarray, shape (rows,)
        The floor's density at the peak, for each member at the star's radius.
    """

    stars: Catalog
    rows: Indices
    points: Array
    peak_kms: float
    peak_width_kms: float
    peak_significance: float
    interlopers_per_kms: Array

    @cached_property
    def balancing_mass_msun(self) -> float:
        """The star mass at which neighbours' pull matches the dispersion."""
        spacing_pc = max(np.median(self.stars.radius_pc[self.rows]) / np.sqrt(len(self.rows)), 1e-6)
        return float(self.peak_width_kms**2 * spacing_pc / G)

    def sample(self, is_member: Mask, centre_kms: float, cut_kms: Array | float) -> Sample:
        """The members among `rows`, which had to lie within `cut_kms` of `centre_kms`."""
        rows, ones = self.rows[is_member], np.ones(is_member.sum())
        return Sample(
            rows,
            self.stars.radius_pc[rows],
            self.stars.v_kms[rows] - centre_kms,
            self.stars.v_err_kms[rows],
            np.broadcast_to(cut_kms, is_member.shape)[is_member],
            self.interlopers_per_kms[is_member],
            weight=ones,
            probability=ones,
        )


def gaussian_step(
    v_kms: Array, err_kms2: Array, weight: Array, sigma_kms: float | None, least_sigma_kms: float = 0.0
) -> tuple[float, float]:
    """One step of Fisher scoring for a Gaussian's mean and intrinsic dispersion.

    Parameters
    ----------
    v_kms, err_kms2, weight : ndarray, shape (stars,)
        Velocities, their squared errors, and the weights of their ln L.
    sigma_kms : float or None
        The dispersion so far. None starts from the plain rms.
    least_sigma_kms : float

    Returns
    -------
    mean_kms, sigma_kms : float
    """
    weight = weight + 1e-12
    if sigma_kms is None:
        sigma_kms = max(float(np.sqrt(np.cov(v_kms, aweights=weight, ddof=0))), least_sigma_kms)
    precision = 1 / (sigma_kms**2 + err_kms2)
    weight *= precision
    mean = weight @ v_kms / weight.sum()
    weight *= precision
    excess = weight @ ((v_kms - mean) ** 2 - err_kms2) / weight.sum()
    return float(mean), float(np.sqrt(max(excess, least_sigma_kms**2)))


def _floor(place: Array, weight: Array, half_width_kms: float) -> tuple[float, Array]:
    """The density, at the middle and at each star, of a floor that is exponential in `place` from -1 to 1."""
    # A few imaginary level stars steady the mean, and Cohen's inverse Langevin function turns it into a slope.
    mean = weight @ place / (weight.sum() + 5)
    slope = float(mean * (3 - mean**2) / (1 - mean**2)) or 1e-12
    size = abs(slope)
    height = size / (-np.expm1(-2 * size) * half_width_kms)
    return height * np.exp(-size), height * np.exp(np.maximum(slope * place - size, -600))


class _PeakFit(NamedTuple):
    mean_kms: float
    width_kms: float
    significance: float
    interlopers_per_kms: Array


def _fit_peak(v_kms: Array, err_kms: Array, radius_pc: Array, peak_kms: float, half_width_kms: float) -> _PeakFit:
    """A Gaussian on a sloping floor, by expectation-maximisation (after Walker et al. 2009, AJ 137, 3109).

    The stars come in order of radius, and the members' share can only fall outwards.
    """
    place, err_kms2 = (v_kms - peak_kms) / half_width_kms, err_kms**2
    rings = int(np.clip(len(v_kms) // STARS_PER_RING, 1, MOST_RINGS))
    ring = np.searchsorted(np.quantile(radius_pc, np.arange(1, rings) / rings), radius_pc)
    count = np.bincount(ring, minlength=rings) + 0.02
    probability, sigma = (np.abs(v_kms - peak_kms) < START_KMS).astype(float), 0.0
    for _ in range(MOST_STEPS):
        mean, sigma = gaussian_step(v_kms, err_kms2, probability, sigma or None, LEAST_SIGMA_KMS)
        at_peak, floor = _floor(place, 1 - probability, half_width_kms)
        by_ring = (np.bincount(ring, probability, rings) + 0.01) / count
        share = isotonic_regression(by_ring, weights=count, increasing=False).x[ring]
        twice_variance = 2 * (sigma**2 + err_kms2)
        member = (
            share * np.exp(-np.minimum((v_kms - mean) ** 2 / twice_variance, 600)) / np.sqrt(np.pi * twice_variance)
        )
        density = member + (1 - share) * floor
        previous, probability = probability, member / density
        if np.abs(probability - previous).max() < TOLERANCE:
            break
    significance = np.log(density).sum() - np.log(_floor(place, np.ones(len(place)), half_width_kms)[1]).sum()
    width_kms = np.sqrt(sigma**2 + np.average(err_kms2, weights=probability + 1e-12))
    return _PeakFit(mean, float(width_kms), float(significance), at_peak * (1 - share) / share + 1e-300)


def prepare_field(stars: Catalog, usable: Indices, window_kms: float, v_guess_kms: float | None) -> Field:
    """Find the velocity peak, and the stars about it.

    Parameters
    ----------
    stars : Catalog
    usable : ndarray of int
        The rows that may be used.
    window_kms : float
        The half-width of the window.
    v_guess_kms : float or None
        Its middle. By default, the peak that stands out most.
    """
    peak_kms = velocity_peaks_kms(stars.v_kms[usable])[0] if v_guess_kms is None else v_guess_kms
    rows = usable[np.abs(stars.v_kms[usable] - peak_kms) < window_kms]
    v, radius = stars.v_kms[rows], stars.radius_pc[rows]
    require_spread(v, f"lie within {window_kms:g} km/s of {peak_kms:.0f} km/s")

    away_kms, outwards = np.abs(v - peak_kms), np.argsort(radius)
    half_width_kms = max(min(window_kms, FLOOR_REACH_KMS), np.partition(away_kms, FEWEST_STARS - 1)[FEWEST_STARS - 1])
    near = outwards[away_kms[outwards] <= half_width_kms]
    fit = _fit_peak(v[near], stars.v_err_kms[rows[near]], radius[near], peak_kms, half_width_kms)
    interlopers = np.empty(len(rows))
    interlopers[outwards] = np.exp(np.interp(radius[outwards], radius[near], np.log(fit.interlopers_per_kms)))
    points = np.stack([stars.offsets_pc[0][rows], stars.offsets_pc[1][rows], v])
    return Field(stars, rows, points, fit.mean_kms, fit.width_kms, fit.significance, interlopers)
