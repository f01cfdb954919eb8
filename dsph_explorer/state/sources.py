"""The stars that each value of the `source` setting stands for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.download import cache_path, fetch
from dsph_explorer.data.galaxy import GALAXIES, get_galaxy
from dsph_explorer.data.simulation import mystery_galaxy, simulate
from dsph_explorer.data.truth import Origin
from dsph_explorer.errors import InputError
from dsph_explorer.state.rules import ControlRule

if TYPE_CHECKING:
    from dsph_explorer.state.snapshot import Snapshot

MYSTERY = "mystery"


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
    """For a source that is not loaded."""
    kind, _, key = source.partition(":")
    if kind == "sim" or (kind == "real" and cache_path(key).exists()):
        return f"{get_galaxy(key).name} ({'simulated' if kind == 'sim' else 'published'})"
    return "Mystery galaxy (simulated)" if source == MYSTERY else "Not loaded here"


def offered(catalogs: Mapping[str, Catalog]) -> dict[str, str]:
    """The sources for a menu, with their captions."""
    loaded = {source: f"{stars.label}: {stars.source or 'from Python'}" for source, stars in catalogs.items()}
    real = [f"real:{key}" for key in GALAXIES if cache_path(key).exists()]
    others = [*real, *(f"sim:{key}" for key in GALAXIES), MYSTERY]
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
    return snapshot.cached(
        simulate,
        key,
        snapshot.seed,
        foreground_fraction=snapshot.foreground_fraction,
        unbound_fraction=snapshot.unbound_fraction,
        objects=None if snapshot.paper_objects else (),
    )


def _foreground_fraction(snapshot: "Snapshot") -> float:
    truth = snapshot.stars.truth
    return round(float(np.mean(truth.origin == Origin.FOREGROUND)), 2) if truth else 0


def control_rules() -> dict[str, ControlRule]:
    """By setting."""
    return {"foreground_fraction": ControlRule(_foreground_fraction)}
