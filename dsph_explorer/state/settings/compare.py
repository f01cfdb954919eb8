"""The choices behind the census."""

from dsph_explorer.state.settings.base import SettingGroup


class CompareSettings(SettingGroup):
    """The choices behind the census."""
