"""The joint model's pages: the live fit, and the figures of a discovery paper."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from dsph_explorer.analysis.membership.joint.peaks import LEAST_LN_BAYES, NoGalaxy
from dsph_explorer.analysis.membership.joint.result import JointFit
from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.plots import joint
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.plots.extent import Extent
from dsph_explorer.state import membership
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import FIND, Answer, Button, Control, Elsewhere, Link, Page, Section, View
from dsph_explorer.views.membership import BINARIES, EXCLUDING, USE_JOINT, applies, sigma_text, truth_rows
from dsph_explorer.views.simulation import simulation_applies, simulation_section

PRIORS = ("dispersion_prior_kms", "dispersion_prior_power", "binary_fraction_prior", "allow_pulsating")
FIT_FRACTION = (Button("Fit the fraction", lambda explorer: explorer.reset("binary_fraction")),)
OWN_PEAK = (Button("Automatic peak", lambda explorer: explorer.reset("v_guess_kms")),)


def _members(snapshot: Snapshot) -> Membership:
    """The joint model's members. A field with no galaxy is an answer, not a fault."""
    try:
        return membership.joint(snapshot)
    except NoGalaxy as finding:
        if snapshot.v_guess_kms is None:
            raise NotApplicable(str(finding)) from None
        raise Elsewhere(str(finding), Link("Use the automatic peak", settings={"v_guess_kms": None})) from None


def _fit(snapshot: Snapshot) -> JointFit:
    fit = _members(snapshot).joint
    assert fit is not None
    return fit


def _extent(snapshot: Snapshot) -> Extent:
    return (snapshot if membership.method(snapshot) == "mixture" else snapshot.changed(method="mixture")).extent


def _comparisons(snapshot: Snapshot) -> dict[str, Membership]:
    """The same fit without the selected stars, with the excluded ones back, or with no correction for binaries."""
    choices = {"ignoring binaries": snapshot.changed(binary_fraction=0.0, allow_pulsating=False)}
    if snapshot.excluded:
        choices["all stars"] = snapshot.changed(excluded=())
    if selected := set(snapshot.stars.ids[list(snapshot.selected)].tolist()).difference(snapshot.excluded):
        choices["without selected"] = snapshot.changed(excluded=(*snapshot.excluded, *selected))
    found = {}
    for name, other in choices.items():
        with suppress(InputError):  # the galaxy may go with its stars
            found[name] = membership.joint(other)
    return found


def _sigma_posterior(snapshot: Snapshot) -> Chart:
    fit, truth = _fit(snapshot), snapshot.stars.truth
    others = {name: members.joint for name, members in snapshot.once(_comparisons).items() if members.joint}
    return joint.sigma_posterior(fit, others, _extent(snapshot), truth.sigma_kms if snapshot.reveal and truth else None)


def _missing(snapshot: Snapshot, what: str, columns: str, **settings: object) -> NotApplicable:
    """Why a card is empty, with the way to fill it if the stars are simulated."""
    if settings and simulation_applies(snapshot)["simulated_stars"]:
        return Elsewhere(f"These simulated stars have no {what}.", Link("Simulate some", settings=settings))
    return NotApplicable(f"This catalogue has no {what}. The model uses them if the table has {columns}.")


def _metallicities(snapshot: Snapshot) -> Chart:
    metallicity = snapshot.stars.metallicity
    if metallicity is None or np.isnan(metallicity).all():
        raise _missing(snapshot, "metallicities", "a column of [Fe/H] or of a line index")
    return joint.metallicities(_fit(snapshot), metallicity, _extent(snapshot), snapshot.reveal)


def _proper_motions(snapshot: Snapshot) -> Chart:
    stars = snapshot.stars
    east, north, colour, magnitude = stars.pm_ra_masyr, stars.pm_dec_masyr, stars.colour, stars.magnitude
    if east is None or north is None or np.isnan(east + north).all():
        if colour is not None and magnitude is not None and np.isfinite(colour + magnitude).any():
            return joint.colours(_fit(snapshot), colour, magnitude, _extent(snapshot), snapshot.reveal)
        raise _missing(snapshot, "proper motions", "the columns pmra and pmdec", simulated_proper_motions=True)
    return joint.proper_motions(_fit(snapshot), east, north, _extent(snapshot), snapshot.reveal)


def _star_spectra(snapshot: Snapshot) -> Chart:
    spectra = snapshot.stars.spectra
    count = np.bincount(spectra.star, minlength=len(snapshot.stars)) if spectra else np.zeros(1)
    if spectra is None or count.max() < 2:
        columns = "a row for each spectrum, best with a column mjd"
        raise _missing(snapshot, "repeat spectra", columns, simulated_epochs=4, simulated_binary_fraction=0.5)
    fit = _fit(snapshot)
    rows = np.array([row for row in snapshot.selected if count[row]] or np.flatnonzero(count > 1))
    # The member whose spectra scatter most: a choice that no prior can change.
    chi2 = np.bincount(spectra.star, ((spectra.v_kms - snapshot.stars.v_kms[spectra.star]) / spectra.v_err_kms) ** 2)
    row = rows[np.lexsort((chi2[rows], fit.probability[rows] > 0.5))[-1]]
    return joint.star_spectra(fit, spectra, int(row), _extent(snapshot))


def _binary_fraction(snapshot: Snapshot) -> Chart:
    fit, truth = _fit(snapshot), snapshot.stars.truth
    if "binary_fraction" not in fit.model.priors:
        link = Link("Fit it", settings={"binary_fraction": None, "binary_fraction_prior": (0, 1)})
        raise Elsewhere(f"The binary fraction is held at {fit.binary_fraction.value:.2f}.", link)
    true = None
    if snapshot.reveal and truth and truth.is_binary is not None:
        true = float(truth.is_binary[truth.is_member].mean())
    return joint.binary_fraction(fit, _extent(snapshot), true)


def _figures(snapshot: Snapshot) -> Table:
    members = _members(snapshot)
    rows = [row for row in members.summary() if row[0] != "warning"] + truth_rows(snapshot, members)
    rows += [("excluded by hand", str(len(members.excluded)))] if len(members.excluded) else []
    remark = "Ranges hold 68%, and upper limits 95%."
    return Table(members.title(), rows, remarks=[remark], warnings=members.warnings)


def _choose_peak(explorer: Explorer, v_kms: float, _: float) -> None:
    peaks = _fit(explorer.snapshot()).peaks
    nearest = min(peaks, key=lambda peak: abs(peak.v_kms - v_kms))
    if not nearest.is_chosen:
        explorer.v_guess_kms = round(nearest.v_kms)


def _used_by_fits(snapshot: Snapshot, text: str, is_warning: bool, link: Link | None = None) -> Answer:
    if membership.method(snapshot) != "mixture":
        return Answer(f"{text} The fits use other members.", USE_JOINT, is_warning)
    return Answer(text, link, is_warning)


def _answer(snapshot: Snapshot) -> Answer:
    members, others = _members(snapshot), snapshot.once(_comparisons)
    text = f"{sigma_text(members)} from {members.n_members:,} members among {len(members.stars):,} stars."
    if snapshot.selected and "without selected" not in others and not snapshot.excluded:
        text += " Without the selected stars there is no galaxy."
    elif other := others.get("without selected"):
        which = f"star {snapshot.stars.ids[snapshot.selected[0]]}" if len(snapshot.selected) == 1 else "those selected"
        text += f" Without {which}, {sigma_text(other)}."
    elif other := others.get("all stars"):
        text += f" With the {len(snapshot.excluded):,} excluded, {sigma_text(other)}."
    elif other := others.get("ignoring binaries"):
        text += f" Ignoring binaries, {sigma_text(other)}."
    doubts = members.joint.warnings if members.joint else []
    return _used_by_fits(snapshot, text, bool(doubts), Link("Read the warning", "discovery") if doubts else None)


def _discovery_answer(snapshot: Snapshot) -> Answer:
    members, fit = _members(snapshot), _fit(snapshot)
    mass = members.half_light_mass_msun.scientific("M☉")
    rivals = sum(not peak.is_chosen and peak.ln_bayes >= LEAST_LN_BAYES for peak in fit.peaks)
    text = f"{members.n_members:,} members at {members.v_sys_kms:.1f} km/s; the half-light mass is {mass}."
    text += " Another peak stands out too: click it to fit it." if rivals else ""
    return _used_by_fits(snapshot, text, bool(fit.warnings))


VIEWS = {
    "sigma_posterior": View(
        _sigma_posterior,
        "The members' dispersion, with each star's doubtful membership and unseen companions allowed for. If the stars "
        "allow σ = 0 it is only an upper limit, which depends on the prior. Select a star to see σ without it.",
        "L = ∏ [A S(R) p_member + p_foreground] / [A S(R) + 1]",
        ("binary_fraction", *PRIORS[:2]),
    ),
    "joint_velocities": View(
        lambda snapshot: joint.velocities(_fit(snapshot), _extent(snapshot), snapshot.reveal),
        "No cut is made. The same velocity is likelier to be a member's near the centre, where the galaxy is bright. "
        "Doubtful stars have a chance of 10% to 90%. Drag a box to select stars.",
        "odds = A S(R) × p_member(v) / p_foreground(v)",
        ("binary_fraction",),
    ),
    "joint_sky": View(
        lambda snapshot: joint.sky_map(_fit(snapshot), _extent(snapshot), snapshot.reveal),
        "The odds of membership fall outwards as the galaxy's light does. Each star's position is taken as given, so "
        "it does not matter where the telescope was pointed.",
        "S = (1 + R² / R_h²)⁻², on ellipses",
    ),
    "joint_metallicity": View(
        _metallicities,
        "Members are usually poorer in metals than the foreground. What each population looks like is learnt from the "
        "other stars. Having a measurement at all is no evidence.",
        "odds × p_member([Fe/H]) / p_foreground([Fe/H])",
    ),
    "joint_proper_motion": View(
        _proper_motions,
        "Members share one motion across the sky, to within their errors. Nearby foreground stars move much faster. "
        "With no proper motions, this shows colour against magnitude, where members follow one sequence.",
        "odds × N(μ; μ_sys, error²) / p_foreground(μ)",
    ),
    "star_spectra": View(
        _star_spectra,
        "The spectra of the selected star, or of the member that varies most. Each orbit of a library is weighed by "
        "how well it gives these changes, and says how far the star's mean is from its centre of mass.",
        "p(mean) = (1 − f) single + f binary",
        ("binary_fraction",),
    ),
    "discovery": View(
        _figures, "What a discovery paper reports.", "M½ = 3 σ² r½ / G", ("binary_fraction", *PRIORS[:2])
    ),
    "velocity_peaks": View(
        lambda snapshot: joint.velocity_peaks(_fit(snapshot), _extent(snapshot)),
        "Each peak is weighed as a galaxy against no galaxy, allowing for a search over all velocities. A peak at the "
        "catalogued velocity is preferred. Click a rival to fit it instead.",
        "ln B = ln Z(galaxy + foreground) − ln Z(foreground)",
        ("v_guess_kms",),
        on_click=_choose_peak,
    ),
    "binary_fraction": View(
        _binary_fraction,
        "The share of members with a companion, at any period. Only repeat spectra, or the wings of a cold galaxy, say "
        "much of it; otherwise this is the prior.",
        "L = ∏ [(1 − f) single + f binary]",
        PRIORS[2:],
    ),
}


def _applies(snapshot: Snapshot) -> Mapping[Control, bool]:
    is_held = snapshot.binary_fraction is not None
    return {
        **applies(snapshot),
        FIT_FRACTION: is_held,
        "binary_fraction_prior": not is_held,
        OWN_PEAK: snapshot.v_guess_kms is not None,
    }


_CONTROLS = [Section("Binaries", ["binary_fraction", FIT_FRACTION]), Section("Priors", PRIORS)]
PAGES = {
    "joint": Page(
        "Joint model",
        ["sigma_posterior joint_velocities joint_sky", "star_spectra joint_metallicity joint_proper_motion"],
        [*_CONTROLS, Section("Stars", [FIND, BINARIES, EXCLUDING]), simulation_section()],
        _applies,
        has_draft=True,
        columns="5fr 4fr 4fr",
        tab="Members",
        rank=1,
        answer=_answer,
        results={"joint_model": lambda snapshot: membership.members_by(snapshot, "mixture")},
    ),
    "discovery": Page(
        "Figures and peaks",
        ["discovery velocity_peaks", "discovery binary_fraction"],
        [Section("Peak", ["v_guess_kms", OWN_PEAK]), *_CONTROLS, simulation_section()],
        _applies,
        has_draft=True,
        tab="Members",
        rank=2,
        answer=_discovery_answer,
        results={"joint_model": lambda snapshot: membership.members_by(snapshot, "mixture")},
    ),
}


def pages() -> dict[str, Page]:
    """By key."""
    return PAGES
