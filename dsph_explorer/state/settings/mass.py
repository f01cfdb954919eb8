"""The models that the Mass page's sliders describe."""

from typing import Any

from dsph_explorer.analysis.mass.space import BETA_RISE, STELLAR_PARAMETERS, TRACERS
from dsph_explorer.models.gravity import GRAVITIES, Halo
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.parameters import parameters_of
from dsph_explorer.state.settings.base import Scope, Setting, SettingGroup, value_setting


class MassSettings(SettingGroup):
    """The choices behind `Explorer.halo_model` and `Explorer.mond_model`."""

    beta: Setting[float] = value_setting("beta", STELLAR_PARAMETERS["beta"], span=(-3, 0.95), releases=("mond_beta",))
    mond_beta: Setting[float | None] = value_setting(
        "mond_beta", STELLAR_PARAMETERS["beta"], default=None, label="β for MOND alone", span=(-3, 0.95)
    )
    beta_rise: Setting[float] = value_setting("beta_rise", BETA_RISE)
    beta_radius_pc: Setting[float] = value_setting("beta_radius_pc", STELLAR_PARAMETERS["beta_radius_pc"])
    mass_to_light: Setting[float] = value_setting(
        "mass_to_light", STELLAR_PARAMETERS["mass_to_light"], default=2.0, label="M/L in MOND (M☉/L☉)", span=(0.2, 100)
    )
    as_published = Setting[bool]("Fit as published", False, "Follow the papers' recipes, biases included.")
    tracer = Setting[str]("Light profile", "plummer", "The stars' density profile.", options=TRACERS)
    sersic_index = Setting[float]("Sérsic index", 1.0, span=(0.5, 4), scope=Scope.GALAXY)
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


def gravity_options(base: type = object) -> dict[str, str]:
    """The registered gravities of one kind, for a menu."""
    return {key: kind.label for key, kind in GRAVITIES.items() if issubclass(kind, base)}


def component_settings() -> list[Setting[Any]]:
    """The menus of registered models, and a slider for each of their parameters."""
    parameters = {name: declared for kind in GRAVITIES.values() for name, declared in parameters_of(kind).items()}
    automatic = ("rho_msun_pc3", "radius_pc")
    return [
        Setting("Halo", "cored", options=gravity_options(Halo), name="halo"),
        Setting("MOND function", "mond", options=gravity_options(Mond), name="mond"),
        *(value_setting(n, each, default=None if n in automatic else each.start) for n, each in parameters.items()),
    ]
