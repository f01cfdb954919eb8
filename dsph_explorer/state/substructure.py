"""The searches, mocks and objects that a snapshot's choices stand for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.substructure.campaigns import KINDS, CalibrationSpec
from dsph_explorer.analysis.substructure.injections import MAP_CELLS, InjectionSpec
from dsph_explorer.analysis.substructure.maps import KinematicMaps, MapsSpec, default_window_arcmin
from dsph_explorer.analysis.substructure.modes import Mode
from dsph_explorer.analysis.substructure.recipe import search_recipe
from dsph_explorer.analysis.substructure.result import WEAK_LN_BAYES, Detection
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS, SearchPriors
from dsph_explorer.analysis.substructure.spec import Centre, ModesSpec, PairSpec, SearchSpec, centres_of, named_limits
from dsph_explorer.analysis.substructure.stars import SearchStars, uncut_spec
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.planting import Secondary, plant
from dsph_explorer.identity import Spec
from dsph_explorer.state import membership
from dsph_explorer.state.jobs import Task
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings import Limits
from dsph_explorer.state.snapshot import Snapshot

# A round with fewer effective samples than this would draw as a few spikes. Among many stars a round takes so long
# that the first is drawn anyway.
DRAFT_SAMPLES, MANY_STARS = 10, 5000
# The settings of each box's centre.
BOXES = (("box_x1_pc", "box_y1_pc"), ("box_x2_pc", "box_y2_pc"))


def null_name(snapshot: Snapshot) -> str:
    """The null in force: "realistic" or "paper"."""
    return snapshot.search_null or ("paper" if snapshot.as_published else "realistic")


def search_spec(snapshot: Snapshot) -> SearchSpec:
    """The search that is shown."""
    return snapshot.once(_search_spec)


def _search_spec(snapshot: Snapshot) -> SearchSpec:
    limits = {name: snapshot[f"search_{name}"] for name in PARAMETER_CAPTIONS if snapshot[f"search_{name}"]}
    recipe = search_recipe(null_name(snapshot) == "paper")
    return SearchSpec(
        snapshot.cut, named_limits(limits), snapshot.shape, snapshot.perspective, recipe, seed=snapshot.sampler_seed
    )


def _planted_among(members: Membership, planted: tuple[tuple[Any, ...], ...]) -> Catalog:
    return plant(replace(members.stars, p_member=members.probability), *(Secondary(*row) for row in planted))


def stars(snapshot: Snapshot) -> SearchStars:
    """The stars that `detect` would take from the chosen members, once any objects are planted among them."""
    return snapshot.once(_stars)


def _stars(snapshot: Snapshot) -> SearchStars:
    recipe = search_recipe(null_name(snapshot) == "paper")
    spec = uncut_spec(membership.spec(snapshot), snapshot.stars, recipe)
    members = snapshot.result(spec, snapshot.stars)
    if snapshot.planted:
        members = snapshot.result(spec, snapshot.cached(_planted_among, members, snapshot.planted))
    return snapshot.cached(SearchStars.of, members, recipe)


def _is_fit_to_draw(found: Detection) -> bool:
    return found.posterior.effective_size > DRAFT_SAMPLES or len(found.model.stars) > MANY_STARS


def detection(snapshot: Snapshot) -> Detection:
    """The search's result, or in a draft its first rounds'."""
    return snapshot.draft(search_spec(snapshot), stars(snapshot), _is_fit_to_draw)


def under_other_null(snapshot: Snapshot) -> Detection | None:
    """The same search against the null that is not shown. A draft does not wait for it."""
    other = snapshot.changed(search_null="realistic" if null_name(snapshot) == "paper" else "paper")
    if snapshot.is_draft and not (null_name(other) == "paper" and other.has_result(search_spec(other), stars(other))):
        return None
    return detection(other)


def modes(snapshot: Snapshot) -> list[Mode]:
    """The search's separate candidates, strongest first."""
    return snapshot.result(ModesSpec(search_spec(snapshot)), stars(snapshot))


def found_centres(snapshot: Snapshot) -> tuple[Centre, ...] | None:
    """Where the search has evidence for objects. None in a draft that would have to wait to know."""
    search, searched = search_spec(snapshot), stars(snapshot)
    if snapshot.is_draft and not snapshot.has_result(search, searched):
        return None
    if not snapshot.result(search, searched).has_evidence:
        return ()
    if snapshot.is_draft and not snapshot.has_result(ModesSpec(search), searched):
        return None
    # The strongest mode stands for the detection, even if the diffuse rest is what lifts ln B over the line.
    strongest, others = modes(snapshot)[:1], modes(snapshot)[1:]
    return centres_of(strongest + [mode for mode in others if mode.ln_bayes >= WEAK_LN_BAYES])


def boxes(snapshot: Snapshot) -> dict[int, Centre]:
    """The centre of each box, by its index: on an object that was found, or where the user has put it."""
    found, centres = found_centres(snapshot) or (), {}
    for k, names in enumerate(BOXES):
        x, y = (snapshot[name] for name in names)
        if k < len(found) or x is not None or y is not None:
            found_x, found_y = found[k] if k < len(found) else (0, 0)
            centres[k] = (round(found_x) if x is None else x, round(found_y) if y is None else y)
    return centres


def pair(snapshot: Snapshot) -> Detection | None:
    """The objects in the `boxes`, fitted together. None if there are no boxes."""
    if not (centres := tuple(boxes(snapshot).values())):
        return None
    return snapshot.draft(PairSpec(search_spec(snapshot), centres, snapshot.box_pc), stars(snapshot), _is_fit_to_draw)


def maps(snapshot: Snapshot) -> KinematicMaps:
    """The maps of the searched stars."""
    search = search_spec(snapshot)
    # Only the primary matters to them, so that they are not made again when the object's priors move.
    primary = tuple(item for item in search.priors if "primary" in item[0])
    search = SearchSpec(priors=primary, perspective=search.perspective, recipe=search.recipe)
    spec = MapsSpec(search, snapshot.window_arcmin, snapshot.fewest_stars, snapshot.residual_maps)
    return snapshot.result(spec, stars(snapshot))


def _preset(snapshot: Snapshot, cut: int | None = None) -> SearchPriors:
    return snapshot.cached(SearchPriors.preset, stars(snapshot), cut or snapshot.cut)


def object_to_plant(snapshot: Snapshot, x_pc: float = 0.0, y_pc: float = 0.0) -> Secondary:
    """The object that a click at this place would plant. By default it is half as large as the search allows."""
    radius_pc = snapshot.plant_radius_pc or _preset(snapshot).radius_pc[1] / 2
    kinematics = snapshot.plant_v_offset_kms, snapshot.plant_sigma_kms
    return Secondary(x_pc, y_pc, radius_pc, *kinematics, snapshot.plant_fraction, snapshot.plant_shape)


def _task(label: str, spec: Spec[Any, Any], snapshot: Snapshot) -> Task:
    searched = stars(snapshot)
    return Task(label, spec.key(searched), partial(spec.run, searched))


def _nautilus_task(snapshot: Snapshot) -> Task:
    return _task("nautilus", replace(search_spec(snapshot), engine="nautilus"), snapshot)


def _mocks_task(snapshot: Snapshot, kind: str) -> Task:
    return _task(KINDS[kind], CalibrationSpec(search_spec(snapshot), kind, snapshot.n_mocks), snapshot)


def _sensitivity_task(snapshot: Snapshot) -> Task:
    spec = InjectionSpec(search_spec(snapshot), object_to_plant(snapshot), cells=MAP_CELLS)
    return _task("Sensitivity map", spec, snapshot)


TASKS: dict[str, Callable[[Snapshot], Task]] = {
    "search_nautilus": _nautilus_task,
    "null": partial(_mocks_task, kind="null"),
    "scrambled": partial(_mocks_task, kind="scrambled"),
    "sensitivity": _sensitivity_task,
}


def _preset_limits(snapshot: Snapshot, name: str, cut: int | None = None) -> Limits:
    return getattr(_preset(snapshot, cut), name)


def _prior_span(snapshot: Snapshot, name: str) -> Limits:
    """The widest preset's, with half as much again on each side."""
    low, high = _preset_limits(snapshot, name, 2)
    if name == "radius_pc":
        return low / 2, 2 * high
    margin = (high - low) / 2
    return max(low - margin, 0) if "sigma" in name else low - margin, high + margin


def _box_coordinate(snapshot: Snapshot, box: int, axis: int) -> float:
    return boxes(snapshot).get(box, (0, 0))[axis]


def control_rules() -> dict[str, ControlRule]:
    """The automatic values and spans of this area's controls, by setting."""
    rules = {
        "search_null": ControlRule(null_name),
        "window_arcmin": ControlRule(lambda snapshot: default_window_arcmin(stars(snapshot))),
        "plant_radius_pc": ControlRule(lambda snapshot: object_to_plant(snapshot).radius_pc),
        "box_pc": ControlRule(lambda snapshot: round(PairSpec().half_width_pc(stars(snapshot)))),
    }
    for name in PARAMETER_CAPTIONS:
        span = None if name == "fraction" else partial(_prior_span, name=name)
        rules[f"search_{name}"] = ControlRule(partial(_preset_limits, name=name), span)
    for box, names in enumerate(BOXES):
        for axis, (name, along) in enumerate(zip(names, ("x_pc", "y_pc"), strict=True)):
            automatic = partial(_box_coordinate, box=box, axis=axis)
            rules[name] = ControlRule(automatic, partial(_preset_limits, name=along, cut=2))
    return rules
