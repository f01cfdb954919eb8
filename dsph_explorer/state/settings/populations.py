"""The choices behind the Populations page."""

from dsph_explorer.state.settings.base import Scope, Setting, SettingGroup


class PopulationSettings(SettingGroup):
    """The choices behind the Populations page."""

    metallicity_cut = Setting[float | None](
        "Hard cut in metallicity",
        None,
        "Splits the members in two, to compare with the mixture. By default, where it gives the mixture's shares.",
        span=(-3, 0),
        valid=(-1e6, 1e6),
        scope=Scope.GALAXY,
    )
    magnitude_slope = Setting[float | None](
        "Index correction per magnitude",
        None,
        "What is added to a line index for each magnitude that a star is fainter. By default it is fitted.",
        span=(0, 1),
        valid=(-100, 100),
        scope=Scope.GALAXY,
    )
