"""The result that every membership method shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dsph_explorer.analysis.likelihood import Sample
from dsph_explorer.analysis.membership.caustics import Caustics
from dsph_explorer.analysis.membership.estimate import Estimate
from dsph_explorer.analysis.membership.joint.report import exported, summary_rows
from dsph_explorer.analysis.membership.joint.result import JointFit
from dsph_explorer.analysis.membership.plateau import MassScan, Plateau
from dsph_explorer.analysis.membership.tree import BinaryTree
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.identity import digest
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.tracers import Plummer
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices, Mask
from dsph_explorer.wording import mass_text

if TYPE_CHECKING:
    from dsph_explorer.analysis.membership.spec import MembershipSpec

METHODS = {
    "mixture": "Joint model",
    "caustic": "Caustics",
    "clip": "3σ clipping",
    "jackknife": "Virial jackknife",
    "den_hartog": "den Hartog & Katgert",
    "flag": "The catalogue's flag",
    "all": "Every star",
}
# The same, as they follow "412 members".
_CHOSEN_BY = {
    "mixture": "by the joint model",
    "caustic": "inside the caustics",
    "clip": "by 3σ clipping",
    "jackknife": "by the virial jackknife",
    "den_hartog": "by den Hartog & Katgert's rule",
    "flag": "by the catalogue's flag",
    "all": "(every star)",
}
# With fewer members the caustics' amplitude is uncertain by more than a third.
RELIABLE_CAUSTIC_STARS = 100


@dataclass(frozen=True, eq=False)
class CausticSteps:
    """How the caustic method got there.

    Attributes
    ----------
    rows : ndarray of int
        The catalogue rows of the tree's stars.
    tree : BinaryTree
    plateau : Plateau
    caustics : Caustics
    scan : MassScan or None
        Only where the star mass was chosen automatically.
    """

    rows: Indices
    tree: BinaryTree
    plateau: Plateau
    caustics: Caustics
    scan: MassScan | None

    @property
    def star_mass_msun(self) -> float:
        """The m that the tree was built with."""
        return self.tree.star_mass_msun

    @property
    def candidate_rows(self) -> Indices:
        """The catalogue rows of the stars that hang from the plateau's first node."""
        return self.rows[self.tree.hangs_from(self.plateau.x1)]


@dataclass(frozen=True, eq=False, repr=False)
class Membership(Summarised):
    """Who belongs to the galaxy, and its dispersion. Arrays have one entry a catalogue row.

    Attributes
    ----------
    stars : Catalog
    spec : MembershipSpec
        Every choice that was made.
    sample : Sample
        The members as the fits take them.
    steps : CausticSteps or None
        The tree, plateau and caustics of the caustic method.
    joint : JointFit or None
        The joint model's posterior, gradient, binaries, metallicity, proper motion and rival peaks.
    draft : int
        0 for a finished result; else the number of the sampler's round that it shows.
    """

    stars: Catalog
    spec: "MembershipSpec"
    sample: Sample
    steps: CausticSteps | None = None
    joint: JointFit | None = None
    draft: int = 0

    @cached_property
    def digest(self) -> str:
        """The identity of this result, in the keys of whatever is computed from it."""
        key = self.spec.key(self.stars)
        return digest(key, self.draft) if self.draft else key

    @property
    def method(self) -> str:
        """One of the keys of `METHODS`."""
        return self.spec.method

    @cached_property
    def excluded(self) -> Indices:
        """The rows that the user left out."""
        return self.stars.rows_named(self.spec.exclude)

    @cached_property
    def probability(self) -> Array:
        """Each star's chance of membership: 0 or 1, except for the joint model and published probabilities."""
        return np.bincount(self.sample.rows, self.sample.probability, len(self.stars)).astype(float)

    @cached_property
    def is_member(self) -> Mask:
        """Whether that chance is over a half."""
        return self.probability > 0.5

    @property
    def n_members(self) -> int:
        """How many stars are more likely members than not."""
        return int(self.is_member.sum())

    @property
    def description(self) -> str:
        """Names these members in a few words, for every result that uses them."""
        mass = f" at m = {mass_text(self.steps.star_mass_msun)}" if self.steps else ""
        return f"{self.n_members:,} members {_CHOSEN_BY[self.method]}{mass}"

    @cached_property
    def systemic_kms(self) -> Estimate:
        """The systemic velocity at the galaxy's centre, with its limits."""
        if self.joint:
            return self.joint.estimate("v_sys_kms")
        sample = self.sample
        precision = (sample.probability / (self.sigma_kms**2 + sample.err_kms**2)).sum()
        return Estimate.normal(self.stars.v_kms[sample.rows[0]] - sample.offset_kms[0], precision**-0.5)

    @property
    def v_sys_kms(self) -> float:
        """The systemic velocity."""
        return self.systemic_kms.value

    @property
    def v_sys_interval_kms(self) -> tuple[float, float]:
        """68% limits on `v_sys_kms`."""
        return self.systemic_kms.low, self.systemic_kms.high

    @cached_property
    def dispersion_kms(self) -> Estimate:
        """The dispersion with its limits, or its upper limit if it is unresolved."""
        if self.joint:
            return self.joint.dispersion_kms
        low, value, high = self.sample.sigma_kms
        return Estimate(low, value, high, self.sample.sigma_limit_kms, is_limit=low == 0)

    @property
    def sigma_kms(self) -> float:
        """The dispersion, corrected for errors, interlopers, and binaries or the cut. See `is_resolved`."""
        return self.dispersion_kms.value

    @property
    def sigma_interval_kms(self) -> tuple[float, float]:
        """68% limits on `sigma_kms`. The lower is 0 if the dispersion is unresolved."""
        return self.dispersion_kms.low, self.dispersion_kms.high

    @property
    def is_resolved(self) -> bool:
        """Whether the stars are against σ = 0. If not, quote `sigma_limit_kms`, and limits for what follows."""
        return not self.dispersion_kms.is_limit

    @property
    def sigma_limit_kms(self) -> float:
        """The 95% upper limit on the dispersion."""
        return self.dispersion_kms.limit

    def _from_variance(self, per_kms2: float, rel_err: float) -> Estimate:
        """σ² times a factor that has a fractional error of its own. The two errors add in the log."""
        sigma = self.dispersion_kms
        value = per_kms2 * sigma.value**2

        def moved(end: float, factor_errors: float) -> float:
            shift = np.hypot(2 * np.log(end / sigma.value), factor_errors * rel_err)
            return float(value * np.exp(np.copysign(shift, factor_errors)))

        low = 0.0 if sigma.is_limit else moved(sigma.low, -1)
        return Estimate(low, value, moved(sigma.high, 1), moved(sigma.limit, 1.645), sigma.is_limit)

    @property
    def _mass_per_kms2(self) -> float:
        return wolf_mass_msun(1.0, Plummer(self.stars.galaxy.half_light_pc).half_light_3d_pc)

    @property
    def half_light_mass_msun(self) -> Estimate:
        """The mass within the deprojected half-light radius (Wolf et al. 2010), with the size's error too."""
        galaxy = self.stars.galaxy
        return self._from_variance(self._mass_per_kms2, np.hypot(galaxy.half_light_rel_err, galaxy.distance_rel_err))

    @property
    def mass_to_light(self) -> Estimate | None:
        """That mass over half the V-band light, in solar units. None if the luminosity is unknown."""
        galaxy = self.stars.galaxy
        if galaxy.luminosity_lsun is None:
            return None
        rel_err = np.linalg.norm([galaxy.half_light_rel_err, galaxy.distance_rel_err, galaxy.luminosity_rel_err])
        return self._from_variance(2 * self._mass_per_kms2 / galaxy.luminosity_lsun, float(rel_err))

    @property
    def rms_kms(self) -> float:
        """The members' plain rms about the systemic velocity, which a velocity cut biases low."""
        return float(np.sqrt(np.mean((self.stars.v_kms[self.is_member] - self.v_sys_kms) ** 2)))

    @property
    def star_mass_msun(self) -> float | None:
        """The caustic method's m. None for other methods."""
        return self.steps.star_mass_msun if self.steps else None

    @property
    def has_plateau(self) -> bool | None:
        """Whether the tree shows a σ plateau. None for methods that build no tree."""
        return not self.steps.plateau.fault if self.steps else None

    @property
    def warnings(self) -> list[str]:
        """What a reader of these figures should know, a sentence each."""
        found = self.joint.warnings if self.joint else []
        if self.joint and not (self.draft or self.joint.posterior.converged):
            found.append("The posterior has not converged, so its limits are rough.")
        if self.steps and self.steps.plateau.fault:
            found.append(self.steps.plateau.fault)
        if self.steps and self.n_members < RELIABLE_CAUSTIC_STARS:
            found.append(f"Too few stars for firm caustics ({self.n_members}): prefer the joint model.")
        if np.isinf(self.sigma_interval_kms[1]):
            found.append("The cut is so narrow that the members set no upper limit on σ.")
        elif not self.is_resolved:
            found.append("The dispersion is unresolved: σ, and every mass from it, is a 95% upper limit.")
        return found

    def title(self) -> str:
        """Names the galaxy and the method."""
        return f"Members of {self.stars.label}: {METHODS[self.method]}"

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value with its limits and unit)."""
        rows = [
            ("members", f"{self.n_members:,} of {len(self.stars):,}"),
            ("systemic velocity", f"{self.systemic_kms:.2f} km/s"),
            ("σ, corrected", f"{self.dispersion_kms:.2f} km/s"),
        ]
        rows += summary_rows(self.joint) if self.joint else [("plain rms", f"{self.rms_kms:.2f} km/s")]
        if self.steps:
            rows.append(("star mass m", mass_text(self.steps.star_mass_msun)))
            rows += self.steps.scan.summary()[1:] if self.steps.scan else []
            rows.append(("σ plateau", f"{self.steps.plateau.sigma_kms:.2f} km/s"))
        if np.isfinite(self.sigma_limit_kms):
            rows.append(("half-light mass", self.half_light_mass_msun.scientific("M☉")))
            rows += [("M/L within it", self.mass_to_light.scientific())] if self.mass_to_light else []
        return rows + [("warning", warning) for warning in self.warnings]

    def to_dict(self) -> dict[str, object]:
        """The figures, for export. Where σ is unresolved, `sigma_kms` is None and only limits are given."""
        names = (
            "method description n_members v_sys_kms v_sys_interval_kms sigma_kms sigma_interval_kms is_resolved "
            "sigma_limit_kms rms_kms star_mass_msun has_plateau warnings"
        )
        found = self.stars.to_dict() | {name: getattr(self, name) for name in names.split()}
        found |= {} if self.is_resolved else {"sigma_kms": None}
        found["half_light_mass_msun"] = self.half_light_mass_msun.to_dict()
        found["mass_to_light"] = self.mass_to_light and self.mass_to_light.to_dict()
        return found | (exported(self.joint) if self.joint else {})
