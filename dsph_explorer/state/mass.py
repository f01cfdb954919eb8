"""The mass models that a snapshot's sliders stand for, and their best binned fits."""

from dataclasses import replace
from functools import partial, wraps
from typing import Any, Literal, cast

import numpy as np

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.kurtosis import KurtosisProfile, KurtosisSpec
from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.analysis.mass.spec import JeansSpec
from dsph_explorer.caching import F, cached
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.models.anisotropy import ANISOTROPIES, ISOTROPIC, AnisotropyProfile, ConstantAnisotropy
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.gravity import GRAVITIES, Gravity, Halo
from dsph_explorer.models.halos import Flexible
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.parameters import Component, parameters_of
from dsph_explorer.models.tracers import TRACERS, Plummer, Tracer
from dsph_explorer.models.twin import matched_model
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings.mass import AUTOMATIC, setting_names
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.units import Array

Pairs = tuple[tuple[str, Any], ...]
# The page draws a model of each kind. These are also the names of the settings that choose their classes.
Which = Literal["halo", "mond"]
# The first guess at the halo has this share of Wolf's mass, so that there is something left to fit.
GUESSED_SHARE = 0.7
# At how many radii two models' dispersions are made to agree.
TWIN_RADII = 20


def once_per_snapshot(function: F) -> F:
    """Decorator for `Snapshot.once`. It keeps models that follow a slider out of the cache of dearer results."""
    return cast(F, wraps(function)(lambda snapshot, *args: snapshot.once(function, *args)))


def has_mond(snapshot: Snapshot) -> bool:
    """Whether MOND can be tried, which takes the galaxy's luminosity."""
    return snapshot.stars.galaxy.luminosity_lsun is not None


def kinds(snapshot: Snapshot) -> list[Which]:
    """The models that can be drawn for these stars."""
    return ["halo", "mond"] if has_mond(snapshot) else ["halo"]


def tracer_kind(snapshot: Snapshot, as_published: bool = False) -> type[Tracer] | None:
    """The chosen light profile; None where that means the paper's own, which is a Plummer of another size."""
    kind = TRACERS[snapshot["tracer"]]
    return None if as_published and kind is Plummer else kind


def held_values(snapshot: Snapshot, *components: type[Component] | None) -> dict[str, float]:
    """The sliders' values of those parameters of these components that fits do not vary.

    Returns
    -------
    dict of str to float
        By full name, for a fit's ``fixed=``. Values that the class has anyway are left out.
    """
    return {
        f"{kind.namespace}.{field}": snapshot[name]
        for kind in filter(None, components)
        for field, name in setting_names(kind).items()
        if not parameters_of(kind)[field].free and snapshot[name] not in (None, parameters_of(kind)[field].start)
    }


def components(snapshot: Snapshot, which: Which) -> tuple[type[Gravity], type[Tracer] | None, type[AnisotropyProfile]]:
    """The classes of the sliders' gravity, light profile and anisotropy."""
    return GRAVITIES[snapshot[which]], tracer_kind(snapshot, snapshot.as_published), ANISOTROPIES[snapshot["orbits"]]


def _spec(galaxy: Galaxy, kinds: tuple[Any, ...], as_published: bool, bins: int | None, fixed: Pairs) -> JeansSpec:
    gravity, tracer, anisotropy = kinds
    is_default = anisotropy is ConstantAnisotropy and not issubclass(gravity, Flexible)
    return JeansSpec.of(
        galaxy, gravity, as_published, binned=True, bins=bins, tracer=tracer, fixed=dict(fixed),
        anisotropy=None if is_default else anisotropy,
    )  # fmt: skip


@once_per_snapshot
def spec(snapshot: Snapshot, which: Which) -> JeansSpec:
    """The binned fit whose models the sliders move through."""
    chosen = components(snapshot, which)
    fixed = held_values(snapshot, *chosen)
    if chosen[2] is ConstantAnisotropy and not snapshot["beta_rise"]:
        fixed.pop("anisotropy.beta_radius_pc", None)  # its slider is hidden, so it must not move the paper's rise
    bins = None if snapshot.as_published else snapshot.bins
    return snapshot.cached(_spec, snapshot.stars.galaxy, chosen, snapshot.as_published, bins, tuple(fixed.items()))


@once_per_snapshot
def best_fit(snapshot: Snapshot, which: Which) -> BinnedFit:
    """The best binned fit of the halo or of MOND."""
    return cast(BinnedFit, snapshot.result(spec(snapshot, which), snapshot.members))


@once_per_snapshot
def space(snapshot: Snapshot, which: Which) -> ModelSpace:
    """The models that the sliders move through."""
    return snapshot.cached(JeansSpec.space, spec(snapshot, which), snapshot.stars.galaxy)


def _round_guess(space: ModelSpace, sigma_kms: float) -> dict[str, float]:
    half_light_pc = space.tracer.half_light_3d_pc
    radius_pc, mass_msun = float(f"{half_light_pc:.1g}"), GUESSED_SHARE * wolf_mass_msun(sigma_kms, half_light_pc)
    guess = {"radius_pc": radius_pc, "mass_msun": float(f"{mass_msun:.1g}"), "rho_msun_pc3": 1.0}
    halo: Any = space.gravity
    if "rho_msun_pc3" in parameters_of(type(halo)):
        unit: Halo = replace(halo, rho_msun_pc3=1.0, radius_pc=radius_pc)
        guess["rho_msun_pc3"] = float(f"{mass_msun / float(unit.enclosed_mass(half_light_pc)):.1g}")
    return guess


@once_per_snapshot
def halo_guess(snapshot: Snapshot, name: str) -> float:
    """A round starting value of the right size for one of the `AUTOMATIC` settings."""
    return snapshot.cached(_round_guess, space(snapshot, "halo"), snapshot.extent.width_kms)[name]


def sliders_of(space: ModelSpace) -> dict[str, str]:
    """The setting that holds each fitted parameter, by that parameter's full name."""
    return {
        f"{namespace}.{field}": name
        for namespace, component in space.components.items()
        for field, name in setting_names(type(component)).items()
        if f"{namespace}.{field}" in space.priors
    }


@once_per_snapshot
def slider_model(snapshot: Snapshot, which: Which) -> JeansModel:
    """The halo or MOND model that the sliders describe."""
    models, values = space(snapshot, which), {}
    for parameter, name in snapshot.cached(sliders_of, models).items():
        value = snapshot.mond_beta if (which, name) == ("mond", "beta") else None
        value = snapshot[name] if value is None else value
        values[parameter] = halo_guess(snapshot, name) if value is None else value
    return models.model(values)


def kurtosis(snapshot: Snapshot) -> KurtosisProfile | None:
    """The members' kurtosis in rings; None in a draft that would have to wait for it."""
    if snapshot.is_draft and not snapshot.has_result(KurtosisSpec(), snapshot.members):
        return None
    return snapshot.result(KurtosisSpec(), snapshot.members)


@cached(16)
def _isotropic_match(profile: DispersionProfile, tracer: Tracer) -> tuple[JeansModel, Array, Array]:
    """The best isotropic model, and its σ at radii that span the profile."""
    inside = profile.radius_pc < tracer.edge_pc
    err_kms = np.maximum(profile.high_kms - profile.low_kms, 1e-3)[inside] / 2
    model = matched_model(tracer, ISOTROPIC, profile.radius_pc[inside], profile.sigma_kms[inside], err_kms)
    radius_pc = np.linspace(0.5 * profile.radius_pc[0], profile.radius_pc[inside][-1], TWIN_RADII)
    return model, radius_pc, model.sigma_los(radius_pc)


@once_per_snapshot
def twins(snapshot: Snapshot) -> tuple[JeansModel, JeansModel] | None:
    """Two models with one σ profile, that of the data: one isotropic, and one with the sliders' β(r).

    None where they would be the same model, or the stars give no profile to match.
    """
    model, profile = slider_model(snapshot, "halo"), snapshot.profile(snapshot.as_published)
    rings = (profile.radius_pc < model.tracer.edge_pc) & np.isfinite(profile.high_kms)
    if not (snapshot.members.is_resolved and rings.sum() > 1 and np.any(model.anisotropy.at(profile.radius_pc))):
        return None
    isotropic, radius_pc, sigma_kms = _isotropic_match(profile, model.tracer)
    return isotropic, matched_model(model.tracer, model.anisotropy, radius_pc, sigma_kms, np.ones(TWIN_RADII))


def best_values(snapshot: Snapshot) -> dict[str, float]:
    """The sliders' settings at the best fits. MOND has a β of its own, and shares the rest of the halo's β(r)."""
    best: dict[str, float] = {}
    for which in kinds(snapshot):
        fit = best_fit(snapshot, which)
        for parameter, name in sliders_of(space(snapshot, which)).items():
            value = fit.intervals[parameter].value
            best.setdefault("mond_beta" if (which, name) == ("mond", "beta") else name, float(f"{value:.4g}"))
    return best


def _guess_of(name: str, snapshot: Snapshot) -> float:
    return halo_guess(snapshot, name)


def control_rules() -> dict[str, ControlRule]:
    """What the automatic settings stand at, by setting."""
    guessed = {name: ControlRule(partial(_guess_of, name)) for name in AUTOMATIC}
    return guessed | {"mond_beta": ControlRule(lambda snapshot: snapshot.beta)}
