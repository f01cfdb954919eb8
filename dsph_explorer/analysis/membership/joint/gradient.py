"""The velocity gradient across the galaxy, and how much of it is only perspective."""

from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.analysis.membership.estimate import RESOLVING_DROP, Estimate
from dsph_explorer.analysis.membership.joint.maximum import SimpleFit
from dsph_explorer.analysis.membership.joint.priors import GRADIENT_SCATTER_KMS
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.units import KMS_PER_MASYR_KPC, Array

# About one dwarf in 30 shows a gradient, so one is found if its evidence outweighs those odds, among so many members.
LEAST_LN_BAYES, FEWEST_MEMBERS = 3.5, 10


@dataclass(frozen=True, eq=False)
class Gradient:
    """A linear change of the mean velocity across the sky. Pairs are east and north, in km/s per degree.

    Attributes
    ----------
    total_kms_deg : ndarray, shape (2,)
        As measured.
    covariance : ndarray, shape (2, 2)
    perspective_kms_deg : ndarray or None
        What the galaxy's motion across the sky gives with no rotation at all. None if that motion is unknown.
    ln_bayes : float
        For a free gradient against none.
    ln_bayes_intrinsic : float
        For a free gradient against perspective alone.
    removed : {"none", "perspective", "fitted"}
        What is taken out of the velocities before σ is measured.
    """

    total_kms_deg: Array
    covariance: Array
    perspective_kms_deg: Array | None
    ln_bayes: float
    ln_bayes_intrinsic: float
    removed: str

    @property
    def is_found(self) -> bool:
        """Whether the stars show a gradient, of whatever cause."""
        return self.removed != "none" and self.ln_bayes >= LEAST_LN_BAYES

    @property
    def is_intrinsic(self) -> bool:
        """Whether they show one that perspective does not explain: rotation, or a tide."""
        return self.removed == "fitted" and self.perspective_kms_deg is not None

    def _size(self, vector: Array, is_found: bool) -> Estimate:
        size = float(np.hypot(*vector))
        direction = vector / size if size else np.array([1.0, 0.0])
        estimate = Estimate.normal(size, float(direction @ self.covariance @ direction) ** 0.5)
        if is_found:
            return estimate
        # The steepest that is allowed may lie along the direction that the stars constrain least.
        limit = max(estimate.limit, 2 * np.sqrt(np.linalg.eigvalsh(self.covariance)[-1]))
        return replace(estimate, low=0.0, limit=float(limit), is_limit=True)

    @property
    def size_kms_deg(self) -> Estimate:
        """The steepness, or its upper limit if none is found."""
        return self._size(self.total_kms_deg, self.is_found)

    @property
    def intrinsic_kms_deg(self) -> Estimate | None:
        """The steepness of what is left after perspective, or its limit. None if the proper motion is unknown."""
        if self.perspective_kms_deg is None:
            return None
        return self._size(self.total_kms_deg - self.perspective_kms_deg, self.is_intrinsic)

    @property
    def position_angle_deg(self) -> Estimate:
        """The direction in which the velocity rises, from north through east."""
        east, north = self.total_kms_deg
        across = np.array([north, -east]) / max(east**2 + north**2, 1e-30)
        error = min(np.sqrt(across @ self.covariance @ across), np.pi)
        return Estimate.normal(np.degrees(np.arctan2(east, north)) % 360, np.degrees(error))


def fit_gradient(fit: SimpleFit, galaxy: Galaxy, pm_masyr: Array | None) -> tuple[Gradient, SimpleFit]:
    """Weigh a free gradient against none, and against perspective alone.

    Parameters
    ----------
    fit : SimpleFit
        With no gradient.
    galaxy : Galaxy
    pm_masyr : ndarray or None
        The galaxy's proper motion in RA and Dec.

    Returns
    -------
    Gradient
    SimpleFit
        The fit with the gradient that is to be removed.
    """
    half_light_deg = galaxy.half_light_arcmin / 60
    free = fit.with_gradient(np.zeros(2)).settled()
    gradient, covariance = free.mean_kms[1:], free.mean_covariance[1:, 1:]
    ln_occam = np.log(np.linalg.det(covariance / GRADIENT_SCATTER_KMS**2)) / 2
    ln_free = free.ln_likelihood + ln_occam - (gradient**2).sum() / (2 * GRADIENT_SCATTER_KMS**2)
    # A step with no gradient, so that the free fit gains nothing from merely having settled further.
    level = replace(free, mean_kms=fit.mean_kms, sigma_kms=fit.sigma_kms)
    ln_none = ln_expected = max(fit.ln_likelihood, level.ln_likelihood)
    removed, best, perspective = "none", fit, None
    if pm_masyr is not None:
        # An offset θ along the motion turns θ of the transverse velocity into the line of sight.
        perspective = np.radians(KMS_PER_MASYR_KPC * galaxy.distance_kpc * pm_masyr)
        expected = perspective * half_light_deg
        shift = np.average((gradient - expected) @ fit.stars.place, weights=free.probability)
        tilted = replace(free, mean_kms=np.append(free.mean_kms[0] + shift, expected))
        tilted = max(tilted, replace(tilted, sigma_kms=fit.sigma_kms), key=lambda each: each.ln_likelihood)
        ln_expected = tilted.ln_likelihood
        # Some catalogues are already corrected for perspective, so it is removed only where the stars show it, at 2σ.
        if ln_expected > ln_none + RESOLVING_DROP:
            removed, best = "perspective", tilted
    if ln_free - max(ln_none, ln_expected) >= LEAST_LN_BAYES and free.probability.sum() >= FEWEST_MEMBERS:
        removed, best = "fitted", free
    per_degree = gradient / half_light_deg, covariance / half_light_deg**2
    return Gradient(*per_degree, perspective, float(ln_free - ln_none), float(ln_free - ln_expected), removed), best
