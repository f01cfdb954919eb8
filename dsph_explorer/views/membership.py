"""The Caustics and Methods pages."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from dsph_explorer.analysis.dispersion import MOST_BINS, dispersion_profile
from dsph_explorer.analysis.membership.joint.peaks import NoGalaxy
from dsph_explorer.analysis.membership.result import METHODS, RELIABLE_CAUSTIC_STARS, CausticSteps, Membership
from dsph_explorer.analysis.membership.scoring import purity_and_completeness
from dsph_explorer.analysis.membership.spec import NoCaustics
from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.plots import mass, membership
from dsph_explorer.plots.chart import BLUE, GREEN, GREY, ORANGE, Chart, Table
from dsph_explorer.state import membership as membership_state
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.settings.membership import AUTOMATIC
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import FIND, PLAY, Answer, Button, Control, Elsewhere, Link, Page, Section, View
from dsph_explorer.views.simulation import simulation_applies, simulation_section

PINNING = (Button("Pin curves", Explorer.pin), Button("Unpin", lambda explorer: explorer.reset("pinned")))
BINARIES = (Button("Select likely binaries", Explorer.select_binaries),)
EXCLUDING = (
    Button("Exclude selected", Explorer.exclude_selected),
    Button("Restore", lambda explorer: explorer.reset("excluded")),
)
OPEN_JOINT = Link("Open the joint model", "joint")
# Everything that would make the fits use other members.
USE_JOINT = Link(
    "Use the joint model's",
    settings={"method": AUTOMATIC, "star_mass_msun": None, "plateau_rule": "tolerance", "as_published": False},
)
MASS = ("star_mass_msun",)
MOST_DESCRIBED = 3


def sigma_text(members: Membership) -> str:
    """The dispersion as an answer gives it: "σ = 3.1 (2.0 to 4.3) km/s", or "σ < 2.0 km/s (95%)"."""
    return f"σ {'= ' * members.is_resolved}{members.dispersion_kms:.1f} km/s{' (95%)' * (not members.is_resolved)}"


def _on_front_page(snapshot: Snapshot) -> Snapshot:
    """The choices that this page draws. Where the caustics have nothing to show, it draws the joint model's members."""
    shown = membership_state.front_page(snapshot)
    try:
        shown.members  # noqa: B018
    except NoCaustics:
        if membership_state.method(snapshot) == "mixture":
            with suppress(NoGalaxy):
                snapshot.members  # noqa: B018
                return snapshot
        link = OPEN_JOINT if snapshot.method == AUTOMATIC else replace(OPEN_JOINT, settings=USE_JOINT.settings)
        raise Elsewhere(_no_caustics(snapshot), link) from None
    return shown


def _no_caustics(snapshot: Snapshot) -> str:
    count = len(snapshot.stars) - len(snapshot.excluded)
    return f"These {count:,} stars show no σ plateau: the caustics need about {RELIABLE_CAUSTIC_STARS} members."


def _front(draw: Callable[[Snapshot], Chart | Table]) -> Callable[[Snapshot], Chart | Table]:
    return lambda snapshot: draw(snapshot.once(_on_front_page))


def _steps(snapshot: Snapshot) -> CausticSteps:
    if snapshot.members.steps:
        return snapshot.members.steps
    if snapshot.method == AUTOMATIC:
        raise NotApplicable("No star mass gives a σ plateau. Move m to see the tree anyway.")
    raise Elsewhere("Only the caustic method builds a tree.", Link("Show it", settings={"method": AUTOMATIC}))


def true_curve(snapshot: Snapshot) -> dict[str, mass.Curve]:
    """A simulated galaxy's true dispersion profile, once it is revealed."""
    truth = snapshot.stars.truth
    return {"truth": mass.Curve(truth.model, GREEN, "dashed")} if snapshot.reveal and truth and truth.model else {}


def _profile(snapshot: Snapshot) -> Chart:
    series = {"pinned": mass.Series(_on_front_page(snapshot.at_pin).profile(), GREY)} if snapshot.at_pin else {}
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


def truth_rows(snapshot: Snapshot, members: Membership) -> list[tuple[str, str]]:
    """Table rows that score the members of a simulated galaxy, once it is revealed."""
    truth = snapshot.stars.truth
    if not (snapshot.reveal and truth and truth.sigma_kms):
        return []
    scores = "{:.1%}, {:.1%}".format(*purity_and_completeness(members) or ())
    return [("true σ", f"{truth.sigma_kms:.2f} km/s"), ("purity, completeness", scores)]


def _summary(snapshot: Snapshot) -> Table:
    members = snapshot.members
    elsewhere = ("warning", "star mass m", "m1 to m2", "half-light mass", "M/L within it")
    rows = [row for row in members.summary() if row[0] not in elsewhere]
    rows += [("plateau for m", membership_state.scan(snapshot).summary()[1][1])] if members.steps else []
    rows += [("excluded by hand", str(len(members.excluded)))] if len(members.excluded) else []
    rows += truth_rows(snapshot, members) + _selection(snapshot)
    why = (
        "The plain rms runs low because the caustics cut the velocities near 2σ; "
        "the corrected σ allows for that cut and for each star's error."
    )
    return Table(members.title(), rows, remarks=[why] * bool(members.steps), warnings=members.warnings)


def _scan(snapshot: Snapshot) -> Chart:
    extent = snapshot.extent
    try:
        scan = membership_state.scan(snapshot)
    except InputError as reason:  # too few stars in the window, which the other methods need not mind
        raise NotApplicable(str(reason)) from None
    return membership.mass_scan(scan, extent, membership_state.star_mass_msun(snapshot))


def _cuts(snapshot: Snapshot) -> Chart:
    comparison = membership_state.comparison(snapshot)
    used = comparison.results.get(membership_state.method(snapshot)) or next(iter(comparison.results.values()), None)
    if used is None:
        raise NotApplicable("No method finds members among these stars: the table says why.")
    return membership.method_cuts(comparison, used, snapshot.extent, snapshot.reveal)


def _sigma_cell(members: Membership) -> str:
    return f"{members.sigma_kms:.1f}" if members.is_resolved else f"< {members.sigma_limit_kms:.1f}"


def _method_table(snapshot: Snapshot) -> Table:
    comparison, truth, rows = membership_state.comparison(snapshot), snapshot.stars.truth, []
    for method, members in comparison.results.items():
        scores = [f"{score:.1%}" for score in purity_and_completeness(members) or ()]
        rows.append(
            (METHODS[method], f"{members.n_members:,}", f"{members.rms_kms:.1f}", _sigma_cell(members), *scores)
        )
    if truth and truth.sigma_kms:
        rows.append(("The truth", f"{truth.is_member.sum():,}", "", f"{truth.sigma_kms:.1f}", "", ""))
    header = ("Method", "Members", "rms (km/s)", "σ (km/s)", *(("Purity", "Completeness") if truth else ()))
    failures = [f"{METHODS[method]}: {reason}" for method, reason in comparison.failures.items()]
    failures += [f"{METHODS[method]}: {text}" for method, each in comparison.results.items() for text in each.warnings]
    return Table(comparison.title(), rows, header, ["σ allows for each method's own cut; the rms does not."], failures)


VIEWS = {
    "sky": View(
        _front(lambda snapshot: membership.sky_map(snapshot.members, snapshot.extent, snapshot.reveal)),
        "Every star with a velocity. Drag a box to select stars in all the plots, or hover to name one. Orange stars "
        "hung from the tree's plateau but fall outside the caustics.",
        "offset = distance × angle",
        MASS,
    ),
    "tree": View(
        _front(lambda snapshot: membership.dendrogram(_steps(snapshot), snapshot.extent)),
        "Stars join in order of their pair energy, the most bound lowest. The main branch always follows the larger "
        "side. Cutting at x₁ gives the coloured groups, of which the largest holds the candidates. Only the largest "
        "side branches are drawn.",
        "E/m = (Δv)²/4 − G m / R",
        MASS,
    ),
    "plateau": View(
        _front(lambda snapshot: membership.branch_dispersion(_steps(snapshot), snapshot.extent)),
        "Walking down the main branch sheds the foreground, so σ falls. It levels off once only members are left, "
        "since they are nearly isothermal. The plateau begins at x₁ and ends at x₂.",
        "|1 − σₓ / σ_plateau| ≤ 0.1",
        MASS,
    ),
    "velocity_diagram": View(
        _front(lambda snapshot: membership.velocity_diagram(snapshot.members, snapshot.extent, snapshot.reveal)),
        "The caustics are one contour of the stars' density (blue) in this plane, and stand for the escape speed A(R). "
        "Stars between them are members. The pale band is their error.",
        "f(R, v) = κ, with κ set by ⟨A²⟩ = 4σ²",
        MASS,
    ),
    "profile": View(
        _front(_profile),
        "The members' dispersion in rings. The plain rms ignores that fast stars were cut away, most of all far out, "
        "so a flat profile seems to fall. The corrected points fit a Gaussian that is cut in the same way.",
        "L = ∏ N(u; s) / erf(A / s√2),  s² = σ² + error²",
        (*MASS, "show_published", "bins"),
    ),
    "members": View(
        _front(_summary), "The result of the chosen method, with 68% limits on σ.", controls=(*MASS, "method")
    ),
    "scan": View(
        _scan,
        "Too small an m sorts stars by velocity alone, and too large an m by position alone. In between, the plateau "
        "sits at the width of the velocity peak.",
        "plateau if |σ_plateau / width − 1| ≤ 0.18",
        MASS,
    ),
    "cuts": View(
        _cuts,
        "The edge that each method draws. The joint model and the catalogue's flag draw none: they weigh every star.",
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


def _caustics_answer(snapshot: Snapshot) -> Answer:
    members = snapshot.once(_on_front_page).members
    if members.joint and snapshot.method == AUTOMATIC:
        text = f"{_no_caustics(snapshot)} Shown instead: {members.description}, {_short_sigma(members)}."
        return Answer(text, OPEN_JOINT)
    if membership_state.method(snapshot) == members.method:
        text = f"{members.description}: {sigma_text(members)}. The fits use these members."
        if members.has_plateau is False:
            text = f"There is no σ plateau at this m, so the {members.description} are not to be trusted."
        link = OPEN_JOINT if members.joint else USE_JOINT
        return Answer(text, link, is_warning=bool(members.steps and members.warnings))
    found = f"The caustics hold {members.n_members:,} stars, with {_short_sigma(members)}"
    if members.n_members < RELIABLE_CAUSTIC_STARS:
        found = f"{members.n_members:,} stars are too few for firm caustics"
    if snapshot.is_draft and not snapshot.has_result(membership_state.spec(snapshot), snapshot.stars):
        return Answer(f"{found}. Until you move m, the fits use the joint model.", OPEN_JOINT)
    try:
        used = snapshot.members
    except InputError:
        return Answer(f"{found}, but the joint model finds no galaxy here.", OPEN_JOINT, is_warning=True)
    text = f"{found}. Until you move m, the fits use the joint model: {used.n_members:,} stars, {_short_sigma(used)}."
    return Answer(text, OPEN_JOINT, is_warning=bool(members.warnings))


def _short_sigma(members: Membership) -> str:
    return f"σ {'= ' * members.is_resolved}{_sigma_cell(members)} km/s"


def _methods_answer(snapshot: Snapshot) -> str:
    results = membership_state.comparison(snapshot).results.values()
    if len(results) < 2:
        return "Fewer than two methods work on these stars: the table says why."
    low, high = (end(results, key=lambda members: members.sigma_kms) for end in (min, max))
    return (
        f"On the same stars σ runs from {_sigma_cell(low)} km/s ({METHODS[low.method]}) to {_sigma_cell(high)} km/s "
        f"({METHODS[high.method]}). The fits use: {METHODS[membership_state.method(snapshot)]}."
    )


def applies(snapshot: Snapshot) -> Mapping[Control, bool]:
    """Which controls of the members' pages mean something for these choices."""
    has_tree = snapshot.method in (AUTOMATIC, "caustic") or snapshot.page == "methods"
    varying = snapshot.stars.is_likely_binary
    return {
        **simulation_applies(snapshot),
        **dict.fromkeys(("star_mass_msun", "plateau_rule", PLAY), has_tree),
        BINARIES: varying is not None and bool(varying.any()),
    }


PAGES = {
    "membership": Page(
        "Caustics",
        ["velocity_diagram velocity_diagram tree plateau", "sky profile profile members"],
        [
            Section("Star mass", ["star_mass_msun", PLAY, "method"]),
            Section("Profile", ["show_published", "bins", PINNING]),
            Section("Stars", [FIND, BINARIES, EXCLUDING]),
            Section("Plateau and velocity window", ["plateau_rule", "window_kms", "v_guess_kms"], is_folded=True),
            simulation_section("simulated_stars", "foreground_fraction", "unbound_fraction"),
        ],
        applies,
        has_draft=True,
        columns="3fr 1fr 3fr 3.6fr",
        tab="Members",
        answer=_caustics_answer,
        results={"members": lambda snapshot: snapshot.members, "profile": lambda snapshot: snapshot.profile()},
        is_always_saved=True,
    ),
    "methods": Page(
        "Methods",
        ["cuts cuts cuts methods methods methods", "completeness completeness contamination contamination scan scan"],
        [
            simulation_section("foreground_fraction", "unbound_fraction", is_folded=False),
            Section("Methods", ["star_mass_msun", "method", "window_kms", "v_guess_kms"]),
        ],
        applies,
        has_draft=True,
        tab="Members",
        rank=3,
        answer=_methods_answer,
    ),
}


def pages() -> dict[str, Page]:
    """By key."""
    return PAGES
