"""How the simulated sources are drawn."""

from dsph_explorer.state.settings.base import Scope, Setting, SettingGroup


class SimulationSettings(SettingGroup):
    """The settings of simulated stars. Each that changes the stars must say `redraws=True`."""

    seed = Setting[int](
        "Seed of the simulation",
        1,
        "Each seed draws another galaxy.",
        span=(0, 100),
        valid=(0, 2**31),
        is_whole=True,
        redraws=True,
    )
    foreground_fraction = Setting[float | None](
        "Milky Way share of the stars",
        None,
        "By default, as in the real catalogue.",
        span=(0, 0.9),
        scope=Scope.GALAXY,
        redraws=True,
    )
    unbound_fraction = Setting[float](
        "Unbound share of the rest", 0.02, "Tidal debris.", span=(0, 0.5), scope=Scope.GALAXY, redraws=True
    )
    paper_objects = Setting[bool](
        "Simulate the paper's two objects",
        True,
        "Whether the simulated Ursa Minor holds the objects of Pace et al.",
        scope=Scope.GALAXY,
        redraws=True,
    )
    reveal = Setting[bool]("Reveal the truth", False, "Show what a simulated galaxy was drawn from.", scope=Scope.SEED)
