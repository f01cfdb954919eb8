"""The stars near the galaxy's velocity, which is where every method that cuts in velocity starts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsph_explorer.analysis.likelihood import Sample
from dsph_explorer.analysis.membership.mixture import Gaussian, fit_mixture, radius_channel, velocity_channel
from dsph_explorer.data.catalog import FEWEST_STARS, Catalog, require_spread
from dsph_explorer.data.galaxy import velocity_peaks_kms
from dsph_explorer.units import Array, G, Indices, Mask

WINDOW_KMS = 100.0


@dataclass(frozen=True, eq=False)
class Field:
    stars: Catalog
    rows: Indices
    # Rows x (pc), y (pc) and v (km/s), for the stars in `rows`.
    points: Array
    # The velocity peak as a Gaussian on a sloping floor. Its width includes the measurement errors.
    peak_kms: float
    peak_width_kms: float
    # How much better than no peak at all that describes the velocities, in ln L.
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


@dataclass
class _SlopingFloor:
    """The foreground's ln density, linear in `place`, which runs from -1 to 1 across the peak's surroundings."""

    place: Array
    half_width_kms: float
    slope: float = 0.0

    def __call__(self, weight: Array) -> Array:
        # A few imaginary level stars steady the mean, and Cohen's inverse Langevin function turns it into a slope.
        mean = (weight * self.place).sum() / (weight.sum() + 5)
        self.slope = float(mean * (3 - mean**2) / (1 - mean**2)) or 1e-12
        size = abs(self.slope)
        return self.slope * self.place - size - np.log(-np.expm1(-2 * size) / size * self.half_width_kms)


def prepare_field(stars: Catalog, usable: Indices, window_kms: float, v_guess_kms: float | None) -> Field:
    peak_kms = velocity_peaks_kms(stars.v_kms[usable])[0] if v_guess_kms is None else v_guess_kms
    rows = usable[np.abs(stars.v_kms[usable] - peak_kms) < window_kms]
    v, radius = stars.v_kms[rows], stars.radius_pc[rows]
    require_spread(v, f"lie within {window_kms:g} km/s of {peak_kms:.0f} km/s")

    # The floor is judged near the peak only, where the Milky Way's hump is no more than a slope.
    half_width_kms = max(min(window_kms, 70.0), np.sort(np.abs(v - peak_kms))[FEWEST_STARS - 1])
    near = np.abs(v - peak_kms) <= half_width_kms
    peak = Gaussian(v[near], stars.v_err_kms[rows][near], least_sigma=0.3)
    floor = _SlopingFloor((v[near] - peak_kms) / half_width_kms, half_width_kms)
    ln_floor_alone = floor(np.ones(near.sum())).sum()
    channels = [velocity_channel(peak, floor), radius_channel(radius[near])]
    fit = fit_mixture(channels, (np.abs(v[near] - peak_kms) < 20).astype(float), tolerance=0.004, most_steps=40)
    outwards, ln_at_peak = np.argsort(radius[near]), fit.ln_interlopers_per_kms - floor.slope * floor.place
    interlopers = np.exp(np.interp(radius, radius[near][outwards], ln_at_peak[outwards]))
    width_kms = np.sqrt(peak.sigma**2 + np.average(peak.errors**2, weights=fit.probability + 1e-12))
    points = np.stack([stars.offsets_pc[0][rows], stars.offsets_pc[1][rows], v])
    return Field(stars, rows, points, peak.mean, float(width_kms), fit.ln_likelihood - ln_floor_alone, interlopers)
