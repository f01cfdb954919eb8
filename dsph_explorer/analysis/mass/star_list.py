"""The radii of the stars in a photometric list, and how far out the list is complete."""

import os
from typing import NamedTuple, TypeAlias

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from dsph_explorer.data import sky
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.reading import values
from dsph_explorer.data.reading.angles import as_degrees
from dsph_explorer.data.reading.columns import choose_columns
from dsph_explorer.data.reading.names import listed, split_name
from dsph_explorer.data.reading.raw import Upload
from dsph_explorer.data.reading.tables import load_table
from dsph_explorer.errors import InputError
from dsph_explorer.units import RADIANS_PER_ARCMIN, Array, strip_unit

StarList: TypeAlias = str | os.PathLike[str] | Upload | Table | ArrayLike
RADIUS_NAMES = ("radius", "r", "rproj", "separation", "sep")


class StarRadii(NamedTuple):
    """A photometric list, as the light profile's fit needs it.

    Attributes
    ----------
    radius_arcmin : ndarray of shape (stars,)
        From the galaxy's centre.
    complete_arcmin : float
        The radius of the largest circle about the centre that the list fills.
    notes : tuple of str
    """

    radius_arcmin: Array
    complete_arcmin: float
    notes: tuple[str, ...] = ()


def _from_positions(ra_deg: Array, dec_deg: Array, galaxy: Galaxy) -> tuple[Array, float]:
    from scipy.spatial import ConvexHull, QhullError

    offsets = np.column_stack(sky.to_tangent_plane(ra_deg, dec_deg, galaxy.ra_deg, galaxy.dec_deg)) / RADIANS_PER_ARCMIN
    is_near = sky.separation_deg(ra_deg, dec_deg, galaxy.ra_deg, galaxy.dec_deg) < 45  # false where one is unreadable
    try:
        # Fields are often rectangles, whose corners would read as a falling background.
        complete_arcmin = -ConvexHull(offsets[is_near]).equations[:, 2].max()
    except (QhullError, ValueError):
        complete_arcmin = 0.0
    if complete_arcmin <= 0:
        raise InputError(f"The photometric stars do not surround the centre of {galaxy.name}. Is it the right galaxy?")
    return np.where(is_near, np.hypot(*offsets.T), np.nan), float(complete_arcmin)


def _from_radius_column(table: Table, galaxy: Galaxy) -> Array:
    named = [name for name in table.colnames if split_name(name)[0] in RADIUS_NAMES]
    for name in named:
        unit = values.stated_unit(table[name])
        if unit in ("pc", "kpc"):
            return values.convert(values.as_numbers(table[name]), unit, "pc", name) / galaxy.pc_per_arcmin
        if unit not in (None, "mag"):
            return values.convert(values.as_numbers(table[name]), unit, "arcmin", name)
    raise InputError(
        "A photometric list needs columns ra and dec, or a radius with its unit, such as radius_arcmin. "
        f"This one has: {listed(table.colnames)}."
    )


def read_star_radii(source: StarList, galaxy: Galaxy) -> StarRadii:
    """Read a photometric list.

    Parameters
    ----------
    source : path, table or array
        A table with positions or radii, in any format that `read_catalog` takes; or the radii, in arcmin.
    galaxy : Galaxy
        Gives the centre.

    Returns
    -------
    StarRadii
    """
    complete_arcmin = None
    if isinstance(source, str | os.PathLike | Upload) or hasattr(source, "columns"):
        table = load_table(source, fewest_numbers=1).table
        columns, _ = choose_columns(table, {})
        if "ra" in columns and "dec" in columns:
            ra_deg, dec_deg = (as_degrees(table, columns[role], role == "ra", None) for role in ("ra", "dec"))
            with np.errstate(invalid="ignore"):
                radius_arcmin, complete_arcmin = _from_positions(ra_deg, dec_deg, galaxy)
        else:
            radius_arcmin = _from_radius_column(table, galaxy)
    else:
        try:
            radius_arcmin = strip_unit(source, "arcmin")
        except (TypeError, ValueError):
            radius_arcmin = np.array(np.nan)
        if radius_arcmin.ndim != 1:
            raise InputError("Photometry must be a file, a table, or one array of radii in arcmin.")
    is_usable = np.isfinite(radius_arcmin) & (radius_arcmin >= 0)
    dropped = int((~is_usable).sum())
    notes = (f"{dropped:,} photometric stars have no usable position, and are left out.",) if dropped else ()
    radius_arcmin = radius_arcmin[is_usable]
    return StarRadii(radius_arcmin, complete_arcmin or float(radius_arcmin.max(initial=0)), notes)
