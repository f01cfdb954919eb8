"""`find_members`, and the result that every method shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dsph_explorer.analysis.likelihood import Sample
from dsph_explorer.analysis.membership import rivals
from dsph_explorer.analysis.membership.caustics import FEWEST_STARS, Caustics, locate_caustics
from dsph_explorer.analysis.membership.field import WINDOW_KMS, Field, prepare_field
from dsph_explorer.analysis.membership.plateau import MassScan, Plateau, find_plateau, scan_field
from dsph_explorer.analysis.membership.tree import BinaryTree, build_tree
from dsph_explorer.data.catalog import Catalog, require_spread
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices, Mask

METHODS = {
    "caustic": "Caustics",
    "clip": "3σ clipping",
    "jackknife": "Virial jackknife",
    "den_hartog": "den Hartog & Katgert",
    "mixture": "Mixture model",
    "flag": "The catalogue's flag",
    "all": "Every star",
}
STAR_MASS_LIMITS_MSUN = (1.0, 1e12)
RELIABLE_CAUSTIC_STARS = 100


@dataclass(frozen=True, eq=False)
class CausticSteps:
    """How the caustic method got there. The tree's stars are the catalogue's `rows`."""

    rows: Indices
    tree: BinaryTree
    plateau: Plateau
    caustics: Caustics
    # Only where the mass was chosen automatically.
    scan: MassScan | None

    @property
    def star_mass_msun(self) -> float:
        return self.tree.star_mass_msun

    @property
    def candidate_rows(self) -> Indices:
        return self.rows[self.tree.hangs_from(self.plateau.x1)]


@dataclass(frozen=True, eq=False, repr=False)
class Membership(Summarised):
    """Arrays have one entry a catalogue row."""

    stars: Catalog
    method: str
    sample: Sample
    excluded: Indices
    steps: CausticSteps | None = None

    @cached_property
    def probability(self) -> Array:
        """0 or 1, except for the mixture model and published probabilities."""
        return np.bincount(self.sample.rows, self.sample.probability, len(self.stars)).astype(float)

    @cached_property
    def is_member(self) -> Mask:
        return self.probability > 0.5

    @property
    def n_members(self) -> int:
        return int(self.is_member.sum())

    @property
    def v_sys_kms(self) -> float:
        return float(self.stars.v_kms[self.sample.rows[0]] - self.sample.offset_kms[0])

    @property
    def sigma_kms(self) -> float:
        """The dispersion, corrected for measurement errors, for the cut and for interlopers inside it."""
        return self.sample.sigma_kms.value

    @property
    def sigma_interval_kms(self) -> tuple[float, float]:
        """68% limits on `sigma_kms`."""
        return self.sample.sigma_kms.low, self.sample.sigma_kms.high

    @property
    def rms_kms(self) -> float:
        """The members' plain rms about the systemic velocity, which a velocity cut biases low."""
        return float(np.sqrt(np.mean((self.stars.v_kms[self.is_member] - self.v_sys_kms) ** 2)))

    @property
    def star_mass_msun(self) -> float | None:
        return self.steps.star_mass_msun if self.steps else None

    @property
    def has_plateau(self) -> bool | None:
        """None for methods that build no tree."""
        return not self.steps.plateau.fault if self.steps else None

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.steps and self.steps.plateau.fault:
            found.append(self.steps.plateau.fault)
        if self.steps and self.n_members < RELIABLE_CAUSTIC_STARS:
            found.append(f"Too few stars for firm caustics ({self.n_members}): prefer the mixture model.")
        if np.isinf(self.sigma_interval_kms[1]):
            found.append("The cut is so narrow that the members set no upper limit on σ.")
        elif self.sigma_interval_kms[0] == 0:
            found.append("The dispersion is unresolved: read σ as an upper limit.")
        return found

    def title(self) -> str:
        return f"Members of {self.stars.label}: {METHODS[self.method]}"

    def summary(self) -> list[tuple[str, str]]:
        rows = [
            ("members", f"{self.n_members:,} of {len(self.stars):,}"),
            ("systemic velocity", f"{self.v_sys_kms:.2f} km/s"),
            ("σ, corrected", f"{self.sample.sigma_kms:.2f} km/s"),
            ("plain rms", f"{self.rms_kms:.2f} km/s"),
        ]
        if self.steps:
            rows.append(("star mass m", f"{self.steps.star_mass_msun:.3g} M☉"))
            rows += self.steps.scan.summary()[1:] if self.steps.scan else []
            rows.append(("σ plateau", f"{self.steps.plateau.sigma_kms:.2f} km/s"))
        return rows + [("warning", warning) for warning in self.warnings]

    def to_dict(self) -> dict[str, Any]:
        names = "method n_members v_sys_kms sigma_kms sigma_interval_kms rms_kms star_mass_msun has_plateau warnings"
        return self.stars.to_dict() | {name: getattr(self, name) for name in names.split()}


def _by_caustics(field: Field, star_mass_msun: float | None, plateau_rule: str) -> tuple[Sample, CausticSteps]:
    if len(field.rows) < FEWEST_STARS:
        raise InputError(f"Too few stars for the caustic method ({len(field.rows)}): use the mixture model.")
    scan = None
    if star_mass_msun is None:
        scan = scan_field(field)
        if scan.range_msun is None:
            raise InputError(
                f"There is no σ plateau at any star mass: the {len(field.rows)} stars near the velocity peak are "
                "too few, or hold no bound system. Use the mixture model, or give a star mass to look anyway."
            )
        star_mass_msun = scan.middle_msun
    else:
        require_between("star_mass_msun", star_mass_msun, *STAR_MASS_LIMITS_MSUN)
    tree = build_tree(field.points, float(star_mass_msun))
    plateau = find_plateau(tree, field, plateau_rule)
    sigma_kms = max(float(plateau.branch_sigma_kms[plateau.x1]), 1e-3)
    caustics, is_member = locate_caustics(field.points, tree.hangs_from(plateau.x1), sigma_kms)
    cut_kms = caustics.amplitude_at(caustics.distance_pc(*field.points[:2]))
    # Only where an absurd mass collapsed the caustics can a member lie outside them.
    cut_kms = np.maximum(cut_kms, np.abs(field.points[2] - caustics.v_centre_kms) + 1e-9)
    steps = CausticSteps(field.rows, tree, plateau, caustics, scan)
    return field.sample(is_member, caustics.v_centre_kms, cut_kms), steps


def find_members(
    stars: Catalog,
    method: str = "caustic",
    star_mass_msun: float | None = None,
    *,
    plateau_rule: str = "tolerance",
    exclude: Iterable[object] = (),
    window_kms: float = WINDOW_KMS,
    v_guess_kms: float | None = None,
) -> Membership:
    """Decide which stars belong to the galaxy.

    method: "caustic", "clip", "jackknife", "den_hartog", "mixture", "flag" or "all".
    star_mass_msun: the caustic method's m. By default, the middle of the range that shows a σ plateau.
    plateau_rule: "tolerance" takes all nodes within 10% of the plateau; "paper" the nearest 15.
    exclude: IDs of stars to leave out.
    window_kms: the first four methods start from the stars this close to the velocity peak.
    v_guess_kms: where that peak is, for a galaxy that its foreground outnumbers.
    """
    choose("membership method", method, METHODS)
    require_between("window_kms", window_kms, 1)
    excluded = stars.rows_named(exclude)
    usable = np.delete(np.arange(len(stars)), excluded)
    require_spread(stars.v_kms[usable], "can be used")
    steps = None
    if method == "all":
        sample = rivals.weighted(stars, usable, np.ones(len(usable)))
    elif method == "flag":
        if stars.p_member is None:
            raise InputError("This catalogue has no membership column. Choose another method.")
        sample = rivals.weighted(stars, usable, stars.p_member[usable])
    elif method == "mixture":
        sample = rivals.mixture_model(stars, usable, v_guess_kms)
    elif method == "caustic":
        field = prepare_field(stars, usable, window_kms, v_guess_kms)
        sample, steps = _by_caustics(field, star_mass_msun, plateau_rule)
    else:
        cut = {"clip": rivals.sigma_clip, "jackknife": rivals.jackknife, "den_hartog": rivals.den_hartog_katgert}
        sample = cut[method](prepare_field(stars, usable, window_kms, v_guess_kms))
    if not (sample.probability > 0.5).any():
        raise InputError(f"{METHODS[method]} found no members in {stars.label}. Try another method.")
    return Membership(stars, method, sample, excluded, steps)
