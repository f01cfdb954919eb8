"""From a path, an upload or a table in memory to a `RawTable`. Formats are told by content and not by name."""

import bz2
import gzip
import io
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from astropy.table import Column, Table

from dsph_explorer.data.reading import formats
from dsph_explorer.data.reading import raw as limits
from dsph_explorer.data.reading.columns import choose_columns, missing_roles
from dsph_explorer.data.reading.delimited import FEWEST_NUMBERS, NoNumbers, read_delimited
from dsph_explorer.data.reading.exported import FIRST_COLUMNS, is_ours
from dsph_explorer.data.reading.names import error_spellings, listed, split_name
from dsph_explorer.data.reading.raw import PLUS_MINUS, RawTable, Upload, require_within_limits
from dsph_explorer.data.reading.values import as_cells
from dsph_explorer.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | Upload | Table | pd.DataFrame
MAX_HEADER_LINES = 10_000
# How each format's files begin.
_PACKERS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
}
_BINARY_READERS = {b"SIMPLE  =": formats.read_fits, b"PAR1": formats.read_parquet, b"\x89HDF": formats.read_hdf5}
_ZIP = b"PK\x03\x04"


def open_path(path: str | os.PathLike[str]) -> Upload:
    """The name and content of the file at `path`."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    require_within_limits(path.name, size_bytes=path.stat().st_size)
    try:
        return Upload(path.name, path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def find_readme(path: str | os.PathLike[str]) -> Upload | None:
    """The CDS ReadMe beside a table, if it describes that table."""
    path = Path(path).expanduser()
    readme = open_path(path.parent / "ReadMe") if (path.parent / "ReadMe").is_file() else None
    return readme if readme and formats.describes(readme, path.name) else None


def _plain(table: Table) -> Table:
    """Columns of single values. A SkyCoord becomes RA and Dec, and a Time becomes a datetime."""
    columns = []
    for name, column in table.columns.items():
        if hasattr(column, "icrs"):
            free = [part for part in ("ra", "dec") if part not in table.colnames]
            columns += [Column(getattr(column.icrs, part).deg, part, unit="deg") for part in free]
        elif hasattr(column, "datetime64"):
            columns.append(Column(np.where(column.mask, np.datetime64("NaT"), column.unmasked.datetime64), name))
        elif isinstance(column, Column) and column.ndim == 1 and not column.dtype.names:
            columns.append(column)
    return Table(columns, meta=table.meta, copy=False)


def _numbered(name: str, tables: formats.Tables) -> list[RawTable]:
    return [RawTable(name, _plain(table), range(1, len(table) + 1), title=title) for title, table in tables.items()]


def _read_text(name: str, content: bytes, readme: Upload | None, fewest_numbers: int) -> list[RawTable]:
    if b"\0" in content[:4096]:
        raise InputError(f"{name} is neither a table that we know nor UTF-8 text. Save it as 'CSV UTF-8'.")
    exact = content.decode("utf-8-sig", errors="replace")
    start = exact[:20_000].lstrip()
    if not exact.strip():
        raise InputError(f"{name} is empty.")
    if start.startswith("<") and "<VOTABLE" in start:
        return _numbered(name, formats.read_votable(Upload(name, content)))
    # Halved, since some programs put an empty line after every row.
    require_within_limits(name, rows=(max(content.count(b"\n"), content.count(b"\r")) - MAX_HEADER_LINES) // 2)
    if start.startswith("# %ECSV"):
        return [formats.read_ecsv(name, exact)]
    if start.startswith(",".join(FIRST_COLUMNS)):
        return [formats.read_own_csv(name, exact)]
    text = io.StringIO(exact, newline=None).read()
    lines = text.split("\n")
    require_within_limits(name, rows=sum(map(bool, lines)) - MAX_HEADER_LINES)
    if "\nFile Summary" in start:
        raise InputError(f"{name} is a CDS ReadMe, which only describes tables. Give the table's own file with it.")
    if readme or any(line.startswith("Byte-by-byte Description") for line in lines[:200]):
        return _numbered(name, formats.read_cds(name, lines, readme))
    # IPAC has bars in its head alone.
    filled = [line for line in lines if line.strip() and not line.startswith("\\")] if "|" in start else []
    if filled and filled[0].startswith("|") and filled[-1].startswith(" ") and "|" not in filled[-1]:
        return _numbered(name, {"": Table.read(filled, format="ascii.ipac")})
    notes = ("Characters that are not UTF-8 were replaced by �.",) if "�" in text else ()
    return [replace(raw, notes=notes) for raw in read_delimited(name, text, fewest_numbers)]


def _read_upload(upload: Upload, readme: Upload | None, fewest_numbers: int) -> list[RawTable]:
    name, content = upload
    for magic, unpack in _PACKERS.items():
        if content.startswith(magic):
            content = unpack(io.BytesIO(content)).read(limits.MAX_BYTES + 1)
    require_within_limits(name, size_bytes=len(content))
    for magic, read in _BINARY_READERS.items():
        if content.startswith(magic):
            return _numbered(name, read(Upload(name, content)))
    if not content.startswith(_ZIP):
        return _read_text(name, content, readme, fewest_numbers)
    tables = []
    for title, text in formats.sheets_as_text(Upload(name, content)):
        with suppress(NoNumbers):  # a sheet of remarks
            found = read_delimited(name, text, fewest_numbers)
            titles = [title] if len(found) == 1 else [f"{title}, {raw.title}" for raw in found]
            tables += [replace(raw, place_word="row", title=text) for raw, text in zip(found, titles, strict=True)]
    return tables


def _with_errors_apart(table: Table) -> Table:
    """A journal's "63.2 ± 1.9" becomes two columns."""
    columns, taken = [], {split_name(name)[0] for name in table.colnames}
    for column in table.itercols():
        is_text = column.dtype.kind in "OSU" and not taken.intersection(error_spellings(column.name)[:2])
        examined = as_cells(column[:: 1 + len(table) // 50]) if is_text else []
        if not any(PLUS_MINUS.search(cell) and cell.lstrip("-+−– $")[:1].isdigit() for cell in examined):
            columns.append(column)
            continue
        pairs = np.array(
            [[*PLUS_MINUS.split(cell.strip("$"), maxsplit=1), ""][:2] for cell in as_cells(column)], object
        )
        columns += [
            Column(pairs[:, 0], column.name, unit=column.unit),
            Column(pairs[:, 1], f"e_{column.name}", unit=column.unit),
        ]
    return Table(columns, meta=table.meta, copy=False) if len(columns) > len(table.columns) else table


def _choose_table(tables: list[RawTable], wanted: int | str | None) -> RawTable:
    """The table asked for, or else the first that lacks the fewest of a catalogue's columns."""
    titles = [raw.title for raw in tables]
    if wanted is not None:
        for number, raw in enumerate(tables):
            if wanted in (number, raw.title, raw.title.split(" ", 2)[-1]):
                return replace(raw, titles=tuple(titles))
        raise InputError(f"There is no table {wanted!r}. Counted from 0, {tables[0].name} holds: {listed(titles)}.")
    if len(tables) == 1:
        return tables[0]
    chosen = min(tables, key=lambda raw: len(missing_roles(choose_columns(raw.table, {})[0])))
    others = [
        f"table={k} ({raw.title[:40]}, {len(raw.table):,} rows)" for k, raw in enumerate(tables) if raw is not chosen
    ]
    note = (
        f"This file holds {len(tables)} tables, and only one ({chosen.title}) was read. "
        f"Not read: {', '.join(others[:8])}{', …' * (len(others) > 8)}."
    )
    return replace(chosen, notes=(*chosen.notes, note), titles=tuple(titles))


def load_tables(source: Source, readme: Upload | None = None, fewest_numbers: int = FEWEST_NUMBERS) -> list[RawTable]:
    """Every table of `source` that has rows. See `load_table`."""
    if isinstance(source, str | os.PathLike):
        readme = readme or find_readme(source)
        source = open_path(source)
    if isinstance(source, pd.DataFrame):
        source = formats.from_frame(source)
    if isinstance(source, Table):
        name, tables = "the table", _numbered("the table", {"": Table(source)})
    elif isinstance(source, Upload):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about units and keywords of columns that are never used
                name, tables = source.name, _read_upload(source, readme, fewest_numbers)
        except InputError:
            raise
        except Exception as error:  # the parsers raise every kind of error on a damaged file
            raise InputError(f"{source.name} is damaged, or not a table: {str(error)[:200]}") from error
    else:
        raise InputError(f"Give a path, an astropy Table or a DataFrame, not a {type(source).__name__}.")
    for raw in tables:
        require_within_limits(name, rows=len(raw.table), columns=len(raw.table.columns))
    tables = [
        raw if is_ours(raw.table.colnames) else replace(raw, table=_with_errors_apart(raw.table))
        for raw in tables
        if len(raw.table)
    ]
    if not tables:
        raise InputError(f"{name} has no rows.")
    return tables


def load_table(
    source: Source, readme: Upload | None = None, table: int | str | None = None, fewest_numbers: int = FEWEST_NUMBERS
) -> RawTable:
    """Read a table's cells, without yet deciding what they mean.

    Parameters
    ----------
    source : path, Upload, Table or DataFrame
    readme : Upload, optional
        A CDS table's ReadMe. One that lies beside a path is found.
    table : int or str, optional
        Which of a file's tables, by number from 0 or by name. By default, the first that holds stars.
    fewest_numbers : int
        How many numbers a line of text must hold to be data. A list of radii has only 1.

    Returns
    -------
    RawTable
    """
    return _choose_table(load_tables(source, readme, fewest_numbers), table)
