"""The star-by-star fits that a snapshot's choices stand for."""

from functools import partial
from typing import Any

from dsph_explorer.analysis.mass.fit import GravityComparison, fit_jeans, model_space
from dsph_explorer.analysis.mass.space import ModelSpace, free_parameters
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.state.jobs import Task
from dsph_explorer.state.mass import has_mond, held, tracer_choice, with_dicts
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings.posterior import prior_settings
from dsph_explorer.state.snapshot import Snapshot


def prior_names(snapshot: Snapshot) -> list[str]:
    return free_parameters(GRAVITIES[snapshot["gravity"]], snapshot.anisotropy)


def _posterior_options(snapshot: Snapshot, key: str) -> dict[str, Any]:
    names = free_parameters(GRAVITIES[key], snapshot.anisotropy)
    priors = tuple((name, snapshot[f"prior_{name}"]) for name in names if snapshot[f"prior_{name}"])
    options = {name: snapshot[name] for name in ("anisotropy", "marginalise")}
    return options | {"tracer": tracer_choice(snapshot, False), "priors": priors, "fixed": held(snapshot, key)}


def _sampling_options(snapshot: Snapshot, key: str) -> dict[str, Any]:
    return _posterior_options(snapshot, key) | {"seed": snapshot.sampler_seed}


def space(snapshot: Snapshot) -> ModelSpace:
    return with_dicts(
        model_space, snapshot.members, snapshot["gravity"], **_posterior_options(snapshot, snapshot["gravity"])
    )


def fit(snapshot: Snapshot, key: str | None = None) -> PosteriorFit:
    key = key or snapshot["gravity"]
    options = _sampling_options(snapshot, key)
    return snapshot.cached(with_dicts, fit_jeans, snapshot.members, key, engine="fast", **options)


def gravity_comparison(snapshot: Snapshot) -> GravityComparison:
    keys = dict.fromkeys(["cored", "nfw", *[snapshot["mond"]] * has_mond(snapshot), snapshot["gravity"]])
    return GravityComparison({key: fit(snapshot, key) for key in keys})


def nautilus_task(snapshot: Snapshot) -> Task:
    members, options = snapshot.members, _sampling_options(snapshot, snapshot["gravity"])
    sample = members.sample
    inputs = (
        members.stars.digest,
        members.stars.galaxy,
        sample.rows.tobytes(),
        sample.cut_kms.tobytes(),
        snapshot["gravity"],
    )
    run = partial(with_dicts, fit_jeans, members, snapshot["gravity"], engine="nautilus", **options)
    return Task("nautilus", (inputs, *options.items()), run)


TASKS = {"mass_nautilus": nautilus_task}


def _prior_limits(snapshot: Snapshot, name: str) -> tuple[float, float]:
    prior = space(snapshot).priors[name]
    return prior.low, prior.high  # type: ignore[union-attr]


def control_rules() -> dict[str, ControlRule]:
    """By setting."""
    names = [setting.name for setting in prior_settings() if setting.is_range]
    return {name: ControlRule(partial(_prior_limits, name=name.removeprefix("prior_"))) for name in names}
