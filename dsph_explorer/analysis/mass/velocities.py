"""The members' velocities as the star-by-star likelihood takes them: along the line of sight, and across the sky."""

from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.analysis.likelihood import Sample
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data import sky
from dsph_explorer.units import KMS_PER_MASYR_KPC, Array

# With fewer members the tails hold too few stars for a flag's trimming of them to matter.
FEWEST_FOR_FLAG_CUT = 100
# Proper motions count where their error is under the dispersion. Larger errors would have to be known to a few per
# cent, and Gaia's are not. A handful of such stars would only fix their own mean.
FEWEST_PROPER_MOTIONS = 10
# No member moves this many dispersions from the mean, even on the most radial orbits.
MOST_SIGMAS = 7


@dataclass(frozen=True, eq=False)
class Velocities:
    """One component of the stars' velocities.

    Attributes
    ----------
    offset_kms, share, variance_kms2 : ndarray, shape (Gaussians, stars)
        Each star's error is a sum of Gaussians: its velocity from the mean by each, and each one's weight and variance.
    interlopers_per_kms : ndarray, shape (stars,)
        The density of interlopers at its velocity, per member.
    cut_kms : ndarray, shape (stars,)
        The cut in |velocity| that it had to pass; infinite for none.
    weight : ndarray, shape (stars,)
        The factor on its ln L.
    mean_share : ndarray, shape (stars,)
        Its share in fixing the mean; zeros where draws of the mean carry that uncertainty instead.
    """

    offset_kms: Array
    share: Array
    variance_kms2: Array
    interlopers_per_kms: Array
    cut_kms: Array
    weight: Array
    mean_share: Array

    @classmethod
    def of(cls, sample: Sample, is_mean_fitted: bool = True) -> "Velocities":
        """A sample's line-of-sight velocities. `is_mean_fitted` is false for one of several draws."""
        errors = sample.errors
        return cls(
            sample.offset_kms - errors.shift_kms,
            errors.weight,
            errors.variance_kms2,
            sample.interlopers_per_kms,
            sample.cut_kms,
            sample.weight,
            is_mean_fitted * sample.probability / sample.probability.sum(),
        )

    def in_units_of(self, unit_kms: Array) -> "Velocities":
        """The same velocities, each star's divided by its own `unit_kms`."""
        return replace(
            self,
            offset_kms=self.offset_kms / unit_kms,
            variance_kms2=self.variance_kms2 / unit_kms**2,
            interlopers_per_kms=self.interlopers_per_kms * unit_kms,
            cut_kms=self.cut_kms / unit_kms,
        )


def _implied_interlopers(offset_kms: Array, variance_kms2: Array, probability: Array) -> Array:
    """The density of interlopers b that gives each probability by Bayes' rule, p = N / (N + b), for a Gaussian N."""
    gaussian = np.exp(-0.5 * offset_kms**2 / variance_kms2) / np.sqrt(2 * np.pi * variance_kms2)
    return gaussian * (1 - probability) / np.maximum(probability, 1e-12)


def _from_flags(sample: Sample, sigma_kms: float) -> Velocities:
    """Flags were set with a Gaussian in mind, and as weights they would force its wings on every model.

    A graded flag is turned back into the foreground that it implies. And any flag may hide a cut, so the others are
    taken as cut at the outermost star: given that one, they are, whether or not there was a cut.
    """
    interlopers = _implied_interlopers(sample.offset_kms, sigma_kms**2 + sample.err_kms**2, sample.probability)
    speed_kms = np.abs(sample.offset_kms)
    velocities = replace(Velocities.of(sample), interlopers_per_kms=interlopers, weight=np.ones(len(speed_kms)))
    if sample.probability.sum() < FEWEST_FOR_FLAG_CUT:
        return velocities
    return replace(
        velocities, cut_kms=np.full(len(speed_kms), speed_kms.max()), weight=1.0 * (speed_kms < speed_kms.max())
    )


def line_of_sight(members: Membership, draws: int) -> list[Velocities]:
    """The members' line-of-sight velocities.

    Parameters
    ----------
    members : Membership
    draws : int
        How many draws of the systemic velocity, foreground and binary fraction to take, if it has a posterior of them.

    Returns
    -------
    list of Velocities
        Each has the stars of `members.sample`.
    """
    if members.method == "flag":
        return [_from_flags(members.sample, members.sigma_kms)]
    samples = members.sample.draws(draws)
    return [Velocities.of(sample, is_mean_fitted=len(samples) == 1) for sample in samples]


def _east_and_north(ra_deg: Array, dec_deg: Array) -> Array:
    """Unit vectors on the sky, of shape (2, stars, 3)."""
    return np.array([sky.unit_vectors(ra_deg + 90, 0 * dec_deg), sky.unit_vectors(ra_deg, dec_deg + 90)])


def across_the_sky(members: Membership) -> tuple[Array, list[Velocities]]:
    """The proper motions that are good enough to say something of the dispersion, in km/s.

    Returns
    -------
    radius_pc : ndarray, shape (stars,)
        Empty if there are too few.
    components : list of Velocities
        Away from the centre and around it, or nothing.
    """
    stars, sample, galaxy = members.stars, members.sample, members.stars.galaxy
    columns = stars.pm_ra_masyr, stars.pm_dec_masyr, stars.pm_ra_err_masyr, stars.pm_dec_err_masyr
    if any(column is None for column in columns):
        return np.empty(0), []
    measured = np.array(columns)[:, sample.rows] * KMS_PER_MASYR_KPC * galaxy.distance_kpc
    is_good = (measured[2:] > 0) & (measured[2:] < members.sigma_kms) & np.isfinite(measured[:2])
    is_used = is_good.all(axis=0) & (sample.probability > 0.01)
    if sample.probability[is_used].sum() < FEWEST_PROPER_MOTIONS:
        return np.empty(0), []
    rows, probability = sample.rows[is_used], sample.probability[is_used]
    motion_kms, variance = measured[:2, is_used], measured[2:, is_used] ** 2
    axes = _east_and_north(stars.ra_deg[rows], stars.dec_deg[rows])
    # Each star sees the galaxy's one space velocity along its own axes, which is perspective in full.
    centre = sky.unit_vectors(galaxy.ra_deg, galaxy.dec_deg)
    inwards = axes @ centre
    motion_kms = motion_kms - members.v_sys_kms * inwards
    design = axes @ _east_and_north(np.array([galaxy.ra_deg]), np.array([galaxy.dec_deg]))[:, 0].T
    total_variance, offset_kms = members.sigma_kms**2 + variance, motion_kms - np.median(motion_kms, axis=1)[:, None]
    # A member by its line-of-sight velocity alone may be an interloper that moves far too fast.
    is_bound = (offset_kms**2 / total_variance).sum(axis=0) < MOST_SIGMAS**2
    root_weight = np.sqrt(is_bound * probability / total_variance)
    systemic = np.linalg.lstsq((design * root_weight[..., None]).reshape(-1, 2), (motion_kms * root_weight).ravel())[0]
    offset_kms = motion_kms - design @ systemic
    outwards = -inwards / np.maximum(np.hypot(*inwards), 1e-300)
    outwards[0, np.hypot(*inwards) == 0] = 1
    components = []
    for direction in (outwards, outwards[::-1] * [[-1], [1]]):
        along, error_squared = (offset_kms * direction).sum(axis=0), (variance * direction**2).sum(axis=0)
        interlopers = _implied_interlopers(along, members.sigma_kms**2 + error_squared, probability)
        share, no_cut = np.ones((1, len(rows))), np.full(len(rows), np.inf)
        mean_share = is_bound * probability / (is_bound * probability).sum()
        components.append(
            Velocities(along[None], share, error_squared[None], interlopers, no_cut, 1.0 * is_bound, mean_share)
        )
    return sample.radius_pc[is_used], components
