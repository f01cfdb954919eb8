"""The Substructure pages: the search, its maps and its corner plot. Mocks and Objects have modules of their own."""

from dsph_explorer.analysis.substructure.result import STATISTICS, WEAK_LN_BAYES, Detection
from dsph_explorer.analysis.substructure.search import OBJECT_PARAMETERS, PRIMARY_PARAMETERS
from dsph_explorer.plots import substructure as plots
from dsph_explorer.plots.chart import Table
from dsph_explorer.state import substructure
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views import substructure_mocks, substructure_objects
from dsph_explorer.views.base import STOP, Answer, Button, Link, Page, Section, View, job_button, job_result, job_status
from dsph_explorer.views.simulation import simulation_applies, simulation_section
from dsph_explorer.views.substructure_mocks import PLANTING

CUTS = ("cut", "search_v_secondary_kms", "search_sigma_secondary_kms")
WINDOW = ("residual_maps", "window_arcmin", "fewest_stars")


def _check(snapshot: Snapshot) -> Detection | None:
    return job_result(snapshot, "search_nautilus")


def _both(snapshot: Snapshot) -> tuple[Detection | None, Detection | None]:
    """The search against the realistic null, and against the paper's."""
    shown, other = substructure.detection(snapshot), substructure.under_other_null(snapshot)
    return (other, shown) if substructure.null_name(snapshot) == "paper" else (shown, other)


def _answer(snapshot: Snapshot) -> Answer:
    found, (realistic, paper) = substructure.detection(snapshot), _both(snapshot)
    opening = found.verdict.capitalize() if found.has_evidence else "No evidence for an object"
    text = f"{opening} in {found.model.stars.catalog.label}: ln B = {found.ln_bayes:z.1f}"
    if realistic is None or paper is None:
        return Answer(f"{text}, and refining.")
    is_mimicked = paper.has_evidence and paper.ln_bayes - realistic.ln_bayes > WEAK_LN_BAYES
    strongest = max(realistic.absorbed, key=lambda term: term.ln_bayes)
    cause = f", as it lacks the galaxy's {strongest.name}" if is_mimicked and strongest.ln_bayes > WEAK_LN_BAYES else ""
    if found is realistic:
        return Answer(f"{text}. The paper's null gives {paper.ln_bayes:z.1f}{cause}.")
    return Answer(
        f"{text} against the paper's null{cause}. A realistic galaxy gives {realistic.ln_bayes:z.1f}.",
        Link("Use that null", settings={"search_null": "realistic"}),
        is_warning=is_mimicked and not realistic.has_evidence,
    )


def _statistics(snapshot: Snapshot) -> Table:
    found, check, (realistic, paper) = substructure.detection(snapshot), _check(snapshot), _both(snapshot)
    rows = [
        ("ln B", *(f"{each.ln_bayes:z.2f} ± {each.ln_bayes_err:.2f}" if each else "…" for each in (realistic, paper)))
    ]
    if check:
        cells = f"{check.ln_bayes:z.2f}", ""
        rows.append(("by nautilus", *(cells if found is realistic else reversed(cells))))
    for name in ("d_kl", "dic", "total_membership"):
        caption = STATISTICS[name].replace("Total membership", "stars in it")
        rows.append((caption, *(f"{getattr(each, name):.1f}" if each else "…" for each in (realistic, paper))))
    is_refining = snapshot.is_draft and not found.converged
    remarks = found.model.stars.notes
    notes = [note for note in found.notes[len(remarks) :] if not (is_refining and note.startswith("Not converged"))]
    return plots.table(
        f"Evidence · {found.model.stars.catalog.label}",
        rows,
        ("against", "a realistic galaxy", "the paper's null"),
        ["Refining…"] * is_refining + job_status(snapshot, "search_nautilus") + list(remarks),
        notes,
    )


def _absorbed(snapshot: Snapshot) -> Table:
    realistic = snapshot.changed(search_null="realistic")
    search = substructure.search_spec(realistic)
    model = search.model(substructure.stars(realistic), lambda _: snapshot.check_current())
    rows = [(name, size, f"{ln_bayes:z.1f}") for name, size, ln_bayes in model.null.absorbed]
    others = len(model.stars.catalog) - model.stars.n_members
    rows.append(("foreground", f"{others:,} of {len(model.stars.catalog):,} stars", ""))
    return plots.table(f"What the null absorbs · {model.stars.catalog.label}", rows, ("", "fitted", "ln B"))


def _modes(snapshot: Snapshot) -> Table:
    decimals = {"x_pc": 0, "y_pc": 0, "radius_pc": 0, "v_secondary_kms": 1, "sigma_secondary_kms": 1}
    rows = [
        (f"{mode.ln_bayes:z.1f}", *(f"{mode.parameters[name].value:.{places}f}" for name, places in decimals.items()))
        for mode in substructure.modes(snapshot)
    ]
    header = ("ln B", "x", "y", "r (pc)", "v", "σ (km/s)")
    title = f"Candidates · {substructure.stars(snapshot).catalog.label}"
    return plots.table(title, rows, header if rows else (), [] if rows else ["No place stands out."])


def _map(quantity: str, about: str) -> View:
    return View(
        lambda snapshot: plots.kinematic_map(substructure.maps(snapshot), quantity),
        about,
        "maximise ∏ N(v; v̄, σ² + error²) in the window",
        WINDOW,
        on_click=Explorer.plant_at,
    )


VIEWS = {
    "centre": View(
        lambda snapshot: plots.centre_posterior(substructure.detection(snapshot), snapshot.extent, _check(snapshot)),
        "Orange is where an object's centre could be, and blue stars probably belong to it. Click anywhere to plant "
        "a simulated object, and see whether it is found.",
        "P(v) = (1 − f) P_galaxy(v) + f N(v; v_object, σ_object), with f = 0 outside the disc",
        CUTS,
        on_click=Explorer.plant_at,
    ),
    "velocities": View(
        lambda snapshot: plots.velocity_histogram(substructure.detection(snapshot)),
        "The members' velocities, with each population scaled to its membership. An object hardly shows here: it "
        "stands out only in its own patch of sky.",
        "N = Σ membership",
        CUTS,
    ),
    "marginals": View(
        lambda snapshot: plots.marginals(substructure.detection(snapshot), _check(snapshot)),
        "Where a posterior lies on its dashed prior, the data have said nothing. Radius and share have logarithmic "
        "axes.",
        "posterior ∝ likelihood × prior",
        CUTS,
    ),
    "statistics": View(
        _statistics,
        "ln B above 1 is weak evidence, above 2.5 moderate, and above 5 strong. Its error is a 95% bound. The paper's "
        "null is one Gaussian, so any smooth departure from that counts as an object.",
        "B = Z(with an object) / Z(without)",
        ("search_null", *CUTS),
    ),
    "absorbed": View(
        _absorbed,
        "What a galaxy with no object can have, and the paper's null cannot. Each ln B is the evidence for that "
        "feature. Where one is strong, the paper's null sees a false object. A real object raises them a little too.",
        "v̄ = v₀ + gradient · position; ln σ = a cubic in radius; kurtosis free",
        is_slow=True,
    ),
    "modes": View(
        _modes,
        "Each separate candidate, with its own part of the Bayes factor.",
        "B = Σ B_mode + a diffuse rest",
        CUTS,
        is_slow=True,
    ),
    "search_corner": View(
        lambda snapshot: plots.posterior_corner(substructure.detection(snapshot), _check(snapshot)),
        "Every pair of the paper's eight parameters, close in if an object is found. v₀ and σ₀ are the primary's.",
        "posterior ∝ likelihood × prior",
        CUTS,
    ),
    "mean_map": _map(
        "v_kms", "The mean velocity in a moving window. A patch of one colour may be an object, or mere chance."
    ),
    "sigma_map": _map(
        "sigma_kms", "The dispersion in a moving window, less the measurement errors. A low patch is cold."
    ),
    "count_map": _map("count", "How many stars each window holds. Distrust the other maps where there are few."),
    **substructure_mocks.VIEWS,
    **substructure_objects.VIEWS,
}


def pages() -> dict[str, Page]:
    """The five pages of the Substructure tab."""
    search = Section("Search", [*CUTS, "search_null"])
    plant = (
        Button("Plant at the centre", lambda explorer: explorer.plant_at(0, 0)),
        Button("Unplant", lambda explorer: explorer.reset("planted")),
    )
    planting = [Section("Plant an object", [plant, "paper_objects"]), Section("What is planted", PLANTING, True)]
    other_priors = [f"search_{name}" for name in (*OBJECT_PARAMETERS[2:], *PRIMARY_PARAMETERS)]
    more = [
        Section("Other priors", other_priors, is_folded=True),
        Section(
            "Model and sampler",
            ["shape", "perspective", "sampler_seed", (job_button("Check with nautilus", "search_nautilus"), STOP)],
            is_folded=True,
        ),
    ]
    simulation = simulation_section("simulated_stars", "simulated_gradient_kms_kpc", "simulated_halo")
    return {
        "substructure": Page(
            "Search",
            ["centre statistics marginals", "velocities absorbed modes"],
            [search, *planting, *more, simulation],
            simulation_applies,
            has_draft=True,
            columns="1.4fr 1.1fr 1fr",
            rows="1.5fr 1fr",
            tab="Substructure",
            answer=_answer,
            results={"substructure": substructure.detection},
            is_always_saved=True,
        ),
        "maps": Page(
            "Maps",
            ["sigma_map mean_map", "count_map centre"],
            [Section("Maps", WINDOW), Section("Search", ["cut", "search_null"]), *planting, simulation],
            simulation_applies,
            has_draft=True,
            tab="Substructure",
            rank=1,
            answer=_answer,
        ),
        "search_corner": Page(
            "Corner",
            ["search_corner"],
            [search, *more],
            simulation_applies,
            has_draft=True,
            tab="Substructure",
            rank=2,
            answer=_answer,
        ),
        "significance": substructure_mocks.PAGE,
        "objects": substructure_objects.PAGE,
    }
