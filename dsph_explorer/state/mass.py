"""The mass models and fits that a snapshot's choices stand for."""

from dataclasses import replace
from functools import partial
from typing import Any

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.census import FitPair, Weighing, three_star_masses
from dsph_explorer.analysis.mass.fit import GravityComparison, fit_jeans, model_space
from dsph_explorer.analysis.mass.space import ModelSpace, free_parameters, make_tracer
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.data.download import cache_path
from dsph_explorer.data.galaxy import GALAXIES
from dsph_explorer.errors import InputError
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.parameters import parameters_of
from dsph_explorer.state.jobs import Task
from dsph_explorer.state.snapshot import MYSTERY, Memo, Snapshot

Pairs = tuple[tuple[str, Any], ...]


def _tracer(now: Snapshot, as_published: bool) -> Any:
    if now["tracer"] == "sersic":
        return make_tracer(now.stars.galaxy, "sersic", now["sersic_index"])
    return None if as_published and now["tracer"] == "plummer" else now["tracer"]


def _held(now: Snapshot, key: str) -> Pairs:
    return tuple((name, now[name]) for name, declared in parameters_of(GRAVITIES[key]).items() if not declared.free)


def _with_dicts(function: Any, *args: Any, priors: Pairs = (), fixed: Pairs = (), **options: Any) -> Any:
    """The memo needs hashable arguments, and the fits take dictionaries."""
    return function(*args, priors=dict(priors), fixed=dict(fixed), **options)


def _binned(now: Snapshot, function: Any, which: str, **options: Any) -> Any:
    """`which` is "halo" or "mond"."""
    rise = (("beta_rise", now["beta_rise"]), ("beta_radius_pc", now["beta_radius_pc"])) if now["beta_rise"] else ()
    arguments = function, now.members, now[which], now["as_published"]
    options |= {"binned": True, "tracer": _tracer(now, now["as_published"]), "fixed": _held(now, now[which]) + rise}
    return now.memo.get(
        (function, which), (arguments, *options.items()), partial(_with_dicts, *arguments, **options), keep=4
    )


def best_fit(now: Snapshot, which: str) -> BinnedFit:
    return _binned(now, fit_jeans, which, bins=None if now["as_published"] else now["bins"])


def _space(now: Snapshot, which: str) -> ModelSpace:
    return _binned(now, model_space, which)


def halo_guess(now: Snapshot) -> dict[str, float]:
    """Round starting values of the right size, which leave the fitting to the user."""
    space = _space(now, "halo")
    half_light_pc = space.tracer.half_light_3d_pc
    radius_pc = float(f"{half_light_pc:.1g}")
    unit = replace(space.gravity, rho_msun_pc3=1.0, radius_pc=radius_pc)  # type: ignore[call-arg]
    density = wolf_mass_msun(now.extent.width_kms, half_light_pc) / float(unit.enclosed_mass(half_light_pc))  # type: ignore[attr-defined]
    return {"rho_msun_pc3": float(f"{0.7 * density:.1g}"), "radius_pc": radius_pc}


def slider_model(now: Snapshot, which: str) -> JeansModel:
    """The halo or MOND model that the sliders describe."""
    return now.memo.get((slider_model, which), (now.stars, *now.values.values()), partial(_at_sliders, now, which))


def _at_sliders(now: Snapshot, which: str) -> JeansModel:
    space = _space(now, which)
    values = {name: halo_guess(now)[name] if now[name] is None else now[name] for name in space.priors}
    if which == "mond" and now["mond_beta"] is not None:
        values["beta"] = now["mond_beta"]
    return space.model(values)


def has_mond(now: Snapshot) -> bool:
    return now.stars.galaxy.luminosity_lsun is not None


def prior_names(now: Snapshot) -> list[str]:
    return free_parameters(GRAVITIES[now["gravity"]], now["anisotropy"])


def _posterior_options(now: Snapshot, key: str) -> dict[str, Any]:
    names = free_parameters(GRAVITIES[key], now["anisotropy"])
    priors = tuple((name, now[f"prior_{name}"]) for name in names if now[f"prior_{name}"])
    options = {name: now[name] for name in ("anisotropy", "marginalise")}
    return options | {"tracer": _tracer(now, False), "priors": priors, "fixed": _held(now, key)}


def _sampling_options(now: Snapshot, key: str) -> dict[str, Any]:
    return _posterior_options(now, key) | {"seed": now["sampler_seed"]}


def posterior_space(now: Snapshot) -> ModelSpace:
    return _with_dicts(model_space, now.members, now["gravity"], **_posterior_options(now, now["gravity"]))


def posterior(now: Snapshot, key: str | None = None) -> PosteriorFit:
    key = key or now["gravity"]
    options = _sampling_options(now, key)
    compute = partial(_with_dicts, fit_jeans, now.members, key, engine="fast", **options)
    return now.memo.get((posterior, key), (now.members, *options.items()), compute, keep=1)


def gravity_comparison(now: Snapshot) -> GravityComparison:
    keys = dict.fromkeys(["cored", "nfw", *[now["mond"]] * has_mond(now), now["gravity"]])
    return GravityComparison({key: posterior(now, key) for key in keys})


def nautilus_task(now: Snapshot) -> Task:
    members, options = now.members, _sampling_options(now, now["gravity"])
    sample = members.sample
    inputs = members.stars.digest, members.stars.galaxy, sample.rows.tobytes(), sample.cut_kms.tobytes(), now["gravity"]
    run = partial(_with_dicts, fit_jeans, members, now["gravity"], engine="nautilus", **options)
    return Task("nautilus", (inputs, *options.items()), run)


def loaded_sources(now: Snapshot) -> list[str]:
    """Every catalogue that was loaded, and a simulated stand-in for each classical dwarf that was not."""
    sources = list(dict.fromkeys([now["source"], *now.catalogs]))
    covered = {now.of_source(source).stars.galaxy.key for source in sources}
    others = [f"{'real' if cache_path(key).exists() else 'sim'}:{key}" for key in GALAXIES if key not in covered]
    return [source for source in sources + others if source != MYSTERY or source == now["source"]]


def census(now: Snapshot) -> tuple[list[Weighing], list[str]]:
    """Each loaded galaxy's best fits, and why any could not be made."""
    weighings, failures = [], []
    for source in loaded_sources(now):
        now.check_current()
        own = now.of_source(source).changed(**dict(_held(now, now["halo"]) + _held(now, now["mond"])))
        try:
            cleaned, generous = (
                FitPair(best_fit(each, "halo"), best_fit(each, "mond") if has_mond(each) else None)
                for each in (own, own.changed(method="mixture"))
            )
            stars = own.stars
            weighings.append(
                Weighing(stars.galaxy.name, stars.is_simulated, cleaned.halo.space.luminosity_lsun, cleaned, generous)
            )
        except InputError as error:
            failures.append(f"{own.stars.label}: {error}")
    return weighings, failures


def star_mass_spread(now: Snapshot) -> list[Snapshot]:
    """The same choices at m1, the middle and m2."""
    masses = now.memo(three_star_masses, now.stars, now["as_published"])
    stars = {now["source"]: now.stars}
    apart = replace(now, catalogs=stars, memo=now.memo.get(star_mass_spread, now.stars, Memo, keep=1))
    return [apart.changed(method="caustic", star_mass_msun=mass) for mass in masses]
