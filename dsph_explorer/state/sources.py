"""The stars that each value of the `source` setting stands for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.download import cache_path, fetch
from dsph_explorer.data.galaxy import DWARFS, GALAXIES, Galaxy, get_galaxy
from dsph_explorer.data.simulation import SimulationSpec, default_survey, mystery_galaxy
from dsph_explorer.data.simulation.galaxies import typical_sigma_kms
from dsph_explorer.errors import InputError
from dsph_explorer.state.rules import ControlRule

if TYPE_CHECKING:
    from dsph_explorer.state.snapshot import Snapshot

MYSTERY = "mystery"
# The ultra-faints that lead the menu's other dwarfs: the best studied, and Grus II, whose σ is too small to resolve.
TEACHING_ULTRA_FAINTS = ("bootes_1", "carina_2", "reticulum_2", "segue_1", "grus_2")


def is_simulated(source: str) -> bool:
    """Whether the explorer draws this source's stars itself."""
    return source == MYSTERY or source.startswith("sim:")


def checked(source: str) -> str:
    """The source under its usual name. A user's stars need not be loaded yet, since an address may name them."""
    kind, _, key = source.partition(":")
    if source == MYSTERY or kind == "own":
        return source
    if kind in ("sim", "real"):
        return f"{kind}:{get_galaxy(key).key}"
    raise InputError(f'Unknown source {source[:60]!r}. Use "sim:KEY", "real:KEY" or "{MYSTERY}", or load a catalogue.')


def caption(source: str) -> str:
    """The words that a menu shows for a source that is not among the loaded catalogues."""
    kind, _, key = source.partition(":")
    if kind == "sim" or (kind == "real" and cache_path(key).exists()):
        return f"{get_galaxy(key).name} ({'simulated' if kind == 'sim' else 'published'})"
    return "Mystery galaxy (simulated)" if source == MYSTERY else "Not loaded here"


def offered(catalogs: Mapping[str, Catalog]) -> dict[str, str]:
    """The sources for a menu, with their captions: the loaded catalogues, the fetched ones, then the simulated."""
    loaded = {source: f"{stars.label}: {stars.source or 'from Python'}" for source, stars in catalogs.items()}
    real = [f"real:{key}" for key in GALAXIES if cache_path(key).exists()]
    first = [f"sim:{key}" for key in (*GALAXIES, *TEACHING_ULTRA_FAINTS)]
    others = [*real, *first, MYSTERY, *(f"sim:{key}" for key in DWARFS)]
    return loaded | {source: caption(source) for source in others if source not in loaded}


def is_at_hand(snapshot: "Snapshot") -> bool:
    """Whether the source's stars can be had without an upload or a download."""
    kind, _, key = snapshot.source.partition(":")
    is_fetched = kind == "real" and cache_path(key).exists()
    return snapshot.source in snapshot.catalogs or is_simulated(snapshot.source) or is_fetched


def _fetched(key: str, modified_ns: int) -> Catalog:
    """The file's date is an argument so that a new download is a new result."""
    return fetch(key)


def stars(snapshot: "Snapshot") -> Catalog:
    """The stars of the snapshot's source."""
    kind, _, key = snapshot.source.partition(":")
    if not is_at_hand(snapshot):
        raise InputError("These stars are not loaded here. Upload or download them on the Data page, or choose others.")
    if snapshot.source in snapshot.catalogs:
        return snapshot.catalogs[snapshot.source]
    if snapshot.source == MYSTERY:
        mystery = snapshot.cached(mystery_galaxy, snapshot.seed)
        return mystery if snapshot.reveal else snapshot.cached(replace, mystery, truth=None)
    if kind == "real":
        return snapshot.cached(_fetched, key, cache_path(key).stat().st_mtime_ns)
    return snapshot.cached(SimulationSpec.run, simulation_spec(snapshot), get_galaxy(key))


def simulation_spec(snapshot: "Snapshot") -> SimulationSpec:
    """The spec of the snapshot's simulated stand-in, as `simulate` builds it from the same choices."""
    return SimulationSpec(
        seed=snapshot.seed,
        n_stars=snapshot.simulated_stars,
        foreground_fraction=snapshot.foreground_fraction,
        unbound_fraction=snapshot.unbound_fraction,
        halo=snapshot.simulated_halo,
        sigma_kms=snapshot.simulated_sigma_kms,
        populations=2 if snapshot.two_populations else 1,
        metallicity_gradient=snapshot.metallicity_gradient,
        gradient_kms_kpc=snapshot.simulated_gradient_kms_kpc,
        proper_motions=snapshot.simulated_proper_motions,
        binary_fraction=snapshot.simulated_binary_fraction,
        n_epochs=snapshot.simulated_epochs,
        objects=None if snapshot.paper_objects else (),
    )


def _automatic(default: Callable[[Galaxy], float]) -> ControlRule:
    """A control that shows what the simulator takes for the source's galaxy when it is told nothing."""
    return ControlRule(lambda snapshot: default(snapshot.stars.galaxy))


def control_rules() -> dict[str, ControlRule]:
    """The automatic values of the simulation's controls, by setting."""
    return {
        "simulated_stars": _automatic(lambda galaxy: default_survey(galaxy).n_stars),
        "foreground_fraction": _automatic(lambda galaxy: default_survey(galaxy).foreground_fraction),
        "unbound_fraction": _automatic(lambda galaxy: default_survey(galaxy).unbound_fraction),
        "simulated_sigma_kms": _automatic(typical_sigma_kms),
        "simulated_binary_fraction": _automatic(lambda galaxy: default_survey(galaxy).binary_fraction),
        "simulated_epochs": _automatic(lambda galaxy: default_survey(galaxy).n_epochs),
    }
