"""Every choice that a user can make. Each module declares one area's settings as typed attributes."""

from dsph_explorer.state.settings.base import Declared, Limits, Scope, Setting
from dsph_explorer.state.settings.compare import CompareSettings
from dsph_explorer.state.settings.general import GeneralSettings
from dsph_explorer.state.settings.mass import MassSettings, component_settings
from dsph_explorer.state.settings.membership import MembershipSettings
from dsph_explorer.state.settings.populations import PopulationSettings
from dsph_explorer.state.settings.posterior import PosteriorSettings, prior_settings
from dsph_explorer.state.settings.simulation import SimulationSettings
from dsph_explorer.state.settings.substructure import SubstructureSettings

__all__ = ["Declared", "Limits", "Scope", "Setting", "Settings", "all_settings"]


class Settings(
    GeneralSettings,
    SimulationSettings,
    MembershipSettings,
    MassSettings,
    PosteriorSettings,
    PopulationSettings,
    SubstructureSettings,
    CompareSettings,
):
    """The attributes that an `Explorer` and its snapshots share."""


def all_settings() -> Declared:
    """The settings that `Settings` declares, and those that the registered models bring with them."""
    attributes = (value for group in Settings.__bases__ for value in vars(group).values())
    return Declared([*component_settings(), *prior_settings(), *(a for a in attributes if isinstance(a, Setting))])
