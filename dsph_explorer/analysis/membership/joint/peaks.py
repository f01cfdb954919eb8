"""Every velocity peak weighed as a galaxy against no galaxy, and the choice among them."""

from dataclasses import dataclass, field, replace

import numpy as np

from dsph_explorer.analysis.membership.joint.channels import Channel
from dsph_explorer.analysis.membership.joint.density import Gaussians, MemberDensity
from dsph_explorer.analysis.membership.joint.foreground import Foreground
from dsph_explorer.analysis.membership.joint.maximum import MOST_SIGMA_KMS, JointStars, SimpleFit
from dsph_explorer.analysis.membership.joint.priors import CENTRAL_ODDS_RANGE, FALLOFF_SCATTER, JointPriors
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.errors import InputError
from dsph_explorer.gaussian import ln_normal

# A galaxy is sought over this range of velocity; or, where it is expected, within ± this of that velocity.
BLIND_RANGE_KMS, EXPECTED_WITHIN_KMS = 600.0, 15.0
# Most catalogued velocities are good to this, and the rest lie anywhere in that window.
CATALOGUE_ERR_KMS, GOOD_SHARE = 3.0, 0.75
# Spectra that were taken of a confirmed dwarf very probably hold some of its stars: ln of those prior odds.
LN_CONFIRMED_ODDS, FEWEST_FAINT_MEMBERS = 2.5, 5
# "Moderate" on the scale of Trotta (2008). A galaxy must reach it, and have this many members.
LEAST_LN_BAYES, FEWEST_MEMBERS = 2.5, 3
# Peaks weaker than this are not even listed.
WEAKEST_LN_BAYES = -7.0
# A peak nearly as broad as the disc may be only a flaw in the foreground's shape, and needs overwhelming evidence.
HOT_SHARE, LEAST_HOT_LN_BAYES = 0.7, 10.0
# The scan tries these σ and central odds at each velocity, on at most so many stars.
SCAN_SIGMAS_KMS, SCAN_ODDS, SCAN_STEP_KMS, SCAN_STARS = (1.5, 4.0, 10.0, 22.0), (0.5, 4.0, 50.0), 3.0, 1500
# A peak whose scan gains less in ln L cannot repay its Occam factor.
LEAST_SCAN_GAIN, MOST_PEAKS = 3.5, 4


class NoGalaxy(InputError):
    """No velocity peak stands out of the foreground."""


@dataclass(frozen=True)
class Peak:
    """A velocity peak, as a simple fit describes it.

    Attributes
    ----------
    v_kms, sigma_kms : float
        Give `v_kms` as ``v_guess_kms`` to choose this peak.
    n_members : int
    ln_bayes : float
        For a galaxy here against none, if it could have had any velocity within 600 km/s.
    is_chosen : bool
    """

    v_kms: float
    sigma_kms: float
    n_members: int
    ln_bayes: float
    is_chosen: bool = False
    fit: SimpleFit | None = field(default=None, repr=False, compare=False)

    def is_near(self, v_kms: float | None) -> bool:
        """Whether a galaxy that was expected at this velocity could be this peak."""
        return v_kms is not None and abs(self.v_kms - v_kms) <= max(EXPECTED_WITHIN_KMS, 2 * self.sigma_kms)

    def ln_bayes_at(self, v_kms: float | None) -> float:
        """ln B if the galaxy was expected at this velocity, so that no chance peak elsewhere has to be allowed for."""
        if v_kms is None or not self.is_near(v_kms):
            return self.ln_bayes
        variance = CATALOGUE_ERR_KMS**2 + (self.sigma_kms**2 + 1) / self.n_members
        good = np.exp(ln_normal(np.array(self.v_kms), v_kms, variance))
        density = GOOD_SHARE * good + (1 - GOOD_SHARE) / (2 * EXPECTED_WITHIN_KMS)
        return self.ln_bayes + float(np.log(BLIND_RANGE_KMS * density))

    def __str__(self) -> str:
        return f"{self.v_kms:.0f} km/s ({self.n_members:,} stars, ln B = {self.ln_bayes:.1f})"


def _starts(stars: JointStars, null: Foreground, expected_kms: float | None) -> list[tuple[float, float, float]]:
    """The (v, σ, A) of each clear peak of the likelihood on a coarse grid, and of the best near `expected_kms`."""
    some = np.argsort(stars.v_kms, kind="stable")[:: -(-len(stars.rows) // SCAN_STARS)]
    v_kms, err_kms = stars.v_kms[some], stars.err_kms[some]
    tried_kms = v_kms[0] + SCAN_STEP_KMS * np.unique(np.rint((v_kms - v_kms[0]) / SCAN_STEP_KMS))
    v, sigma, odds = (axis.ravel() for axis in np.meshgrid(tried_kms, SCAN_SIGMAS_KMS, SCAN_ODDS))
    density = MemberDensity.plain(v_kms, err_kms, 1 / null.density_per_kms(v_kms, err_kms), stars.ln_light[some])
    gain = density.ln_likelihood(v[:, None], Gaussians.single(sigma), odds)
    chosen = []
    if expected_kms is not None and (near := np.abs(v - expected_kms) <= EXPECTED_WITHIN_KMS).any():
        chosen.append(int(np.argmax(np.where(near, gain, -np.inf))))
    for _ in range(MOST_PEAKS):
        for taken in chosen:
            gain[np.abs(v - v[taken]) < 2 * np.hypot(sigma[taken], sigma) + SCAN_STEP_KMS] = -np.inf
        if gain.max() < LEAST_SCAN_GAIN:
            break
        chosen.append(int(np.argmax(gain)))
    return [(float(v[i]), float(sigma[i]), float(odds[i])) for i in chosen]


def _ln_occam(fit: SimpleFit) -> float:
    """ln of the share of the default priors that a fit leaves, by Laplace's method."""
    root = np.sqrt(2 * np.pi)
    velocity = root * np.sqrt(fit.mean_covariance[0, 0]) / BLIND_RANGE_KMS
    ends = fit.sigma_kms * np.exp(np.array([-0.5, 0.5]) * root * fit.ln_sigma_err)
    sigma = np.ptp(JointPriors().sigma.to_unit(ends))
    odds = root * np.sqrt(np.linalg.det(fit.odds_covariance)) / FALLOFF_SCATTER / np.ptp(np.log(CENTRAL_ODDS_RANGE))
    falloff = -0.5 * ((fit.falloff - 1) / FALLOFF_SCATTER) ** 2
    return float(np.log(velocity * sigma * odds) + falloff + fit.foreground.ln_occam)


def weigh_peaks(stars: JointStars, channels: dict[str, Channel], expected_kms: float | None) -> list[Peak]:
    """The peaks that the velocities favour at all, the strongest first.

    Parameters
    ----------
    stars : JointStars
    channels : dict
        From `channels_of`.
    expected_kms : float or None
        A velocity near which a peak is tried, however weak.
    """
    v_kms, everyone = stars.v_kms, np.ones(len(stars.rows))

    def ln_evidence_alone(foreground: Foreground) -> float:
        return float(np.log(foreground.density_per_kms(v_kms, stars.err_kms)).sum() + foreground.ln_occam)

    null = Foreground.first_guess(v_kms, everyone, stars.coldest_kms).refitted(v_kms, everyone, 25)
    ln_null = ln_evidence_alone(null)
    ln_null_others = sum(channel(0 * everyone).foreground.sum() for channel in channels.values())
    peaks: list[Peak] = []
    for v, sigma, odds in _starts(stars, null, expected_kms):
        fit = SimpleFit(stars, np.array([v]), sigma, np.log(odds), 1.0, null, {})
        if fit.probability.sum() > 0.2 * len(v_kms):
            # So large a galaxy has shaped the null's foreground, which must start afresh without it.
            rest = (np.abs(v_kms - v) > 3 * np.hypot(sigma, stars.err_kms)).astype(float)
            fit = replace(
                fit, foreground=Foreground.first_guess(v_kms, rest, stars.coldest_kms).refitted(v_kms, rest, 8)
            )
        fit = fit.settled()
        if any(peak.is_near(fit.mean_kms[0]) and abs(peak.v_kms - fit.mean_kms[0]) < peak.sigma_kms for peak in peaks):
            continue
        ln_bayes = fit.ln_likelihood + _ln_occam(fit) - ln_null
        if ln_bayes < 4 * LEAST_LN_BAYES + len(v_kms) / 100:
            # The null must not lose merely because the galaxy's foreground has had more steps.
            ln_bayes -= max(ln_evidence_alone(fit.foreground.refitted(v_kms, everyone, 6)) - ln_null, 0)
        # Metal-poor halo stars share a colour and a motion too, so the velocities must show a peak by themselves.
        if ln_bayes < WEAKEST_LN_BAYES:
            continue
        is_hot = fit.sigma_kms > HOT_SHARE * stars.coldest_kms
        if fit.sigma_kms >= MOST_SIGMA_KMS or (is_hot and ln_bayes < LEAST_HOT_LN_BAYES):
            continue
        if channels:
            alone, fit = fit, fit.settled(channels, most_steps=6)
            ln_bayes += fit.ln_likelihood + _ln_occam(fit) - ln_null_others - alone.ln_likelihood - _ln_occam(alone)
        n_members = int((fit.probability > 0.5).sum())
        if n_members >= FEWEST_MEMBERS:
            peaks.append(Peak(float(fit.mean_kms[0]), fit.sigma_kms, n_members, float(ln_bayes), fit=fit))
    return sorted(peaks, key=lambda peak: -peak.ln_bayes)


def catalogued_velocity_kms(galaxy: Galaxy) -> float | None:
    """The galaxy's systemic velocity, if somebody gave it."""
    return None if "v_sys_kms" in galaxy.estimated else galaxy.v_sys_kms


def choose_peak(peaks: list[Peak], stars: Catalog, v_guess_kms: float | None) -> Peak:
    """The user's peak; else the one at the catalogued velocity, if it is a galaxy; else the strongest.

    Raises
    ------
    NoGalaxy
        If there is none.
    """
    strong = [peak for peak in peaks if peak.ln_bayes >= LEAST_LN_BAYES]
    if v_guess_kms is not None:
        if near := [peak for peak in peaks if peak.is_near(v_guess_kms)]:
            return min(near, key=lambda peak: abs(peak.v_kms - v_guess_kms))
        listed = f" There is one at {' and '.join(map(str, strong))}." if strong else ""
        raise NoGalaxy(f"No galaxy near {v_guess_kms:g} km/s in the field of {stars.label}.{listed}")
    catalogued_kms = catalogued_velocity_kms(stars.galaxy)
    expected = [peak for peak in peaks if peak.is_near(catalogued_kms)]
    clear = [peak for peak in expected if peak.ln_bayes_at(catalogued_kms) >= LEAST_LN_BAYES]
    # Failing those, a confirmed dwarf's peak is taken as unproven if it is more likely the dwarf than not.
    faint = [
        peak
        for peak in (expected if stars.galaxy.published else [])
        if peak.n_members >= FEWEST_FAINT_MEMBERS and peak.ln_bayes_at(catalogued_kms) + LN_CONFIRMED_ODDS >= 0
    ]
    if found := clear or strong or faint:
        return found[0]
    weak = f" The best is weak: {peaks[0]}. Give it as the velocity guess to look anyway." if peaks else ""
    raise NoGalaxy(
        f"No galaxy in the field of {stars.label}: no cold velocity peak stands out of the foreground.{weak} If the "
        "stars are all known to be members, use the method 'all'."
    )
