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
from dsph_explorer.analysis.substructure.maps import KinematicMaps, kinematic_maps
from dsph_explorer.analysis.substructure.modes import Mode, find_modes
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS, UNCUT_METHODS, SearchPriors, SearchStars
from dsph_explorer.data.planting import Secondary, plant
from dsph_explorer.progress import OnProgress, Progress
from dsph_explorer.state.jobs import Task
from dsph_explorer.state.snapshot import Snapshot

# A draft stops after this long, at its second round, or at its first if that has enough effective samples to draw.
DRAFT_S, DRAFT_SAMPLES = 0.01, 100


def _searched(members: Membership, planted: tuple[tuple, ...]) -> SearchStars:
    stars = replace(members.stars, p_member=members.probability)
    return SearchStars.of(plant(stars, *(Secondary(*row) for row in planted)) if planted else stars)


def stars(now: Snapshot) -> SearchStars:
    """The chosen method's members if it makes no velocity cut; otherwise the flagged ones, or the mixture's."""
    generous = "mixture" if now.stars.p_member is None else "flag"
    return now.memo(
        _searched, now.members_by(now["method"] if now["method"] in UNCUT_METHODS else generous), now["planted"]
    )


def preset(now: Snapshot, cut: int | None = None) -> SearchPriors:
    """From the stars before planting, so that planting does not move the priors."""
    return SearchPriors.preset(stars(now.changed(planted=())), cut or now["cut"])


def priors(now: Snapshot) -> SearchPriors:
    return preset(now).changed(**{name: now[f"search_{name}"] for name in PARAMETER_CAPTIONS if now[f"search_{name}"]})


class _GoodEnough(Exception):
    pass


def _until_outdated(now: Snapshot) -> OnProgress:
    return lambda _: now.check_current()


def _refined(now: Snapshot, search: partial) -> Detection:
    """A draft stops after its first rounds, unless the full answer is at hand already."""
    key = (search.args, *search.keywords.items())
    if not now.is_draft or now.memo.has(search.func, key):
        return now.memo.get(search.func, key, partial(search, on_progress=_until_outdated(now)))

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

    return now.memo.get((search.func, "draft"), key, draft, keep=1)


def _on_stars(now: Snapshot, function: Callable[..., Any], *args: Any, **options: Any) -> partial:
    return partial(function, stars(now), *args, priors=priors(now), seed=now["sampler_seed"], **options)


def _search(now: Snapshot) -> partial:
    return _on_stars(now, detect, shape=now["shape"], perspective=now["perspective"])


def detection(now: Snapshot) -> Detection:
    return _refined(now, _search(now))


def modes(now: Snapshot) -> list[Mode]:
    found = detection(now)
    return now.memo.get(find_modes, found, partial(find_modes, found.model, found.seed, _until_outdated(now)))


def box_centres(now: Snapshot) -> dict[str, float]:
    """Where the boxes stand unless the user has moved them: on the two strongest modes, or either side."""
    field = preset(now, 2).x_pc[1]
    found = now.memo(pair_centres, stars(now))
    if len(found) < 2:
        found = [(-0.4 * field if found and found[0][0] > 0 else 0.4 * field, 0.0), *(found or [(-0.4 * field, 0.0)])]
    return {f"box_{axis}{k + 1}_pc": float(round(found[k][i])) for k in range(2) for i, axis in enumerate("xy")}


def pair(now: Snapshot) -> Detection:
    x1, y1, x2, y2 = (default if now[name] is None else now[name] for name, default in box_centres(now).items())
    options = {"perspective": now["perspective"], "seed": now["sampler_seed"]}
    return _refined(now, partial(detect_pair, stars(now), ((x1, y1), (x2, y2)), now["box_pc"], **options))


def maps(now: Snapshot) -> KinematicMaps:
    return now.memo(kinematic_maps, stars(now), now["window_arcmin"], now["fewest_stars"])


def object_to_plant(now: Snapshot, x_pc: float = 0.0, y_pc: float = 0.0) -> Secondary:
    radius_pc = now["plant_radius_pc"] or preset(now).radius_pc[1] / 2
    return Secondary(
        x_pc, y_pc, radius_pc, *(now[f"plant_{name}"] for name in ("v_offset_kms", "sigma_kms", "fraction", "shape"))
    )


def _task(label: str, run: partial) -> Task:
    searched, *others = run.args
    return Task(
        label, (searched.catalog.digest, searched.frame, searched.rows.tobytes(), *others, *run.keywords.items()), run
    )


def nautilus_task(now: Snapshot) -> Task:
    return _task("nautilus", partial(_search(now), engine="nautilus"))


def mocks_task(now: Snapshot, kind: str) -> Task:
    return _task(KINDS[kind], _on_stars(now, calibrate, kind=kind, n_mocks=now["n_mocks"]))


def sensitivity_task(now: Snapshot) -> Task:
    return _task("Sensitivity map", _on_stars(now, sensitivity_map, object_to_plant(now)))
