"""The Membership and Methods pages."""

from collections.abc import Mapping
from contextlib import suppress

from dsph_explorer.analysis.dispersion import MOST_BINS, dispersion_profile
from dsph_explorer.analysis.membership.find import METHODS, CausticSteps
from dsph_explorer.analysis.membership.scoring import purity_and_completeness
from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.plots import mass, membership
from dsph_explorer.plots.chart import BLUE, GREEN, GREY, ORANGE, Chart, Table
from dsph_explorer.state import membership as membership_state
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.sources import MYSTERY
from dsph_explorer.views.base import FIND, PLAY, Button, Control, Page, View

PINNING = (Button("Pin curves", Explorer.pin), Button("Unpin", lambda explorer: explorer.reset("pinned")))
BINARIES = (Button("Select likely binaries", Explorer.select_binaries),)
MASS = ("star_mass_msun",)
MOST_DESCRIBED = 3


def _steps(snapshot: Snapshot) -> CausticSteps:
    if snapshot.members.steps is None:
        raise NotApplicable("Only the caustic method builds a tree.")
    return snapshot.members.steps


def true_curve(snapshot: Snapshot) -> dict[str, mass.Curve]:
    truth = snapshot.stars.truth
    return {"truth": mass.Curve(truth.model, GREEN, "dashed")} if snapshot.reveal and truth and truth.model else {}


def _profile(snapshot: Snapshot) -> Chart:
    series = {"pinned": mass.Series(snapshot.at_pin.profile(), GREY)} if snapshot.at_pin else {}
    if snapshot.show_published:
        with suppress(InputError):  # too few stars for the paper's bins
            series["plain rms (paper)"] = mass.Series(
                snapshot.cached(dispersion_profile, snapshot.members, True, bins=MOST_BINS), ORANGE, hollow=True
            )
    series["corrected"] = mass.Series(snapshot.profile(), BLUE)
    return mass.dispersions("Dispersion profile", snapshot.extent, series, true_curve(snapshot))


def _selection(snapshot: Snapshot) -> list[tuple[str, str]]:
    stars, is_member = snapshot.stars, snapshot.members.is_member
    rows = [row for row in snapshot.selected if row < len(stars)]
    if len(rows) > MOST_DESCRIBED:
        return [("selected", f"{len(rows):,} stars, of which {is_member[rows].sum():,} are members")]
    return [
        (
            f"star {stars.ids[row]}",
            f"{stars.v_kms[row]:.1f} ± {stars.v_err_kms[row]:.1f} km/s at {stars.radius_pc[row]:.0f} pc, "
            + ("member" if is_member[row] else "not a member"),
        )
        for row in rows
    ]


def _summary(snapshot: Snapshot) -> Table:
    members, truth = snapshot.members, snapshot.stars.truth
    rows = [row for row in members.summary() if row[0] not in ("warning", "star mass m")]
    rows += [("plateau for m", membership_state.scan(snapshot).summary()[1][1])] if members.steps else []
    rows += [("excluded by hand", str(len(members.excluded)))] if len(members.excluded) else []
    if snapshot.reveal and truth and truth.sigma_kms:
        rows.append(("true σ", f"{truth.sigma_kms:.2f} km/s"))
        rows.append(("purity, completeness", "{:.1%}, {:.1%}".format(*purity_and_completeness(members) or ())))
    rows += _selection(snapshot)
    why = (
        "The plain rms runs low because the caustics cut the velocities near 2σ; "
        "the corrected σ allows for that cut and for each star's error."
    )
    return Table(members.title(), rows, remarks=[why] * bool(members.steps), warnings=members.warnings)


def _method_table(snapshot: Snapshot) -> Table:
    comparison, truth, rows = membership_state.comparison(snapshot), snapshot.stars.truth, []
    for method, members in comparison.results.items():
        scores = [f"{score:.1%}" for score in purity_and_completeness(members) or ()]
        rows.append(
            (METHODS[method], f"{members.n_members:,}", f"{members.rms_kms:.1f}", f"{members.sigma_kms:.1f}", *scores)
        )
    if truth and truth.sigma_kms:
        rows.append(("The truth", f"{truth.is_member.sum():,}", "", f"{truth.sigma_kms:.1f}", "", ""))
    header = ("Method", "Members", "rms (km/s)", "σ (km/s)", *(("Purity", "Completeness") if truth else ()))
    failures = [f"{METHODS[method]}: {reason}" for method, reason in comparison.failures.items()]
    failures += [f"{METHODS[method]}: {text}" for method, each in comparison.results.items() for text in each.warnings]
    return Table(comparison.title(), rows, header, ["σ allows for each method's own cut; the rms does not."], failures)


VIEWS = {
    "sky": View(
        lambda snapshot: membership.sky_map(snapshot.members, snapshot.extent, snapshot.reveal),
        "Every star with a velocity. Drag a box to select stars in all the plots, or hover to name one. Orange stars "
        "hung from the tree's plateau but fall outside the caustics.",
        "offset = distance × angle",
        MASS,
    ),
    "tree": View(
        lambda snapshot: membership.dendrogram(_steps(snapshot), snapshot.extent),
        "Stars join in order of their pair energy, the most bound lowest. The main branch always follows the larger "
        "side. Cutting at x₁ gives the coloured groups, of which the largest holds the candidates. Only the largest "
        "side branches are drawn.",
        "E/m = (Δv)²/4 − G m / R",
        MASS,
    ),
    "plateau": View(
        lambda snapshot: membership.branch_dispersion(_steps(snapshot), snapshot.extent),
        "Walking down the main branch sheds the foreground, so σ falls. It levels off once only members are left, "
        "since they are nearly isothermal. The plateau begins at x₁ and ends at x₂.",
        "|1 − σₓ / σ_plateau| ≤ 0.1",
        MASS,
    ),
    "velocity_diagram": View(
        lambda snapshot: membership.velocity_diagram(snapshot.members, snapshot.extent, snapshot.reveal),
        "The caustics are one contour of the stars' density (blue) in this plane, and stand for the escape speed A(R). "
        "Stars between them are members. The pale band is their error.",
        "f(R, v) = κ, with κ set by ⟨A²⟩ = 4σ²",
        MASS,
    ),
    "profile": View(
        _profile,
        "The members' dispersion in rings. The plain rms ignores that fast stars were cut away, most of all far out, "
        "so a flat profile seems to fall. The corrected points fit a Gaussian that is cut in the same way.",
        "L = ∏ N(u; s) / erf(A / s√2),  s² = σ² + error²",
        (*MASS, "show_published", "bins"),
    ),
    "members": View(_summary, "The result of the chosen method, with 68% limits on σ.", controls=(*MASS, "method")),
    "scan": View(
        lambda snapshot: membership.mass_scan(
            membership_state.scan(snapshot), snapshot.extent, membership_state.star_mass_msun(snapshot)
        ),
        "Too small an m sorts stars by velocity alone, and too large an m by position alone. In between, the plateau "
        "sits at the width of the velocity peak.",
        "plateau if |σ_plateau / width − 1| ≤ 0.18",
        MASS,
    ),
    "cuts": View(
        lambda snapshot: membership.method_cuts(
            membership_state.comparison(snapshot), snapshot.members, snapshot.extent, snapshot.reveal
        ),
        "The edge that each method draws. The mixture model and the catalogue's flag draw none: they weigh every star.",
        "clipping: |v − v̄| < 3σ;  den Hartog & Katgert: |v| < max(v_infall cos θ + v_circ sin θ)",
        ("foreground_fraction", "unbound_fraction"),
    ),
    "methods": View(
        _method_table, "Every method on the same stars.", controls=("foreground_fraction", "unbound_fraction", "seed")
    ),
    "completeness": View(
        lambda snapshot: membership.method_scores(
            membership_state.comparison(snapshot), snapshot.extent, interlopers=False
        ),
        "How many of the real members each method keeps.",
        "found members / all members",
        ("foreground_fraction",),
    ),
    "contamination": View(
        lambda snapshot: membership.method_scores(
            membership_state.comparison(snapshot), snapshot.extent, interlopers=True
        ),
        "How many of the stars that each method keeps do not belong.",
        "interlopers kept / stars kept",
        ("foreground_fraction",),
    ),
}


def applies(snapshot: Snapshot) -> Mapping[Control, bool]:
    is_drawn, is_caustic = (
        snapshot.source.startswith("sim:"),
        snapshot.method == "caustic" or snapshot.page == "methods",
    )
    return {
        **dict.fromkeys(("star_mass_msun", "plateau_rule", PLAY), is_caustic),
        **dict.fromkeys(("foreground_fraction", "unbound_fraction"), is_drawn),
        "seed": is_drawn or snapshot.source == MYSTERY,
        "reveal": snapshot.source == MYSTERY or snapshot.stars.truth is not None,
        BINARIES: snapshot.stars.is_likely_binary is not None and bool(snapshot.stars.is_likely_binary.any()),
        "paper_objects": snapshot.source == "sim:ursa_minor",
    }


EXCLUDING = (
    Button("Exclude selected", Explorer.exclude_selected),
    Button("Restore", lambda explorer: explorer.reset("excluded")),
)
PAGES = {
    "membership": Page(
        "Membership",
        ["sky tree plateau", "velocity_diagram profile members"],
        [
            "star_mass_msun",
            PLAY,
            "method",
            "plateau_rule",
            "show_published",
            "bins",
            PINNING,
            FIND,
            BINARIES,
            EXCLUDING,
            "seed",
            "reveal",
        ],
        applies,
    ),
    "methods": Page(
        "Methods",
        ["cuts cuts cuts methods methods methods", "completeness completeness contamination contamination scan scan"],
        [
            "foreground_fraction",
            "unbound_fraction",
            "seed",
            "star_mass_msun",
            "method",
            "window_kms",
            "v_guess_kms",
            "reveal",
        ],
        applies,
    ),
}


def pages() -> dict[str, Page]:
    return PAGES
