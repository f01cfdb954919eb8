"""All that the joint model settles before its priors matter: the peak, the foreground and the gradient."""

from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.analysis.membership.joint.binaries import Velocities, velocities_of
from dsph_explorer.analysis.membership.joint.channels import Channel, ProperMotions, channels_of, robust_spread
from dsph_explorer.analysis.membership.joint.foreground import COLDEST_KMS
from dsph_explorer.analysis.membership.joint.gradient import Gradient, fit_gradient
from dsph_explorer.analysis.membership.joint.maximum import JointStars, SimpleFit
from dsph_explorer.analysis.membership.joint.peaks import (
    LEAST_LN_BAYES,
    Peak,
    catalogued_velocity_kms,
    choose_peak,
    weigh_peaks,
)
from dsph_explorer.caching import cached
from dsph_explorer.data import sky
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.units import Array

# Half of a list of members lies within this share of the radius that holds 95%. An evenly filled field has 0.73.
FEWEST_LISTED, MOST_LISTED_RADIUS_RATIO, HOTTEST_LIST_KMS = 30, 0.55, 30.0


@dataclass(frozen=True, eq=False)
class Groundwork:
    """What the posterior starts from and holds fixed.

    Attributes
    ----------
    stars : Catalog
    velocities : Velocities
    channels : dict
    peaks : tuple of Peak
        The strongest first.
    fit : SimpleFit
        Of the chosen peak, with the gradient that is removed.
    gradient : Gradient
    """

    stars: Catalog
    velocities: Velocities
    channels: dict[str, Channel]
    peaks: tuple[Peak, ...]
    fit: SimpleFit
    gradient: Gradient

    @property
    def peak(self) -> Peak:
        """The one that is taken for the galaxy."""
        return next(peak for peak in self.peaks if peak.is_chosen)

    @property
    def ln_bayes(self) -> float:
        """For a galaxy at that peak against none, knowing the catalogued velocity if it is there."""
        return self.peak.ln_bayes_at(catalogued_velocity_kms(self.stars.galaxy))

    @property
    def is_proven(self) -> bool:
        """Whether these stars show the galaxy by themselves."""
        return self.ln_bayes >= LEAST_LN_BAYES


def place_of(stars: Catalog) -> Array:
    """Every star's offset east and north, in half-light radii along the major axis, of shape (2, stars)."""
    return np.array(stars.offsets_pc) / (stars.galaxy.half_light_arcmin * stars.galaxy.pc_per_arcmin)


def ln_light_of(stars: Catalog) -> Array:
    """ln S at every star, for an elliptical Plummer profile that is 1 at the centre."""
    east, north = place_of(stars)
    major, minor = sky.to_major_axis(east, north, stars.galaxy.position_angle_deg)
    return -2 * np.log1p(major**2 + (minor / (1 - stars.galaxy.ellipticity)) ** 2)


def _sigma_of_list_kms(v_kms: Array, radius: Array) -> float:
    """The dispersion of a catalogue that is plainly a list of members, and otherwise 0.

    A galaxy as hot as the disc is told from it by the foreground around it. Where there is none, it shows by crowding
    towards its centre, and by lacking the fast halo stars that every Milky Way field has.
    """
    spread_kms, (half, most) = robust_spread(v_kms), np.quantile(radius, [0.5, 0.95])
    has_no_halo = np.mean(np.abs(v_kms - np.median(v_kms)) > 4 * spread_kms) < 0.01
    is_list = len(v_kms) >= FEWEST_LISTED and half < MOST_LISTED_RADIUS_RATIO * most and has_no_halo
    return spread_kms if is_list and spread_kms < HOTTEST_LIST_KMS else 0.0


@cached(16)
def lay_groundwork(stars: Catalog, excluded: tuple[int, ...], v_guess_kms: float | None) -> Groundwork:
    """Find the galaxy among the stars that are not `excluded`. It is kept, so that a prior can follow a slider.

    Raises
    ------
    NoGalaxy
        If no peak stands out.
    """
    galaxy, velocities = stars.galaxy, velocities_of(stars)
    rows = np.delete(np.arange(len(stars)), list(excluded))
    v_kms, place, errors = velocities.v_kms[rows], place_of(stars)[:, rows], velocities.errors[rows]
    # A star that is seen to vary has a less certain mean than its errors say: that of its likeliest Gaussian.
    likeliest_kms2 = errors.variance_kms2[errors.weight.argmax(axis=0), np.arange(len(rows))]
    err_kms = np.maximum(stars.v_err_kms[rows], np.sqrt(likeliest_kms2))
    # The foreground must be hotter than the galaxy, and the Magellanic Clouds are hotter than the thin disc.
    coldest_kms = max(COLDEST_KMS, 1.5 * (galaxy.sigma_kms or 0), 2 * _sigma_of_list_kms(v_kms, np.hypot(*place)))
    used = JointStars(rows, v_kms, err_kms, ln_light_of(stars)[rows], place, coldest_kms)
    channels, catalogued_kms = channels_of(stars, rows), catalogued_velocity_kms(galaxy)
    peaks = weigh_peaks(used, channels, catalogued_kms if v_guess_kms is None else v_guess_kms)
    chosen = choose_peak(peaks, stars, v_guess_kms)
    assert chosen.fit is not None
    pm_masyr = None
    if galaxy.pm_ra_masyr is not None and galaxy.pm_dec_masyr is not None:
        pm_masyr = np.array([galaxy.pm_ra_masyr, galaxy.pm_dec_masyr])
    elif isinstance(motions := channels.get("proper motion"), ProperMotions):
        pm_masyr = motions.systemic_masyr(chosen.fit.probability)[0]
    gradient, fit = fit_gradient(chosen.fit, galaxy, pm_masyr)
    shown = tuple(replace(peak, is_chosen=peak is chosen, fit=None) for peak in peaks)
    return Groundwork(stars, velocities, channels, shown, fit, gradient)
