"""The searches, mocks and objects that a snapshot's choices stand for."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.analysis.substructure.campaigns import KINDS, calibrate, sensitivity_map
from dsph_explorer.analysis.substructure.detection import Detection, detect, detect_pair, pair_centres
from dsph_explorer.analysis.substructure.maps import KinematicMaps, default_window_arcmin, kinematic_maps
from dsph_explorer.analysis.substructure.modes import Mode, find_modes
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS, UNCUT_METHODS, SearchPriors, SearchStars
from dsph_explorer.data.planting import Secondary, plant
from dsph_explorer.progress import OnProgress, Progress
from dsph_explorer.state import membership as membership_state
from dsph_explorer.state.jobs import Task
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings import Limits
from dsph_explorer.state.snapshot import Snapshot

# A draft stops after this long, at its second round, or at its first if that has enough effective samples to draw.
DRAFT_S, DRAFT_SAMPLES = 0.01, 100


def _searched(members: Membership, planted: tuple[tuple, ...]) -> SearchStars:
    stars = replace(members.stars, p_member=members.probability)
    return SearchStars.of(plant(stars, *(Secondary(*row) for row in planted)) if planted else stars)


def stars(snapshot: Snapshot) -> SearchStars:
    """The chosen method's members if it makes no velocity cut; otherwise the flagged ones, or the mixture's."""
    generous = "mixture" if snapshot.stars.p_member is None else "flag"
    return snapshot.cached(
        _searched,
        membership_state.members_by(snapshot, snapshot.method if snapshot.method in UNCUT_METHODS else generous),
        snapshot.planted,
    )


def preset(snapshot: Snapshot, cut: int | None = None) -> SearchPriors:
    """From the stars before planting, so that planting does not move the priors."""
    return SearchPriors.preset(stars(snapshot.changed(planted=())), cut or snapshot.cut)


def priors(snapshot: Snapshot) -> SearchPriors:
    return preset(snapshot).changed(
        **{name: snapshot[f"search_{name}"] for name in PARAMETER_CAPTIONS if snapshot[f"search_{name}"]}
    )


class _GoodEnough(Exception):
    pass


def _until_outdated(snapshot: Snapshot) -> OnProgress:
    return lambda _: snapshot.check_current()


def _refined(snapshot: Snapshot, search: partial) -> Detection:
    """A draft stops after its first rounds, unless the full answer is at hand already."""
    key = (search.func, search.args, *search.keywords.items())
    if not snapshot.is_draft or key in snapshot.cache:
        return snapshot.cache.get(key, partial(search, on_progress=_until_outdated(snapshot)))

    def draft() -> Detection:
        deadline, found = time.perf_counter() + DRAFT_S, []

        def keep(progress: Progress) -> None:
            if progress.partial is None:
                return
            found.append(progress.partial)
            is_fit_to_draw = len(found) > 1 or found[0].posterior.effective_size > DRAFT_SAMPLES
            if time.perf_counter() > deadline and is_fit_to_draw:
                raise _GoodEnough

        with suppress(_GoodEnough):
            search(on_progress=keep)
        return found[-1]

    return snapshot.cache.get(("draft", key), draft)


def _on_stars(snapshot: Snapshot, function: Callable[..., Any], *args: Any, **options: Any) -> partial:
    return partial(function, stars(snapshot), *args, priors=priors(snapshot), seed=snapshot.sampler_seed, **options)


def _search(snapshot: Snapshot) -> partial:
    return _on_stars(snapshot, detect, shape=snapshot.shape, perspective=snapshot.perspective)


def detection(snapshot: Snapshot) -> Detection:
    return _refined(snapshot, _search(snapshot))


def modes(snapshot: Snapshot) -> list[Mode]:
    found = detection(snapshot)
    return snapshot.cache.get(
        (find_modes, found), partial(find_modes, found.model, found.seed, _until_outdated(snapshot))
    )


def box_centres(snapshot: Snapshot) -> dict[str, float]:
    """Where the boxes stand unless the user has moved them: on the two strongest modes, or either side."""
    field = preset(snapshot, 2).x_pc[1]
    found = snapshot.cached(pair_centres, stars(snapshot))
    if len(found) < 2:
        found = [(-0.4 * field if found and found[0][0] > 0 else 0.4 * field, 0.0), *(found or [(-0.4 * field, 0.0)])]
    return {f"box_{axis}{k + 1}_pc": float(round(found[k][i])) for k in range(2) for i, axis in enumerate("xy")}


def pair(snapshot: Snapshot) -> Detection:
    x1, y1, x2, y2 = (
        default if snapshot[name] is None else snapshot[name] for name, default in box_centres(snapshot).items()
    )
    options: dict[str, Any] = {"perspective": snapshot.perspective, "seed": snapshot.sampler_seed}
    return _refined(snapshot, partial(detect_pair, stars(snapshot), ((x1, y1), (x2, y2)), snapshot.box_pc, **options))


def maps(snapshot: Snapshot) -> KinematicMaps:
    return snapshot.cached(kinematic_maps, stars(snapshot), snapshot.window_arcmin, snapshot.fewest_stars)


def object_to_plant(snapshot: Snapshot, x_pc: float = 0.0, y_pc: float = 0.0) -> Secondary:
    radius_pc = snapshot.plant_radius_pc or preset(snapshot).radius_pc[1] / 2
    return Secondary(
        x_pc,
        y_pc,
        radius_pc,
        *(snapshot[f"plant_{name}"] for name in ("v_offset_kms", "sigma_kms", "fraction", "shape")),
    )


def _task(label: str, run: partial) -> Task:
    searched, *others = run.args
    return Task(
        label, (searched.catalog.digest, searched.frame, searched.rows.tobytes(), *others, *run.keywords.items()), run
    )


def nautilus_task(snapshot: Snapshot) -> Task:
    return _task("nautilus", partial(_search(snapshot), engine="nautilus"))


def mocks_task(snapshot: Snapshot, kind: str) -> Task:
    return _task(KINDS[kind], _on_stars(snapshot, calibrate, kind=kind, n_mocks=snapshot.n_mocks))


def sensitivity_task(snapshot: Snapshot) -> Task:
    return _task("Sensitivity map", _on_stars(snapshot, sensitivity_map, object_to_plant(snapshot)))


TASKS: dict[str, Callable[[Snapshot], Task]] = {
    "search_nautilus": nautilus_task,
    "null": partial(mocks_task, kind="null"),
    "scrambled": partial(mocks_task, kind="scrambled"),
    "sensitivity": sensitivity_task,
}


def _preset_limits(snapshot: Snapshot, name: str, cut: int | None = None) -> Limits:
    return getattr(preset(snapshot, cut), name)


def _prior_span(snapshot: Snapshot, name: str) -> Limits:
    """The widest preset's, with half as much again on each side."""
    low, high = _preset_limits(snapshot, name, 2)
    if name == "radius_pc":
        return low / 2, 2 * high
    margin = (high - low) / 2
    return max(low - margin, 0) if "sigma" in name else low - margin, high + margin


def _box_centre(snapshot: Snapshot, name: str) -> float:
    return box_centres(snapshot)[name]


def control_rules() -> dict[str, ControlRule]:
    """By setting."""
    rules = {
        "window_arcmin": ControlRule(lambda snapshot: default_window_arcmin(stars(snapshot))),
        "plant_radius_pc": ControlRule(lambda snapshot: object_to_plant(snapshot).radius_pc),
        "box_pc": ControlRule(lambda snapshot: round(preset(snapshot).x_pc[1] / 6)),
    }
    for name in PARAMETER_CAPTIONS:
        span = None if name == "fraction" else partial(_prior_span, name=name)
        rules[f"search_{name}"] = ControlRule(partial(_preset_limits, name=name), span)
    for axis in "xy":
        for name in (f"box_{axis}1_pc", f"box_{axis}2_pc"):
            rules[name] = ControlRule(
                partial(_box_centre, name=name), partial(_preset_limits, name=f"{axis}_pc", cut=2)
            )
    return rules
