"""The model and the priors of the star-by-star fit."""

import re
from typing import Any

from dsph_explorer.analysis.mass.comparison import OLD_STARS
from dsph_explorer.models.anisotropy import ANISOTROPIES
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.parameters import Parameter, parameters_of
from dsph_explorer.models.stars import Stars
from dsph_explorer.state.settings.base import Setting, SettingGroup, value_setting
from dsph_explorer.state.settings.mass import ComponentSetting, component_parameters, options_of

# The anisotropy that `fit_jeans` would choose for the gravity.
AUTOMATIC_ANISOTROPY = "auto"
# A logarithmic slider reaches this factor beyond the declared limits, so that a prior can be widened.
ROOM = 4


class PosteriorSettings(SettingGroup):
    """The choices behind `Explorer.fit`."""

    marginalise = Setting[bool](
        "Let distance and light vary", False, "Within their measured errors. The catalogued size always does."
    )
    free_beta_prime = Setting[bool](
        "Free β′", False, "Let the fourth-order anisotropy differ from β, as it does in a mix of orbit families."
    )
    old_stars = Setting[tuple[float, float]](
        "M/L of old stars",
        OLD_STARS,
        "What the stars may weigh when MOND is judged: 1 to 3, with room for the error on the luminosity.",
        span=(0.1, 100),
        valid=(1e-3, 1e6),
        log=True,
        is_range=True,
    )
    use_proper_motions = Setting[bool](
        "Use proper motions", True, "Those whose errors are smaller than the dispersion, if there are ten."
    )


def _prior(name: str, aliases: tuple[str, ...], declared: Parameter) -> Setting[Any]:
    low, high = declared.limits
    return value_setting(
        f"prior_{name}",
        declared,
        label="Prior: " + re.sub(r"^(Halo density|Anisotropy(?= β)) ", "", declared.caption),
        about=f"The limits of the prior, which is flat in {'the logarithm' if declared.log else 'this parameter'}."
        if not declared.is_anisotropy
        else "The limits of the prior, which is flat in β / (2 − β).",
        default=None,
        span=(low / ROOM, high * ROOM) if declared.log and declared.valid[1] > high * ROOM else (low, high),
        is_range=True,
        aliases=tuple(f"prior_{alias}" for alias in aliases),
    )


def prior_sliders() -> list[Setting[Any]]:
    """A prior for each parameter that a fit of the registered components varies."""
    stars = ComponentSetting("mass_to_light", ("stars.mass_to_light",), parameters_of(Stars)["mass_to_light"])
    return [_prior(*each) for each in (*(each for each in component_parameters() if each.declared.free), stars)]


def prior_settings() -> list[Setting[Any]]:
    """The menus of the fit's gravity and anisotropy, and the priors."""
    orbits = {AUTOMATIC_ANISOTROPY: "As suits the gravity"} | options_of(ANISOTROPIES)
    return [
        Setting(
            "Gravity", "flexible", "What holds the stars in the fit.", options=options_of(GRAVITIES), name="gravity"
        ),
        Setting(
            "Anisotropy",
            AUTOMATIC_ANISOTROPY,
            "How β may vary with radius. By default it is flexible in the flexible halo, and otherwise constant.",
            options=orbits,
            name="anisotropy",
        ),
        *prior_sliders(),
    ]
