"""The choices behind the Populations page."""

from dsph_explorer.state.settings.base import SettingGroup


class PopulationSettings(SettingGroup):
    """The choices behind the Populations page."""
