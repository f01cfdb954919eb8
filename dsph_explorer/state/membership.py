"""The members, and their profile, that a snapshot's choices stand for."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from dsph_explorer.analysis.dispersion import DispersionProfile, dispersion_profile
from dsph_explorer.analysis.membership.find import membership_spec
from dsph_explorer.analysis.membership.joint.priors import JointPriors
from dsph_explorer.analysis.membership.plateau import MassScan
from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.membership.scoring import MethodComparison, gather_methods
from dsph_explorer.analysis.membership.spec import MembershipSpec, NoCaustics
from dsph_explorer.errors import InputError
from dsph_explorer.plots.extent import Extent
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings.membership import AUTOMATIC

if TYPE_CHECKING:
    from dsph_explorer.state.snapshot import Snapshot

# A peak that is further than this from the one in view is another peak.
SAME_PEAK_KMS = 15.0


def _priors(snapshot: "Snapshot") -> JointPriors:
    held, default = snapshot.binary_fraction, JointPriors()
    return JointPriors(
        snapshot.dispersion_prior_kms,
        snapshot.dispersion_prior_power,
        snapshot.binary_fraction_prior if held is None else (held, held),
        default.pulsating_fraction if snapshot.allow_pulsating else (0, 0),
    )


def spec(snapshot: "Snapshot", method: str | None = None) -> MembershipSpec:
    """The spec of the members that the fits use, or of those by another `method`."""
    return snapshot.once(_spec, method)


def _spec(snapshot: "Snapshot", method: str | None) -> MembershipSpec:
    return membership_spec(
        snapshot.stars.galaxy,
        method or (None if snapshot.method == AUTOMATIC else snapshot.method),
        snapshot.star_mass_msun,
        as_published=snapshot.as_published,
        plateau_rule=snapshot.plateau_rule,
        exclude=snapshot.excluded,
        window_kms=snapshot.window_kms,
        v_guess_kms=snapshot.v_guess_kms,
        priors=_priors(snapshot),
    )


def method(snapshot: "Snapshot") -> str:
    """The method whose members the fits use."""
    return spec(snapshot).method


def members(snapshot: "Snapshot") -> Membership:
    """The members that the fits use."""
    return snapshot.result(spec(snapshot), snapshot.stars)


def members_by(snapshot: "Snapshot", method: str) -> Membership:
    """The members by one method, whichever is chosen."""
    return snapshot.result(spec(snapshot, method), snapshot.stars)


def joint(snapshot: "Snapshot") -> Membership:
    """The joint model's members, for drawing: a draft snapshot may get a draft."""
    return snapshot.once(_to_draw, "mixture")


def _to_draw(snapshot: "Snapshot", method: str) -> Membership:
    return snapshot.draft(spec(snapshot, method), snapshot.stars)


def front_page(snapshot: "Snapshot") -> "Snapshot":
    """The choices as the Caustics page shows them: with the caustics, unless another method was chosen."""
    return snapshot.once(_with_caustics) if snapshot.method == AUTOMATIC else snapshot


def _with_caustics(snapshot: "Snapshot") -> "Snapshot":
    return snapshot.changed(method="caustic")


def _about_guess(snapshot: "Snapshot") -> Extent:
    try:
        return snapshot.cached(Extent.of, snapshot.stars, snapshot.v_guess_kms)
    except InputError:  # no stars lie there, which each method says for itself
        return snapshot.cached(Extent.of, snapshot.stars, None)


def extent(snapshot: "Snapshot") -> Extent:
    """The axes that the plots share."""
    stars, chosen = snapshot.stars, spec(snapshot)
    found = snapshot.cached(Extent.of, stars, None) if snapshot.v_guess_kms is None else _about_guess(snapshot)
    # The joint model and a flag can pick another peak, which must then be the one in view.
    if chosen.method in ("mixture", "flag"):
        with suppress(InputError):  # with no galaxy there are still stars to draw
            is_joint = chosen.method == "mixture"
            peak_kms = (
                snapshot.cached(MembershipSpec.peak_kms, chosen, stars) if is_joint else snapshot.members.v_sys_kms
            )
            if abs(peak_kms - found.peak_kms) > SAME_PEAK_KMS:
                return snapshot.cached(Extent.of, stars, round(peak_kms))
    return found


def scan(snapshot: "Snapshot") -> MassScan:
    """The σ plateau against the star mass."""
    without_mass = snapshot.changed(star_mass_msun=None, as_published=False, plateau_rule="tolerance")
    return snapshot.cached(MembershipSpec.scan, spec(without_mass, "caustic"), snapshot.stars)


def star_mass_msun(snapshot: "Snapshot") -> float:
    """The m in force, whether chosen, the paper's or automatic."""
    return spec(snapshot, "caustic").star_mass_msun or scan(snapshot).middle_msun


def comparison(snapshot: "Snapshot") -> MethodComparison:
    """Every method on the same stars, for drawing: a draft snapshot may get a draft of the joint model."""
    return gather_methods(snapshot.stars, lambda method: snapshot.once(_to_draw, method))


def profile(snapshot: "Snapshot", as_published: bool = False) -> DispersionProfile:
    """The members' dispersion in rings."""
    bins = None if as_published else snapshot.bins
    return snapshot.cached(dispersion_profile, snapshot.members, as_published, bins=bins)


def _bins(snapshot: "Snapshot") -> int:
    if snapshot.page == "membership":
        with suppress(NoCaustics):
            return len(profile(front_page(snapshot)).radius_pc)
    return len(profile(snapshot).radius_pc)


def _binary_fraction(snapshot: "Snapshot") -> float:
    fit = joint(snapshot).joint
    return round(fit.binary_fraction.value, 2) if fit else 0.0


def _or(fallback: float, automatic: Callable[["Snapshot"], float]) -> ControlRule:
    """A slider must stand somewhere even where these stars give it no value. The page says why they do not."""

    def value(snapshot: "Snapshot") -> float:
        snapshot.stars  # noqa: B018 (a source that cannot be read is still an error)
        try:
            return automatic(snapshot)
        except InputError:
            return fallback

    return ControlRule(value)


def control_rules() -> dict[str, ControlRule]:
    """By setting."""
    return {
        "star_mass_msun": _or(1e5, star_mass_msun),
        "v_guess_kms": _or(0, lambda snapshot: round(snapshot.extent.peak_kms)),
        "bins": _or(1, _bins),
        "binary_fraction": _or(0.5, _binary_fraction),
    }
