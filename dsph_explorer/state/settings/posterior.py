"""The model and the priors of the star-by-star fit."""

import re
from typing import Any

from dsph_explorer.analysis.mass.space import STELLAR_PARAMETERS
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.parameters import Parameter, parameters_of
from dsph_explorer.state.settings.base import Setting, SettingGroup, value_setting
from dsph_explorer.state.settings.mass import gravity_options


class PosteriorSettings(SettingGroup):
    """The choices behind `Explorer.fit`."""

    anisotropy = Setting[str](
        "Anisotropy",
        "constant",
        "How β may vary with radius.",
        options={"constant": "Constant", "osipkov_merritt": "Osipkov-Merritt", "general": "Generalised"},
    )
    marginalise = Setting[bool]("Let distance, size and light vary", False, "Within their measured errors.")


def _prior(name: str, declared: Parameter) -> Setting[Any]:
    low, high = declared.limits
    span = (low / 4, high * 4) if declared.log and declared.valid[1] > 1e5 else (low, high)
    label = "Prior: " + re.sub(r"^(Halo density|Halo|Anisotropy) ", "", declared.caption)
    return value_setting(f"prior_{name}", declared, label=label, default=None, span=span, is_range=True)


def prior_settings() -> list[Setting[Any]]:
    """The menu of registered gravities, and a prior for each parameter that a fit can vary."""
    parameters = {name: declared for kind in GRAVITIES.values() for name, declared in parameters_of(kind).items()}
    return [
        Setting("Gravity", "cored", options=gravity_options(), name="gravity"),
        *(_prior(name, declared) for name, declared in (parameters | STELLAR_PARAMETERS).items() if declared.free),
    ]
