"""Positions in degrees, from decimal, sexagesimal or split columns. A southern sign is never lost."""

import re

import numpy as np
from astropy.table import Table

from dsph_explorer.data.reading.names import split_name, squash
from dsph_explorer.data.reading.values import (
    as_cells,
    as_numbers,
    as_text,
    convert,
    stated_unit,
    with_plain_minus,
    without_sentinels,
)
from dsph_explorer.errors import InputError
from dsph_explorer.units import Array, Mask

_SEXAGESIMAL = re.compile(
    r"([-+]?) ?(\d+) ?[:hd°º ] ?(\d+)(?: ?[:m'′’ ] ?(\d+(?:\.\d*)?) ?(?:s|\"|″|”|'')?|(\.\d*)?[m'′’]?)"
)
_SIGNS = {"+", "-", "−", "–"}
# What follows "ra" or "dec" in the names of the columns of minutes and of seconds.
_PARTS = ("m mm min mins minute minutes am arcmin", "s ss sec secs second seconds as arcsec")


def _part_columns(table: Table, name: str, is_ra: bool) -> list[str]:
    """The columns of minutes and seconds that go with a column of whole hours or degrees."""
    stems = ["ra"] if is_ra else ["de", "dec", "decl"]
    # Only the columns just after it, since a table may hold two positions.
    following = table.colnames[table.colnames.index(name) + 1 :][:2]
    nearby = table.colnames if split_name(name)[0] in ("rah", "ded", "decd") else following
    parts = []
    for endings in _PARTS:
        spellings = {stem + ending for stem in stems for ending in endings.split()}
        parts += [other for other in [*following, *nearby] if squash(other) in spellings][:1]
    return parts


def _sign_column(table: Table, name: str) -> str | None:
    """A column of nothing but + and −, just before the declination or named as its sign."""
    before = table.colnames[: table.colnames.index(name)][-1:]
    named = [other for other in table.colnames if re.fullmatch(r"(de|decl?)_?(-|sign|sgn)|sign_?dec?", other.lower())]
    for other in [*named, *before]:
        filled = filter(None, map(str.strip, as_cells(table[other]) if table[other].dtype.kind in "OSU" else []))
        if other in named or (next(filled, "") in _SIGNS and all(cell in _SIGNS for cell in filled)):
            return str(other)
    return None


def _is_negative(table: Table, name: str) -> Mask:
    return np.strings.startswith(with_plain_minus(as_text(table[name])), "-")


def _from_parts(is_negative: Mask, whole: Array, minutes: Array, seconds: Array) -> Array:
    """Infinite, and so impossible, where the minutes or seconds pass 60."""
    value = np.where((minutes < 60) & (seconds <= 60), whole + minutes / 60 + seconds / 3600, np.inf)
    return np.where(np.isnan(whole + minutes + seconds), np.nan, np.where(is_negative, -value, value))


def _from_split_columns(table: Table, names: list[str], is_ra: bool, has_sign: bool) -> Array:
    whole, minutes, *seconds = (np.abs(as_numbers(table[name])) for name in names)
    is_negative = np.any([_is_negative(table, name) for name in names], axis=0)
    if not (is_ra or has_sign) and table[names[0]].dtype.kind in "iu" and ((whole == 0) & ~is_negative).any():
        raise InputError(
            f"Column {names[0]} holds whole degrees as integers, so −00 and +00 look alike. "
            "Add a column DE- with each sign, or give the declination in decimal degrees."
        )
    is_in_hours = is_ra and stated_unit(table[names[0]]) != "deg"
    return _from_parts(is_negative, whole, minutes, sum(seconds, np.zeros(len(table)))) * (15 if is_in_hours else 1)


def _from_one_column(table: Table, name: str, is_ra: bool, unit: str | None) -> Array:
    column = table[name]
    degrees = as_numbers(column)
    unit = unit or stated_unit(column) or ("hourangle" if split_name(name)[0] in ("rah", "rahr") else "deg")
    is_text = np.isnan(degrees)
    if not is_text.all():
        degrees = convert(without_sentinels(degrees), unit, "deg", name)
    if is_text.any() and column.dtype.kind not in "fiub":
        text = np.strings.replace(with_plain_minus(as_text(column[is_text])), ",", ".")
        cells = [" ".join(cell.split()) for cell in text.tolist()]
        # The sign is read apart from the degrees, which is what keeps -00 southern.
        found = [
            (match[1], match[2], match[3] + (match[5] or ""), match[4] or "0") if match else ("", "nan", "0", "0")
            for match in map(_SEXAGESIMAL.fullmatch, cells)
        ]
        sign, *numbers = np.array(found).T
        is_in_hours = is_ra and np.array([not re.search("[d°º]", cell) for cell in cells])
        degrees[is_text] = _from_parts(sign == "-", *np.array(numbers, dtype=float)) * np.where(is_in_hours, 15, 1)
    return degrees


def as_degrees(table: Table, name: str, is_ra: bool, unit: str | None) -> Array:
    """Read an RA or a Dec.

    Parameters
    ----------
    table : Table
    name : str
        A column of decimal or sexagesimal angles, or the first of several such as RAh RAm RAs or DE- DEd DEm DEs.
    is_ra : bool
        Whether sexagesimal angles are in hours.
    unit : str, optional
        The unit of decimal angles, if the user gave one.

    Returns
    -------
    ndarray
        Degrees: NaN where a cell cannot be read, and infinite where it is impossible.
    """
    sign = None if is_ra else _sign_column(table, name)
    parts = _part_columns(table, name, is_ra)
    if parts and not (np.nan_to_num(as_numbers(table[name])) % 1).any():
        degrees = _from_split_columns(table, [name, *parts], is_ra, sign is not None)
    else:
        degrees = _from_one_column(table, name, is_ra, unit)
    if sign is None:
        return degrees
    is_south = _is_negative(table, sign) | (np.strings.upper(as_text(table[sign])) == "S")
    return np.where(is_south, -np.abs(degrees), degrees)
