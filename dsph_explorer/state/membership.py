"""The members, and their profile, that a snapshot's choices stand for."""

from typing import TYPE_CHECKING, Any

from dsph_explorer.analysis.dispersion import DispersionProfile, dispersion_profile
from dsph_explorer.analysis.membership.find import Membership, find_members
from dsph_explorer.analysis.membership.plateau import MassScan, scan_star_mass
from dsph_explorer.analysis.membership.scoring import MethodComparison, gather_methods
from dsph_explorer.plots.extent import Extent
from dsph_explorer.state.rules import ControlRule

if TYPE_CHECKING:
    from dsph_explorer.state.snapshot import Snapshot


def extent(snapshot: "Snapshot") -> Extent:
    """The axes that the plots share."""
    found = snapshot.cached(Extent.of, snapshot.stars, snapshot.v_guess_kms)
    # The mixture model and a flag can pick another peak, which must then be the one in view.
    if snapshot.method in ("mixture", "flag") and abs(snapshot.members.v_sys_kms - found.peak_kms) > 15:
        return snapshot.cached(Extent.of, snapshot.stars, round(snapshot.members.v_sys_kms))
    return found


def scan(snapshot: "Snapshot") -> MassScan:
    """The σ plateau against the star mass."""
    return snapshot.cached(scan_star_mass, snapshot.stars, snapshot.window_kms, snapshot.v_guess_kms)


def star_mass_msun(snapshot: "Snapshot") -> float:
    """The m in force, whether chosen or automatic."""
    return snapshot.star_mass_msun or scan(snapshot).middle_msun


def members_by(snapshot: "Snapshot", method: str) -> Membership:
    """The members by one method, whichever is chosen."""
    options: dict[str, Any] = {
        "exclude": snapshot.excluded,
        "window_kms": snapshot.window_kms,
        "v_guess_kms": snapshot.v_guess_kms,
    }
    if method == "caustic":
        options |= {"star_mass_msun": star_mass_msun(snapshot), "plateau_rule": snapshot.plateau_rule}
    return snapshot.cached(find_members, snapshot.stars, method, **options)


def members(snapshot: "Snapshot") -> Membership:
    """The members that the fits use."""
    return members_by(snapshot, snapshot.method)


def comparison(snapshot: "Snapshot") -> MethodComparison:
    """Every method on the same stars."""
    return gather_methods(snapshot.stars, lambda method: members_by(snapshot, method))


def profile(snapshot: "Snapshot", as_published: bool = False) -> DispersionProfile:
    """The members' dispersion in rings."""
    bins = None if as_published else snapshot.bins
    return snapshot.cached(dispersion_profile, snapshot.members, as_published, bins=bins)


def control_rules() -> dict[str, ControlRule]:
    """By setting."""
    return {
        "star_mass_msun": ControlRule(star_mass_msun),
        "v_guess_kms": ControlRule(lambda snapshot: round(snapshot.extent.peak_kms)),
        "bins": ControlRule(lambda snapshot: len(snapshot.profile().radius_pc)),
    }
