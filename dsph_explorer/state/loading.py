"""Adding a catalogue to a snapshot, so that reading a table again loses none of the choices made for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError
from dsph_explorer.state import scopes
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.units import Array

# Enough for every Milky Way dwarf at once.
MOST_CATALOGS = 100
# Merging repeat spectra in another way moves a star by less than this.
SAME_STAR_RAD = np.radians(1 / 3600)


def _directions(stars: Catalog) -> Array:
    return np.reshape(sky.unit_vectors(stars.ra_deg, stars.dec_deg), (len(stars), 3))


def _is_same_table(old: Catalog, new: Catalog) -> bool:
    """Whether most of the old stars are among the new."""
    distance, _ = KDTree(_directions(new)).query(_directions(old), distance_upper_bound=SAME_STAR_RAD)
    return bool(np.isfinite(distance).mean() > 0.5)


def _followed(ids: Sequence[str], old: Catalog, new: Catalog) -> dict[str, list[str]]:
    """The new IDs of each old star, found by position: row numbers serve as IDs, and shift when rows are merged."""
    rows = np.flatnonzero(np.isin(old.ids, ids))
    neighbours = KDTree(_directions(new)).query_ball_point(_directions(old)[rows], SAME_STAR_RAD)
    near = {str(old.ids[row]): new.ids[found].tolist() for row, found in zip(rows, neighbours, strict=True)}
    is_renumbered = len(old) != len(new)
    return {name: [name] if name in found and not is_renumbered else found for name, found in near.items()}


def with_catalog(snapshot: Snapshot, stars: Catalog, source: str) -> tuple[Snapshot, tuple[str, ...]]:
    """The snapshot turned to these stars, and the excluded IDs that name none of them."""
    # Giving a table another galaxy's name, or a distance, changes its source but not its stars.
    readings = (name for name, old in reversed(list(snapshot.catalogs.items())) if old.source == stars.source != "")
    earlier = next((name for name in readings if _is_same_table(snapshot.catalogs[name], stars)), source)
    earlier = source if source in snapshot.catalogs else earlier
    old, turned = snapshot.catalogs.get(earlier), snapshot.of_source(source)
    if old is None:  # an address may have named these stars, and choices for them, before they were loaded
        known = set(stars.ids.tolist())
        followed = {name: [name] if name in known else [] for name in turned.excluded}
    else:
        followed = _followed(snapshot.of_source(earlier).excluded, old, stars)
        if not _is_same_table(old, stars):
            scoped = {
                name: each.default for name, each in snapshot.declared.items() if each.scope in scopes.NESTED_SCOPES
            }
            turned = turned.changed(**scoped)
    catalogs = {**snapshot.catalogs, source: stars}
    if len(catalogs) > MOST_CATALOGS:
        raise InputError(f"At most {MOST_CATALOGS} catalogues can be loaded at once. Use survey for more.")
    excluded = tuple(dict.fromkeys(name for found in followed.values() for name in found))
    lost = tuple(name for name, found in followed.items() if not found)
    if any(found != [name] for name, found in followed.items()) or (old is not None and len(old) != len(stars)):
        turned = turned.changed(pinned=None)  # a pin may hold exclusions, under the old names
    return replace(turned.changed(excluded=excluded), catalogs=catalogs, selected=()), lost
