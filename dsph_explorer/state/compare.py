"""The comparison of galaxies in Serra et al., for a snapshot's choices."""

from dsph_explorer.analysis.mass.census import FitPair, Weighing, three_star_masses
from dsph_explorer.data.download import cache_path
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.data.recipes import serra_recipe
from dsph_explorer.errors import InputError
from dsph_explorer.state.mass import best_fit, has_mond
from dsph_explorer.state.membership import front_page
from dsph_explorer.state.snapshot import Snapshot


def compared_sources(snapshot: Snapshot) -> list[str]:
    """The stars in view, and the paper's five galaxies: as loaded, or else as fetched, or else simulated."""
    at_hand = {snapshot.of_source(each).stars.galaxy.key: each for each in [*snapshot.catalogs, snapshot.source]}
    five = [at_hand.get(key, f"{'real' if cache_path(key).exists() else 'sim'}:{key}") for key in SERRA_GALAXIES]
    return list(dict.fromkeys([snapshot.source, *five]))


def weighings(snapshot: Snapshot) -> tuple[list[Weighing], list[str]]:
    """Each compared galaxy's best fits, and why any could not be made."""
    found, failures = [], []
    for source in compared_sources(snapshot):
        snapshot.check_current()
        other = snapshot.of_source(source)
        stars = other.stars
        try:
            cleaned, generous = (
                FitPair(best_fit(each, "halo"), best_fit(each, "mond") if has_mond(each) else None)
                for each in (front_page(other), other.changed(method="mixture"))
            )
        except InputError as error:
            failures.append(f"{stars.label}: {error}")
            continue
        if cleaned.halo.is_resolved and generous.halo.is_resolved:
            luminosity_lsun = cleaned.halo.space.luminosity_lsun
            found.append(Weighing(stars.galaxy.name, stars.is_simulated, luminosity_lsun, cleaned, generous))
        else:
            failures.append(f"{stars.label}: its dispersion is unresolved, so it has no best fit.")
    return found, failures


def star_mass_spread(snapshot: Snapshot) -> list[Snapshot]:
    """The same choices at m1, the middle and m2."""
    recipe = serra_recipe(snapshot.stars.galaxy) if snapshot.as_published else None
    masses = snapshot.cached(three_star_masses, snapshot.stars, recipe)
    return [snapshot.changed(method="caustic", star_mass_msun=mass) for mass in masses]
