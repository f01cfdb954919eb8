"""The stars near the galaxy's velocity, which is where every method that cuts in velocity starts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.likelihood import Sample
from dsph_explorer.data.catalog import FEWEST_STARS, Catalog, require_spread
from dsph_explorer.data.galaxy import velocity_peaks_kms
from dsph_explorer.kernels import peak as kernels
from dsph_explorer.units import Array, G, Indices, Mask

WINDOW_KMS = 100.0
# Within this of the peak the Milky Way's hump is no more than a slope.
FLOOR_REACH_KMS = 70.0
# The fit of the peak starts from the stars this close to it.
START_KMS = 20.0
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


class _PeakFit(NamedTuple):
    mean_kms: float
    width_kms: float
    significance: float
    interlopers_per_kms: Array


def _fit_peak(v_kms: Array, err_kms: Array, radius_pc: Array, peak_kms: float, half_width_kms: float) -> _PeakFit:
    """A Gaussian on a sloping floor, for stars in order of radius."""
    place, err_squared = (v_kms - peak_kms) / half_width_kms, (err_kms / half_width_kms) ** 2
    rings = int(np.clip(len(v_kms) // STARS_PER_RING, 1, MOST_RINGS))
    edges_pc = np.interp(np.arange(1, rings) * (len(v_kms) - 1) / rings, np.arange(len(v_kms)), radius_pc)
    starts = np.concatenate([[0], np.searchsorted(radius_pc, edges_pc, side="right"), [len(v_kms)]])
    probability = (np.abs(v_kms - peak_kms) < START_KMS).astype(float)
    rms = plain_rms(place, probability)
    mean, sigma, floor, share, density = kernels.fit_peak(place, err_squared, half_width_kms, starts, probability, rms)
    slope, height = kernels.floor_shape(place.sum(), float(len(place)))
    significance = np.log(density / height).sum() - (slope * place - abs(slope)).sum()
    width = np.sqrt(sigma**2 + np.average(err_squared, weights=probability + 1e-12))
    interlopers = floor / half_width_kms * (1 - share) / share + 1e-300
    return _PeakFit(peak_kms + mean * half_width_kms, float(width * half_width_kms), float(significance), interlopers)


def plain_rms(values: Array, weight: Array) -> float:
    """The weighted standard deviation."""
    weight = (weight + 1e-12) / (weight + 1e-12).sum()
    return float(np.sqrt(weight @ (values - weight @ values) ** 2))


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
