"""The models that the Mass page's sliders describe. Most of these settings follow from the components' declarations."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from dsph_explorer.caching import cached
from dsph_explorer.models.anisotropy import ANISOTROPIES, ConstantAnisotropy
from dsph_explorer.models.gravity import GRAVITIES, Halo
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.parameters import Component, Parameter, is_built_in, parameters_of
from dsph_explorer.models.stars import Stars
from dsph_explorer.models.tracers import TRACERS
from dsph_explorer.state.settings.base import Setting, SettingGroup, value_setting

# These start at values that suit the stars (see `state.mass.halo_guess`).
AUTOMATIC = ("rho_msun_pc3", "radius_pc", "mass_msun")
_BETA, _MASS_TO_LIGHT = parameters_of(ConstantAnisotropy)["beta"], parameters_of(Stars)["mass_to_light"]
_BETA_SPAN = (-3, 0.95)


class MassSettings(SettingGroup):
    """The choices behind `Explorer.halo_model` and `Explorer.mond_model`."""

    beta: Setting[float] = value_setting(
        "beta",
        _BETA,
        about="1 − σθ²/σr²: 0 for isotropic orbits, 1 for radial ones, negative for tangential ones.",
        span=_BETA_SPAN,
        releases=("mond_beta",),
        aliases=("anisotropy.beta",),
    )
    mond_beta: Setting[float | None] = value_setting(
        "mond_beta", _BETA, default=None, label="β for MOND alone", about="By default the halo's.", span=_BETA_SPAN
    )
    mass_to_light: Setting[float] = value_setting(
        "mass_to_light",
        _MASS_TO_LIGHT,
        default=2.0,
        label="M/L in MOND (M☉/L☉)",
        about="The stars' own, in the V band. Old stars have 1 to 3. Beside a halo it is 1.",
        span=(0.2, 100),
        aliases=("stars.mass_to_light",),
    )
    show_twins = Setting[bool](
        "Show twins with one σ profile",
        True,
        "When β is not 0: two halos that fit σ alike, with this β and with β = 0.",
    )
    as_published = Setting[bool](
        "Fit as published", False, "Follow Serra et al.: their star mass, distance, centre, light profile and bins."
    )
    chi2_of = Setting[str](
        "χ² profile of",
        "halo beta",
        "The parameter that is held while the others are refitted.",
        options={
            "halo beta": "Halo: β",
            "halo rho_msun_pc3": "Halo: density",
            "halo radius_pc": "Halo: radius",
            "mond beta": "MOND: β",
            "mond mass_to_light": "MOND: M/L",
        },
    )


@cached(256)
def setting_names(kind: type[Component]) -> dict[str, str]:
    """Which setting holds each parameter of a component.

    Our own classes share a setting where their parameters have one name, as they then have one meaning. A parameter
    that a user's class declares always has its own, "NAMESPACE.KEY.NAME".

    Parameters
    ----------
    kind : subclass of Component

    Returns
    -------
    dict of str to str
        By the parameter's name in the class. Those that have no slider are left out.
    """
    names = {}
    for name, declared in parameters_of(kind).items():
        owner = next(base for base in kind.__mro__ if name in getattr(base, "__annotations__", ()))
        if not declared.has_slider:
            continue
        if not is_built_in(owner):
            names[name] = f"{kind.namespace}.{owner.key}.{name}"  # type: ignore[attr-defined]
        else:
            names[name] = f"tracer.{name}" if kind.namespace == "tracer" else name
    return names


class ComponentSetting(NamedTuple):
    """One parameter of the registered components, as the controls see it.

    Attributes
    ----------
    name : str
    aliases : tuple of str
        Its other names, with and without the namespace, where those can mean nothing else.
    declared : Parameter
        If several classes share it: wide enough for all of them, and free if it is in any.
    """

    name: str
    aliases: tuple[str, ...]
    declared: Parameter


def registered_kinds() -> list[type[Component]]:
    """Every gravity, anisotropy and tracer that has a key."""
    return [*GRAVITIES.values(), *ANISOTROPIES.values(), *TRACERS.values()]


def component_parameters() -> list[ComponentSetting]:
    """The parameters of every registered component, each once."""
    merged: dict[str, Parameter] = {}
    wanted: dict[str, set[str]] = {}
    for kind in registered_kinds():
        for field, name in setting_names(kind).items():
            declared = parameters_of(kind)[field]
            first = merged.setdefault(name, declared)
            limits = min(first.limits[0], declared.limits[0]), max(first.limits[1], declared.limits[1])
            merged[name] = replace(first, limits=limits, free=first.free or declared.free)
            wanted[name] = {field, f"{kind.namespace}.{field}"} - {name}
    wanted["tracer.index"] = {"sersic_index"}
    # A user's parameter never takes a name from one of ours, so that defining a class changes no saved choice.
    ours = {alias for name, aliases in wanted.items() if name.count(".") < 2 for alias in (name, *aliases)}
    claims = Counter(alias for name, aliases in wanted.items() if name.count(".") == 2 for alias in aliases)

    def aliases_of(name: str) -> tuple[str, ...]:
        if name.count(".") == 2:
            return tuple(sorted(alias for alias in wanted[name] - ours if claims[alias] == 1))
        return tuple(sorted(wanted[name] - merged.keys()))

    return [ComponentSetting(name, aliases_of(name), declared) for name, declared in merged.items()]


def options_of(registry: dict[str, Any], base: type = object) -> dict[str, str]:
    """The keys and labels of a registry's classes, or of those among them that derive from `base`, for a menu."""
    return {key: kind.label for key, kind in registry.items() if issubclass(kind, base)}


def component_settings() -> list[Setting[Any]]:
    """The menus of the registered components, and a slider for each of their parameters."""
    sliders = [
        value_setting(name, declared, default=None if name in AUTOMATIC else declared.start, aliases=aliases)
        for name, aliases, declared in component_parameters()
        if name not in vars(MassSettings)
    ]
    # It differs from the generalised family only in the priors of a posterior.
    orbits = {key: label for key, label in options_of(ANISOTROPIES).items() if key != "flexible"}
    return [
        Setting("Halo profile", "cored", "The sliders' dark matter.", options=options_of(GRAVITIES, Halo), name="halo"),
        Setting(
            "MOND function", "mond", "How gravity turns MONDian.", options=options_of(GRAVITIES, Mond), name="mond"
        ),
        Setting("β(r)", "constant", "How the sliders' β varies with radius.", options=orbits, name="orbits"),
        Setting("Light profile", "plummer", "The stars' density profile.", options=options_of(TRACERS), name="tracer"),
        *sliders,
    ]
