"""The choices behind the census."""

from dsph_explorer.state.settings.base import Setting, SettingGroup


class CompareSettings(SettingGroup):
    """What the census plots, and the stars that MOND's prediction assumes."""

    census_quantity = Setting[str](
        "Plot",
        "sigma",
        "The figure by which the galaxies are compared.",
        options={"sigma": "Dispersion σ", "half_light_mass": "Half-light mass", "mass_to_light": "M/L"},
    )
    census_against = Setting[str](
        "Against",
        "luminosity_lsun",
        "The size is the projected half-light radius, circularised.",
        options={"luminosity_lsun": "Luminosity", "half_light_pc": "Size"},
    )
    census_mond = Setting[bool](
        "Show MOND's prediction", True, "What each galaxy's stars alone would give, in the Milky Way's external field."
    )
    census_mass_to_light = Setting[float](
        "M/L of the stars",
        2.0,
        "In the V band, for MOND's prediction. Old, metal-poor stars have 1 to 3.",
        span=(0.5, 20),
        valid=(0.01, 1e4),
        log=True,
    )
