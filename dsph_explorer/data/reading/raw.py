"""A table as it stood in its file, before any column has a role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from astropy.table import Column, Table

from dsph_explorer.data.catalog import MAX_STARS
from dsph_explorer.data.reading.names import role_of
from dsph_explorer.errors import InputError

MAX_BYTES = 200_000_000
MAX_COLUMNS, MAX_TABLES = 10_000, 1000
PLUS_MINUS = re.compile(r" ?(?:±|\+or-|\+/-|\+-|\$?\\pm\$?) ?")


class Upload(NamedTuple):
    """A file's name and content. The name is only ever a label, never a path."""

    name: str
    content: bytes


@dataclass(frozen=True, eq=False)
class RawTable:
    """One table of a file.

    Attributes
    ----------
    name : str
        The file's name.
    table : Table
        Its plain columns, which may be text.
    places : sequence of int
        Where each row stands in its file, counted from 1 in `place_word`s.
    unreadable : tuple of (int, str)
        Lines that could not be split into the table's columns, with the reason.
    notes : tuple of str
        What the user should know of the reading so far.
    title : str
        What the table is called in its file: an extension, a sheet, or the line of its header.
    titles : tuple of str
        The same of every table in the file.
    """

    name: str
    table: Table
    places: Sequence[int]
    place_word: str = "row"
    unreadable: tuple[tuple[int, str], ...] = ()
    notes: tuple[str, ...] = ()
    title: str = ""
    titles: tuple[str, ...] = ()


def require_within_limits(name: str, *, size_bytes: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse a table that is too large, before it is unpacked."""
    if size_bytes > MAX_BYTES:
        raise InputError(
            f"{name} is larger than {MAX_BYTES // 10**6} MB. Keep only the rows and columns that you need."
        )
    if rows > MAX_STARS:
        raise InputError(f"{name} has more than {MAX_STARS:,} rows. Keep only the stars of one galaxy.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns. Keep only those that you need.")


def text_table(names: list[str], units: Sequence[str | None], cells: list[str]) -> Table:
    """A table of text from `cells`, which run along each row in turn. A cell takes only the room that it needs."""
    require_within_limits("The table", columns=len(names))
    columns: dict[str, Column] = {}
    grid = np.array(cells, dtype=object).reshape(-1, len(names))
    for k, (name, unit) in enumerate(zip(names, units, strict=True)):
        if name in columns and role_of(name) in ("ra", "dec", "v", "v_err", "east", "north"):
            raise InputError(f"Two columns are called {name!r}. Rename or remove one of them.")
        while not name or name in columns:
            name = f"{name}_{k}"
        columns[name] = Column(grid[:, k], name, unit=unit)
    return Table(list(columns.values()), copy=False)
