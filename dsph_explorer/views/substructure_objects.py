"""The Objects page: what the search found, or what the user's own boxes hold."""

from dataclasses import replace

from dsph_explorer.analysis.substructure.nature import ObjectNature, describe_object
from dsph_explorer.analysis.substructure.perspective import TREATMENTS, fit_perspective
from dsph_explorer.analysis.substructure.result import Detection
from dsph_explorer.analysis.substructure.search import OBJECT_PARAMETERS, PARAMETER_CAPTIONS
from dsph_explorer.analysis.substructure.spec import PairSpec
from dsph_explorer.errors import NotApplicable
from dsph_explorer.plots import substructure as plots
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import substructure
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.substructure import BOXES
from dsph_explorer.views.base import Answer, Button, Page, Section, View
from dsph_explorer.views.simulation import simulation_applies

BOX_SETTINGS = (*BOXES[0], *BOXES[1])


def _fit(snapshot: Snapshot) -> Detection:
    if found := substructure.pair(snapshot):
        return found
    is_known = substructure.found_centres(snapshot) is not None
    raise NotApplicable("No object was found, so there is none to describe." if is_known else "Looking for objects…")


def _is_placed(snapshot: Snapshot, box: int) -> bool:
    return any(snapshot[name] is not None for name in BOXES[box])


def _answer(snapshot: Snapshot) -> Answer:
    found, centres = substructure.detection(snapshot), substructure.found_centres(snapshot)
    label, boxes = found.model.stars.catalog.label, substructure.boxes(snapshot)
    if centres is None:
        return Answer(f"Looking for objects in {label}…")
    how_many = ("No object was", "One object was", "Two objects were")[len(centres)]
    text = f"{how_many} found in {label}, where ln B = {found.ln_bayes:z.1f}"
    if placed := [str(box + 1) for box in boxes if _is_placed(snapshot, box)]:
        whose = f"You placed box {' and '.join(placed)}"
        return Answer(f"{text}. {whose}: a box always yields some object, which is no evidence.", is_warning=True)
    if not boxes:
        return Answer(f"{text}. To fit one anyway, click on the map to place a box.")
    fit = _fit(snapshot)
    each = (
        f"{held:.0f} stars with σ = {fit.interval('sigma_secondary_kms', k).value:.1f} km/s"
        for k, held in enumerate(fit.membership_by_object.sum(axis=1))
    )
    return Answer(f"{text}: {', and '.join(each)}.")


def _map(snapshot: Snapshot) -> Chart:
    return plots.centre_posterior(substructure.pair(snapshot) or substructure.detection(snapshot), snapshot.extent)


def _place_box(explorer: Explorer, x_pc: float, y_pc: float) -> None:
    explorer.update(**dict(zip(BOXES[explorer.object_shown], (round(x_pc), round(y_pc)), strict=True)))


def _table(snapshot: Snapshot) -> Table:
    fit, boxes = _fit(snapshot), substructure.boxes(snapshot)
    rows = [
        (
            PARAMETER_CAPTIONS[name].removeprefix("Object "),
            *(f"{fit.interval(name, k).value:.{'kms' in name:d}f}" for k in range(len(boxes))),
        )
        for name in OBJECT_PARAMETERS[:5]
    ]
    rows.append(("members", *(f"{count:.1f}" for count in fit.membership_by_object.sum(axis=1))))
    rows.append(("f_local", *(f"{fit.f_local(k):.0%}" for k in range(len(boxes)))))
    header = ("", *(f"Object {box + 1}" + " (your box)" * _is_placed(snapshot, box) for box in boxes))
    return plots.table(f"Fitted in boxes · {fit.model.stars.catalog.label}", rows, header)


def _nature(snapshot: Snapshot) -> ObjectNature:
    fit, boxes = _fit(snapshot), list(substructure.boxes(snapshot))
    if snapshot.object_shown not in boxes:
        raise NotApplicable(f"There is no object {snapshot.object_shown + 1}. Click on the map to place its box.")
    nature = describe_object(fit, boxes.index(snapshot.object_shown))
    if nature.caveat:
        raise NotApplicable(nature.caveat)
    return nature


def _nature_table(snapshot: Snapshot) -> Table:
    nature = _nature(snapshot)
    return plots.table(f"If it is real · {nature.label}", nature.summary())


def _perspective(snapshot: Snapshot) -> Table:
    stars, fit = substructure.stars(snapshot), substructure.pair(snapshot)
    motions = [fit_perspective(fit or substructure.detection(snapshot), "alone")]
    if fit:
        search, centres = replace(fit.search, perspective=True), tuple(substructure.boxes(snapshot).values())
        joint = snapshot.result(PairSpec(search, centres, snapshot.box_pc), stars)
        motions += [fit_perspective(joint, "joint"), fit_perspective(fit, "weight"), fit_perspective(fit, "remove")]
    rows = [
        (
            TREATMENTS[motion.treatment],
            *(f"{value:.2f} ± {error:.2f}" for value, error in zip(motion.pm_masyr, motion.pm_err_masyr, strict=True)),
        )
        for motion in motions
    ]
    remark = f"As rotation instead, the first is {motions[0].rotation_kms:.1f} km/s at the half-light radius."
    return plots.table(f"Perspective motion · {stars.catalog.label}", rows, ("mas/yr", "μ east", "μ north"), [remark])


VIEWS = {
    "pair": View(
        _map,
        "What was found is fitted again, each object confined to its box. Click to put the chosen object's box "
        "somewhere else. Such a fit describes an object, but is no test that it is there.",
        "P(v) = f₀ P_galaxy + f₁ N₁ + f₂ N₂",
        ("object_shown", "box_pc"),
        on_click=_place_box,
    ),
    "pair_velocities": View(
        lambda snapshot: plots.velocity_histogram(_fit(snapshot)), "All the populations.", "N = Σ membership"
    ),
    "pair_table": View(
        _table, "Posterior medians. f_local is the object's share of the stars within its radius.", controls=("box_pc",)
    ),
    "nature": View(
        _nature_table,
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

PAGE = Page(
    "Objects",
    ["pair pair_table nature", "pair_velocities jacobi perspective"],
    [
        Section(
            "Boxes",
            ["object_shown", "box_pc", (Button("Remove my boxes", lambda explorer: explorer.reset(*BOX_SETTINGS)),)],
        ),
        Section("The search", ["cut", "search_null", "shape", "perspective", "paper_objects", "seed"]),
        Section("Place boxes by number", BOX_SETTINGS, is_folded=True),
    ],
    simulation_applies,
    has_draft=True,
    columns="1.4fr 1fr 1.15fr",
    rows="1.35fr 1fr",
    tab="Substructure",
    rank=4,
    answer=_answer,
    results={"objects": _fit},
)
