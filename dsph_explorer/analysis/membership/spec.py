"""Every choice that decides who is a member, as one value."""

from dataclasses import dataclass, fields

import numpy as np

from dsph_explorer.analysis.membership import rivals
from dsph_explorer.analysis.membership.caustics import FEWEST_STARS, locate_caustics
from dsph_explorer.analysis.membership.field import WINDOW_KMS, Field, prepare_field
from dsph_explorer.analysis.membership.joint.groundwork import Groundwork, lay_groundwork
from dsph_explorer.analysis.membership.joint.model import JointModel
from dsph_explorer.analysis.membership.joint.peaks import NoGalaxy
from dsph_explorer.analysis.membership.joint.priors import JointPriors
from dsph_explorer.analysis.membership.joint.result import JointFit
from dsph_explorer.analysis.membership.plateau import PLATEAU_RULES, MassScan, find_plateau, scan_field
from dsph_explorer.analysis.membership.result import METHODS, CausticSteps, Membership
from dsph_explorer.analysis.membership.tree import build_tree
from dsph_explorer.caching import cached
from dsph_explorer.data.catalog import MAX_SPEED_KMS, Catalog, require_spread
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.identity import Spec
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import Indices

STAR_MASS_LIMITS_MSUN = (1.0, 1e12)
CUTS = {"clip": rivals.sigma_clip, "jackknife": rivals.jackknife, "den_hartog": rivals.den_hartog_katgert}
# The methods that read each option. For the others it is put back to its default, so that it cannot change their key.
_READ_BY = {
    "star_mass_msun": {"caustic"},
    "plateau_rule": {"caustic"},
    "window_kms": {"caustic", *CUTS},
    "v_guess_kms": {"mixture", "caustic", *CUTS},
    "priors": {"mixture"},
    "seed": {"mixture"},
}


class NoCaustics(InputError):
    """The stars are too few for the caustic method, or show no σ plateau at any star mass."""


@dataclass(frozen=True)
class MembershipSpec(Spec[Catalog, Membership]):
    """How members are found. `find_members` describes the fields, and ``spec.run(stars)`` gives its result."""

    method: str = "mixture"
    star_mass_msun: float | None = None
    plateau_rule: str = "tolerance"
    exclude: tuple[str, ...] = ()
    window_kms: float = WINDOW_KMS
    v_guess_kms: float | None = None
    priors: JointPriors = JointPriors()
    seed: int = 0

    def __post_init__(self) -> None:
        choose("membership method", self.method, METHODS)
        choose("plateau rule", self.plateau_rule, PLATEAU_RULES)
        require_between("window_kms", self.window_kms, 1)
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise InputError(f"seed must be a whole number from 0 up, not {self.seed!r}.")
        if not isinstance(self.priors, JointPriors):
            raise InputError("priors must be a JointPriors, such as JointPriors(binary_fraction=(0.3, 0.8)).")
        for field in fields(self):
            if self.method not in _READ_BY.get(field.name, METHODS):
                object.__setattr__(self, field.name, field.default)
        if self.star_mass_msun is not None:
            require_between("star_mass_msun", self.star_mass_msun, *STAR_MASS_LIMITS_MSUN)
        if self.v_guess_kms is not None:
            require_between("v_guess_kms", self.v_guess_kms, -MAX_SPEED_KMS, MAX_SPEED_KMS)
        names = [self.exclude] if isinstance(self.exclude, str) else self.exclude
        object.__setattr__(self, "exclude", tuple(sorted({str(name) for name in names})))

    def run(self, data: Catalog, on_progress: OnProgress = ignore_progress) -> Membership:
        """Find the members of a catalogue. The joint model reports a draft after each round of its sampler."""
        usable = _usable(data, self.exclude)
        if self.method == "mixture":
            return self._by_joint_model(data, on_progress)
        if self.method == "caustic":
            return self._by_caustics(data, prepare_field(data, usable, self.window_kms, self.v_guess_kms))
        if self.method in CUTS:
            sample = CUTS[self.method](prepare_field(data, usable, self.window_kms, self.v_guess_kms))
        elif self.method == "all":
            sample = rivals.weighted(data, usable, np.ones(len(usable)))
        elif data.p_member is None:
            raise InputError("This catalogue has no membership column. Choose another method.")
        else:
            sample = rivals.weighted(data, usable, data.p_member[usable])
        if not (sample.probability > 0.5).any():
            raise InputError(f"{METHODS[self.method]} found no members in {data.label}. Try another method.")
        return Membership(data, self, sample)

    def scan(self, stars: Catalog) -> MassScan:
        """The σ plateau against the star mass, for the stars that this spec uses."""
        return _scan(stars, self.exclude, self.window_kms, self.v_guess_kms)

    def peak_kms(self, stars: Catalog) -> float:
        """The velocity peak that the joint model takes for the galaxy, without sampling its posterior."""
        _usable(stars, self.exclude)
        return float(self._groundwork(stars).fit.mean_kms[0])

    def _groundwork(self, stars: Catalog) -> Groundwork:
        return lay_groundwork(stars, tuple(stars.rows_named(self.exclude).tolist()), self.v_guess_kms)

    def _by_joint_model(self, stars: Catalog, on_progress: OnProgress) -> Membership:
        model = JointModel(self._groundwork(stars), self.priors)
        for number, posterior in enumerate(model.posteriors(self.seed), start=1):
            fit = JointFit(model, posterior, self.priors, self.seed)
            if not posterior.converged:
                is_heard = on_progress is not ignore_progress  # a draft's probabilities cost a tenth of a round
                draft = Membership(stars, self, fit.sample, joint=fit, draft=number) if is_heard else None
                on_progress(Progress("Sampling the joint model", partial=draft))
        if not (fit.probability > 0.5).any():
            raise NoGalaxy(f"With these priors no star is likely to be a member of {stars.label}. Widen them.")
        return Membership(stars, self, fit.sample, joint=fit)

    def _by_caustics(self, stars: Catalog, field: Field) -> Membership:
        if len(field.rows) < FEWEST_STARS:
            raise NoCaustics(f"Too few stars for the caustic method ({len(field.rows)}): use the joint model.")
        scan, star_mass_msun = None, self.star_mass_msun
        if star_mass_msun is None:
            scan = self.scan(stars)
            if scan.range_msun is None:
                raise NoCaustics(
                    f"There is no σ plateau at any star mass: the {len(field.rows)} stars near the velocity peak are "
                    "too few, or hold no bound system. Use the joint model, or give a star mass to look anyway."
                )
            star_mass_msun = scan.middle_msun
        tree = build_tree(field.points, float(star_mass_msun))
        plateau = find_plateau(tree, field, self.plateau_rule)
        sigma_kms = max(float(plateau.branch_sigma_kms[plateau.x1]), 1e-3)
        caustics, is_member = locate_caustics(field.points, tree.hangs_from(plateau.x1), sigma_kms)
        cut_kms = caustics.amplitude_at(caustics.distance_pc(*field.points[:2]))
        # Only where an absurd mass collapsed the caustics can a member lie outside them.
        cut_kms = np.maximum(cut_kms, np.abs(field.points[2] - caustics.v_centre_kms) + 1e-9)
        steps = CausticSteps(field.rows, tree, plateau, caustics, scan)
        return Membership(stars, self, field.sample(is_member, caustics.v_centre_kms, cut_kms), steps)


def _usable(stars: Catalog, exclude: tuple[str, ...]) -> Indices:
    usable = np.delete(np.arange(len(stars)), stars.rows_named(exclude))
    require_spread(stars.v_kms[usable], "can be used")
    return usable


@cached(4)
def _scan(stars: Catalog, exclude: tuple[str, ...], window_kms: float, v_guess_kms: float | None) -> MassScan:
    """Kept, since a page asks for the scan and for the members that follow from it."""
    return scan_field(prepare_field(stars, _usable(stars, exclude), window_kms, v_guess_kms))
