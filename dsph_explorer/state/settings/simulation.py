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
    unbound_fraction = Setting[float | None](
        "Unbound share of the rest",
        None,
        "Tidal debris, three times as hot as the members. By default 0.02, and none in an ultra-faint.",
        span=(0, 0.5),
        scope=Scope.GALAXY,
        redraws=True,
    )
    simulated_stars = Setting[int | None](
        "Stars observed",
        None,
        "Members and foreground together. By default, about as many as real surveys have.",
        span=(10, 10_000),
        # A class shares one server, so an address cannot ask for the library's 200,000.
        valid=(10, 30_000),
        log=True,
        is_whole=True,
        scope=Scope.GALAXY,
        redraws=True,
    )
    simulated_sigma_kms = Setting[float | None](
        "True σ (km/s)",
        None,
        "The halo is made as dense as gives this dispersion. By default, the real galaxy's.",
        span=(0.5, 20),
        valid=(0.01, 100),
        log=True,
        scope=Scope.GALAXY,
        redraws=True,
    )
    simulated_halo = Setting[str](
        "True halo",
        "compact_core",
        "A core of 0.75 or of 3 half-light radii, or an NFW cusp.",
        options={"compact_core": "Small core", "core": "Large core", "cusp": "Cusp"},
        scope=Scope.GALAXY,
        redraws=True,
    )
    two_populations = Setting[bool](
        "Simulate two populations",
        False,
        "Half the stars are metal-rich and compact, and half are metal-poor and twice as extended.",
        scope=Scope.GALAXY,
        redraws=True,
    )
    metallicity_gradient = Setting[float](
        "True [Fe/H] gradient",
        0.0,
        "In dex per half-light radius. A smooth gradient is not a second population.",
        span=(-0.5, 0),
        valid=(-2, 2),
        scope=Scope.GALAXY,
        redraws=True,
    )
    simulated_binary_fraction = Setting[float | None](
        "True binary fraction",
        None,
        "By default a half in an ultra-faint, and otherwise none.",
        span=(0, 1),
        scope=Scope.GALAXY,
        redraws=True,
    )
    simulated_epochs = Setting[int | None](
        "Observing runs",
        None,
        "Spread over four years. Each star is seen in one, and in each other with a chance of 40%.",
        span=(1, 12),
        is_whole=True,
        scope=Scope.GALAXY,
        redraws=True,
    )
    simulated_gradient_kms_kpc = Setting[float](
        "True gradient (km/s/kpc)",
        0.0,
        "Of the velocity, along the major axis.",
        span=(0, 40),
        valid=(-1000, 1000),
        scope=Scope.GALAXY,
        redraws=True,
    )
    simulated_proper_motions = Setting[bool](
        "Simulate proper motions", False, "With parallaxes, and errors like Gaia's.", scope=Scope.GALAXY, redraws=True
    )
    paper_objects = Setting[bool](
        "Simulate the paper's two objects",
        True,
        "Whether the simulated Ursa Minor holds the objects of Pace et al.",
        scope=Scope.GALAXY,
        redraws=True,
    )
    reveal = Setting[bool]("Reveal the truth", False, "Show what a simulated galaxy was drawn from.", scope=Scope.SEED)
