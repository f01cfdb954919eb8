"""The mass models that a snapshot's sliders stand for, and their best binned fits."""

from dataclasses import replace
from typing import Any

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.fit import fit_jeans, model_space
from dsph_explorer.analysis.mass.space import ModelSpace, make_tracer
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.parameters import parameters_of
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.snapshot import Snapshot

Pairs = tuple[tuple[str, Any], ...]


def tracer_choice(snapshot: Snapshot, as_published: bool) -> Any:
    if snapshot.tracer == "sersic":
        return make_tracer(snapshot.stars.galaxy, "sersic", snapshot.sersic_index)
    return None if as_published and snapshot.tracer == "plummer" else snapshot.tracer


def held(snapshot: Snapshot, key: str) -> Pairs:
    return tuple(
        (name, snapshot[name]) for name, declared in parameters_of(GRAVITIES[key]).items() if not declared.free
    )


def with_dicts(function: Any, *args: Any, priors: Pairs = (), fixed: Pairs = (), **options: Any) -> Any:
    """The memo needs hashable arguments, and the fits take dictionaries."""
    return function(*args, priors=dict(priors), fixed=dict(fixed), **options)


def _binned(snapshot: Snapshot, function: Any, which: str, **options: Any) -> Any:
    """`which` is "halo" or "mond"."""
    rise = (
        (("beta_rise", snapshot.beta_rise), ("beta_radius_pc", snapshot.beta_radius_pc)) if snapshot.beta_rise else ()
    )
    arguments = function, snapshot.members, snapshot[which], snapshot.as_published
    options |= {
        "binned": True,
        "tracer": tracer_choice(snapshot, snapshot.as_published),
        "fixed": held(snapshot, snapshot[which]) + rise,
    }
    return snapshot.cached(with_dicts, *arguments, **options)


def best_fit(snapshot: Snapshot, which: str) -> BinnedFit:
    return _binned(snapshot, fit_jeans, which, bins=None if snapshot.as_published else snapshot.bins)


def _space(snapshot: Snapshot, which: str) -> ModelSpace:
    return _binned(snapshot, model_space, which)


def halo_guess(snapshot: Snapshot) -> dict[str, float]:
    """Round starting values of the right size, which leave the fitting to the user."""
    space = _space(snapshot, "halo")
    half_light_pc = space.tracer.half_light_3d_pc
    radius_pc = float(f"{half_light_pc:.1g}")
    unit = replace(space.gravity, rho_msun_pc3=1.0, radius_pc=radius_pc)  # type: ignore[call-arg]
    density = wolf_mass_msun(snapshot.extent.width_kms, half_light_pc) / float(unit.enclosed_mass(half_light_pc))  # type: ignore[attr-defined]
    return {"rho_msun_pc3": float(f"{0.7 * density:.1g}"), "radius_pc": radius_pc}


def slider_model(snapshot: Snapshot, which: str) -> JeansModel:
    """The halo or MOND model that the sliders describe."""
    space = _space(snapshot, which)
    values = {name: halo_guess(snapshot)[name] if snapshot[name] is None else snapshot[name] for name in space.priors}
    if which == "mond" and snapshot.mond_beta is not None:
        values["beta"] = snapshot.mond_beta
    return space.model(values)


def has_mond(snapshot: Snapshot) -> bool:
    return snapshot.stars.galaxy.luminosity_lsun is not None


def best_values(snapshot: Snapshot) -> dict[str, float]:
    """The sliders' settings at the best fits."""
    halo = best_fit(snapshot, "halo")
    best = {name: halo.intervals[name].value for name in halo.space.priors}
    if has_mond(snapshot):
        mond = best_fit(snapshot, "mond").intervals
        best |= {"mass_to_light": mond["mass_to_light"].value, "mond_beta": mond["beta"].value}
    return {name: float(f"{value:.4g}") for name, value in best.items()}


def control_rules() -> dict[str, ControlRule]:
    """By setting."""
    return {
        "mond_beta": ControlRule(lambda snapshot: snapshot.beta),
        "rho_msun_pc3": ControlRule(lambda snapshot: halo_guess(snapshot)["rho_msun_pc3"]),
        "radius_pc": ControlRule(lambda snapshot: halo_guess(snapshot)["radius_pc"]),
    }
