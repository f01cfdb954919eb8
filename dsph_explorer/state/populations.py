"""The two populations that a snapshot's choices stand for."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.populations.jeans import PopulationJeansFit, PopulationJeansSpec
from dsph_explorer.analysis.populations.metallicity import Metallicities, require_metallicities, usable_metallicities
from dsph_explorer.analysis.populations.result import Populations
from dsph_explorer.analysis.populations.spec import PopulationSpec
from dsph_explorer.analysis.populations.splitting import FEWEST_A_SIDE, HardCut
from dsph_explorer.state import membership
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings import Limits

if TYPE_CHECKING:
    from dsph_explorer.state.snapshot import Snapshot


def _members(snapshot: "Snapshot") -> Membership:
    """Always the joint model's, wherever the star mass has been moved."""
    require_metallicities(snapshot.stars)
    return membership.members_by(snapshot, "mixture")


def fit(snapshot: "Snapshot") -> Populations:
    """What `fit_populations` gives for these choices; in a draft, its first rough result."""
    return snapshot.once(_fit)


def _is_fit_to_draw(draft: Populations) -> bool:
    """The sampler's first drafts are little more than the prior. These are a few hundredths of a second later."""
    low, _, high = draft.posterior.interval("sigma")
    return high / low < 1.3


def _fit(snapshot: "Snapshot") -> Populations:
    return snapshot.draft(
        PopulationSpec(snapshot.magnitude_slope, snapshot.sampler_seed), _members(snapshot), _is_fit_to_draw
    )


def hard_cut(snapshot: "Snapshot") -> HardCut:
    """The members split at the slider's metallicity."""
    return snapshot.cached(Populations.hard_cut, fit(snapshot), snapshot.metallicity_cut)


def jeans_fit(snapshot: "Snapshot") -> PopulationJeansFit:
    """What `fit_jeans_populations` gives for the finished populations."""
    return snapshot.result(PopulationJeansSpec(seed=snapshot.sampler_seed), fit(replace(snapshot, is_draft=False)))


def _metallicities(snapshot: "Snapshot") -> Metallicities:
    return snapshot.cached(usable_metallicities, _members(snapshot), snapshot.magnitude_slope)


def _cut_span(snapshot: "Snapshot") -> Limits:
    """Wherever the slider is, both sides have stars enough."""
    values = _metallicities(snapshot).values[_members(snapshot).is_member]
    ordered = np.sort(values[np.isfinite(values)])
    spare = max(2 * FEWEST_A_SIDE, len(ordered) // 20)
    # A table that rounds its metallicities can have the same one at both ends.
    return float(ordered[spare]), float(max(ordered[-spare - 1], ordered[spare] + 0.01 * ordered.std()))


def control_rules() -> dict[str, ControlRule]:
    """The automatic values and spans of the Populations page's controls, by setting."""
    return {
        "metallicity_cut": ControlRule(lambda snapshot: round(fit(snapshot).dividing_metallicity, 3), _cut_span),
        "magnitude_slope": ControlRule(lambda snapshot: round(_metallicities(snapshot).magnitude_slope or 0, 3)),
    }
