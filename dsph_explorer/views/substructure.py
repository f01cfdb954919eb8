"""The Substructure pages."""

from functools import partial

from dsph_explorer.analysis.substructure.campaigns import KINDS, MOCK_GOAL, Calibration
from dsph_explorer.analysis.substructure.detection import STATISTICS, Detection
from dsph_explorer.analysis.substructure.nature import ObjectNature, describe_object
from dsph_explorer.analysis.substructure.perspective import TREATMENTS, fit_perspective
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS
from dsph_explorer.plots import substructure as plots
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import substructure
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import STOP, Button, Page, View, job_button, job_result, job_status
from dsph_explorer.views.membership import applies

CUTS = ("cut", "search_v_secondary_kms", "search_sigma_secondary_kms")
OTHER_PRIORS = [f"search_{name}" for name in (*list(PARAMETER_CAPTIONS)[4:], *list(PARAMETER_CAPTIONS)[:2])]
PLANTING = ["plant_radius_pc", "plant_v_offset_kms", "plant_sigma_kms", "plant_fraction", "plant_shape"]
SEEDS = ("seed", "sampler_seed")
WINDOW = ("window_arcmin", "fewest_stars")


def _label(snapshot: Snapshot) -> str:
    """Real stars count as simulated once an object is planted among them."""
    return substructure.stars(snapshot).catalog.label


def _check(snapshot: Snapshot) -> Detection | None:
    return job_result(snapshot, "search_nautilus")


def _statistics(snapshot: Snapshot) -> Table:
    found, check = substructure.detection(snapshot), _check(snapshot)
    rows = found.statistics() + ([("nautilus", f"ln B {check.ln_bayes:.2f}, D_KL {check.d_kl:.1f}")] if check else [])
    is_refining = snapshot.is_draft and not found.converged
    notes = [note for note in found.notes if not (is_refining and note.startswith("Not converged"))]
    return Table(
        found.title(),
        rows,
        remarks=["Refining…"] * is_refining + job_status(snapshot, "search_nautilus"),
        warnings=notes,
    )


def _modes(snapshot: Snapshot) -> Table:
    names = ("x_pc", "y_pc", "radius_pc", "v_secondary_kms", "sigma_secondary_kms")
    modes = substructure.modes(snapshot)
    rows = [
        (f"{mode.ln_bayes:.1f}", *(f"{mode.parameters[name].value:.{'kms' in name:d}f}" for name in names))
        for mode in modes
    ]
    header = ("ln B", "x", "y", "r (pc)", "v", "σ (km/s)")
    return Table(
        f"Separate modes · {_label(snapshot)}", rows, header if rows else (), [] if rows else ["No place stands out."]
    )


def _calibrations(snapshot: Snapshot) -> list[Calibration]:
    return [mocks for kind in KINDS if (mocks := job_result(snapshot, kind))]


def _mocks(snapshot: Snapshot, statistic: str) -> Chart:
    done = _calibrations(snapshot)
    observed = done[0].observed[statistic] if done else getattr(substructure.detection(snapshot), statistic)
    return plots.mock_histogram(_label(snapshot), done, statistic, observed)


def _confidence(snapshot: Snapshot) -> Table:
    done = _calibrations(snapshot)
    rows = [
        (caption, *(f"{mocks.confidence_text(name)} ({mocks.threshold(name):.2f})" for mocks in done))
        for name, caption in STATISTICS.items()
    ]
    remarks = [
        "The share of mocks that the data beat, and the mocks' 95% level. Data and mocks are integrated alike, to "
        f"±{MOCK_GOAL.tolerance} in ln B."
    ]
    header = ("", *(KINDS[mocks.kind] for mocks in done))
    status = job_status(snapshot, *KINDS, "sensitivity")
    return Table(
        f"Confidence · {_label(snapshot)}",
        rows if done else [],
        header if done else (),
        (remarks if done else ["Press Null mocks or Scrambled to see how often chance gives such values."]) + status,
    )


def _pair_table(snapshot: Snapshot) -> Table:
    found = substructure.pair(snapshot)
    rows = [
        (
            PARAMETER_CAPTIONS[name].removeprefix("Object "),
            *(f"{found.interval(name, k).value:.{'kms' in name:d}f}" for k in range(2)),
        )
        for name in list(PARAMETER_CAPTIONS)[2:7]
    ]
    rows.append(("members", *(f"{count:.1f}" for count in found.membership_by_object.sum(axis=1))))
    rows.append(("f_local", *(f"{found.f_local(k):.0%}" for k in range(2))))
    remark = f"ln B = {found.ln_bayes:.1f} is no test, since the boxes were placed by looking at these stars."
    return Table(f"Two objects at once · {_label(snapshot)}", rows, ("", "Object 1", "Object 2"), [remark])


def _nature(snapshot: Snapshot) -> ObjectNature:
    return describe_object(substructure.pair(snapshot), snapshot.object_shown)


def _perspective(snapshot: Snapshot) -> Table:
    found, rows = substructure.pair(snapshot), []
    joint = substructure.pair(snapshot.changed(perspective=True))
    for treatment, caption in TREATMENTS.items():
        motion = fit_perspective(joint if treatment == "joint" else found, treatment)
        rows.append((caption, *(text for _, text in motion.summary())))
    return Table(
        f"Perspective motion · {_label(snapshot)}", rows, ("", "v east, north (km/s)", "μ (mas/yr)", "rotation (km/s)")
    )


def _map(quantity: str, about: str) -> View:
    equation = "maximise ∏ N(v; v̄, σ² + error²) in the window"
    return View(
        lambda snapshot: plots.kinematic_map(substructure.maps(snapshot), quantity),
        about,
        equation,
        WINDOW,
        plants=True,
    )


def _histogram(statistic: str, about: str, equation: str) -> View:
    return View(
        partial(_mocks, statistic=statistic),
        about + " The mocks hold no object, so they show what chance alone gives.",
        equation,
    )


VIEWS = {
    "centre": View(
        lambda snapshot: plots.centre_posterior(substructure.detection(snapshot), snapshot.extent, _check(snapshot)),
        "Orange is where an object's centre could be, and blue stars probably belong to it. Click anywhere to plant "
        "a simulated object, and see whether it is found.",
        "P(v) = (1 − f) N(v; v₀, σ₀) + f N(v; v_object, σ_object), with f = 0 outside the disc",
        CUTS,
        plants=True,
    ),
    "velocities": View(
        lambda snapshot: plots.velocity_histogram(substructure.detection(snapshot)),
        "The members' velocities, with each population's Gaussian scaled to its membership. An object hardly shows "
        "here: it stands out only in its own patch of sky.",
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
        "ln B above 1 is weak evidence, above 2.5 moderate, and above 5 strong. Its error is a 95% bound.",
        "B = Z(with an object) / Z(without)",
        CUTS,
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
        "Every pair of the eight parameters, over the whole prior. v₀ and σ₀ are the primary's.",
        "posterior ∝ likelihood × prior",
        CUTS,
    ),
    "mean_map": _map(
        "v_kms",
        "The mean velocity in a moving window. A patch of one colour may be an object, or the chance of a few stars.",
    ),
    "sigma_map": _map(
        "sigma_kms", "The dispersion in a moving window, less the measurement errors. A dark patch is cold."
    ),
    "count_map": _map("count", "How many stars each window holds. Distrust the other maps where there are few."),
    "mocks_ln_bayes": _histogram("ln_bayes", "The Bayes factor.", "ln B = ln Z − ln Z₀"),
    "mocks_d_kl": _histogram("d_kl", "The information gained by allowing an object.", "D_KL = ⟨ln L − ln L₀⟩ − ln B"),
    "mocks_dic": _histogram(
        "dic", "The deviance information criterion; lower favours an object.", "DIC = 2 ln L(⟨θ⟩) + 2 ln Z − 4⟨ln L⟩"
    ),
    "mocks_membership": _histogram("total_membership", "How many stars the object holds.", "Σ f N_object / P(v)"),
    "confidence": View(
        _confidence,
        "Null mocks redraw the velocities from one Gaussian; scrambled ones shuffle them.",
        controls=("n_mocks",),
    ),
    "sensitivity": View(
        lambda snapshot: plots.sensitivity(substructure.stars(snapshot), job_result(snapshot, "sensitivity")),
        "The planted object is put in each cell in turn, ten times. Where it is missed, this catalogue rules nothing "
        "out.",
        "found if ln B > 2.5 in the right place",
    ),
    "pair": View(
        lambda snapshot: plots.centre_posterior(substructure.pair(snapshot), snapshot.extent),
        "Two objects fitted together, each confined to its box. The first has Cut 1's priors, the second Cut 2's.",
        "P(v) = f₀ N₀ + f₁ N₁ + f₂ N₂",
        ("box_pc",),
    ),
    "pair_velocities": View(
        lambda snapshot: plots.velocity_histogram(substructure.pair(snapshot)),
        "All three populations.",
        "N = Σ membership",
    ),
    "pair_table": View(
        _pair_table,
        "Posterior medians. f_local is the object's share of the stars within its radius.",
        controls=("box_pc",),
    ),
    "nature": View(
        lambda snapshot: Table((nature := _nature(snapshot)).title(), nature.summary()),
        "These hold only if the object is real and in equilibrium. Stars alone are taken to have M/L = 2, and "
        "binaries to add 30%.",
        "M½ = 3σ² r½ / G",
        ("object_shown",),
    ),
    "jacobi": View(
        lambda snapshot: plots.jacobi_radius(_nature(snapshot)),
        "The host's tide strips what lies beyond the Jacobi radius. The object can survive only at distances where "
        "that exceeds its size.",
        "r_J = d [m / (M(<d) (3 − d ln M / d ln r))]^⅓",
        ("object_shown",),
    ),
    "perspective": View(
        _perspective,
        "Transverse motion gives a velocity gradient across the sky, which rotation or an offset object can mimic.",
        "v = v_sys + 4.74 D (μ_east E + μ_north N)",
        is_slow=True,
    ),
}


NAUTILUS = (job_button("Check with nautilus", "search_nautilus"), STOP)
UNPLANT = (
    Button("Plant at the centre", lambda explorer: explorer.plant_at(0, 0)),
    Button("Unplant", lambda explorer: explorer.reset("planted")),
)
PAGES = {
    "substructure": Page(
        "Search",
        ["centre centre marginals", "centre centre marginals", "velocities statistics modes"],
        [*CUTS, NAUTILUS, "paper_objects", UNPLANT, *OTHER_PRIORS, *PLANTING, "shape", "perspective", *SEEDS],
        applies,
        has_draft=True,
        rows="1fr 1fr 1.45fr",
    ),
    "maps": Page(
        "Maps",
        ["sigma_map mean_map", "count_map centre"],
        [*WINDOW, "cut", "paper_objects", UNPLANT, *PLANTING, "seed"],
        applies,
        has_draft=True,
    ),
    "search_corner": Page(
        "Corner", ["search_corner"], [*CUTS, NAUTILUS, *OTHER_PRIORS, "shape", "perspective"], applies, has_draft=True
    ),
    "significance": Page(
        "Mocks",
        ["mocks_ln_bayes mocks_d_kl confidence", "mocks_dic mocks_membership sensitivity"],
        [
            "cut",
            "n_mocks",
            "sampler_seed",
            (job_button("Null mocks", "null"), job_button("Scrambled", "scrambled")),
            (job_button("Sensitivity map", "sensitivity"), STOP),
            "paper_objects",
            *PLANTING,
        ],
        applies,
        has_draft=True,
    ),
    "objects": Page(
        "Objects",
        ["pair pair_velocities pair_table", "jacobi perspective nature"],
        [
            "object_shown",
            "box_pc",
            "box_x1_pc",
            "box_y1_pc",
            "box_x2_pc",
            "box_y2_pc",
            "perspective",
            "paper_objects",
            "seed",
        ],
        applies,
        has_draft=True,
    ),
}


def pages() -> dict[str, Page]:
    return PAGES
