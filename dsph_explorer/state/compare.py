"""The galaxies that a snapshot compares."""

from dsph_explorer.analysis.mass.census import FitPair, Weighing, three_star_masses
from dsph_explorer.data.download import cache_path
from dsph_explorer.data.galaxy import GALAXIES
from dsph_explorer.errors import InputError
from dsph_explorer.state.mass import best_fit, has_mond, held
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.sources import MYSTERY


def loaded_sources(snapshot: Snapshot) -> list[str]:
    """Every catalogue that was loaded, and a simulated stand-in for each classical dwarf that was not."""
    sources = list(dict.fromkeys([snapshot.source, *snapshot.catalogs]))
    covered = {snapshot.of_source(source).stars.galaxy.key for source in sources}
    others = [f"{'real' if cache_path(key).exists() else 'sim'}:{key}" for key in GALAXIES if key not in covered]
    return [source for source in sources + others if source != MYSTERY or source == snapshot.source]


def census(snapshot: Snapshot) -> tuple[list[Weighing], list[str]]:
    """Each loaded galaxy's best fits, and why any could not be made."""
    weighings, failures = [], []
    for source in loaded_sources(snapshot):
        snapshot.check_current()
        other = snapshot.of_source(source).changed(
            **dict(held(snapshot, snapshot["halo"]) + held(snapshot, snapshot["mond"]))
        )
        try:
            cleaned, generous = (
                FitPair(best_fit(each, "halo"), best_fit(each, "mond") if has_mond(each) else None)
                for each in (other, other.changed(method="mixture"))
            )
            stars = other.stars
            weighings.append(
                Weighing(stars.galaxy.name, stars.is_simulated, cleaned.halo.space.luminosity_lsun, cleaned, generous)
            )
        except InputError as error:
            failures.append(f"{other.stars.label}: {error}")
    return weighings, failures


def star_mass_spread(snapshot: Snapshot) -> list[Snapshot]:
    """The same choices at m1, the middle and m2."""
    masses = snapshot.cached(three_star_masses, snapshot.stars, snapshot.as_published)
    return [snapshot.changed(method="caustic", star_mass_msun=mass) for mass in masses]
