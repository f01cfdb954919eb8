"""From a path, an upload or a table in memory to an astropy Table, told apart by content and not by name."""

import gzip
import io
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from astropy.table import Table

from dsph_explorer.data.catalog import MAX_STARS
from dsph_explorer.data.reading.delimited import read_delimited
from dsph_explorer.errors import InputError
from dsph_explorer.units import Indices

MAX_BYTES = 200_000_000
MAX_HEADER_LINES = 10_000


class Upload(NamedTuple):
    """A file's name and content. The name is only ever a label, never a path."""

    name: str
    content: bytes


@dataclass(frozen=True, eq=False)
class RawTable:
    name: str
    table: Table
    # Where each row stands in its file, counted in `place_word`s.
    places: Indices
    place_word: str = "row"
    # Lines that could not be split into the table's columns, with the reason.
    unreadable: tuple[tuple[int, str], ...] = ()
    notes: tuple[str, ...] = ()


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is larger than {MAX_BYTES // 10**6} MB. Keep only the rows and columns that you need.")


def _too_long(name: str) -> InputError:
    return InputError(f"{name} has more than {MAX_STARS:,} rows. Keep only the stars of one galaxy.")


def open_path(path: str | Path) -> Upload:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path.name)
    return Upload(path.name, path.read_bytes())


def find_readme(path: str | Path) -> Upload | None:
    """The CDS ReadMe beside a table, if it describes that table."""
    path = Path(path).expanduser()
    readme = open_path(path.with_name("ReadMe")) if path.with_name("ReadMe").is_file() else None
    return readme if readme and _describes(readme, path.name) else None


def _describes(readme: Upload, name: str) -> bool:
    headings = [
        line.split(":")[-1] for line in readme.content.decode(errors="replace").splitlines() if "yte-by-byte" in line
    ]
    return any(
        Path(name.removesuffix(".gz")).match(pattern) for line in headings for pattern in line.replace(",", " ").split()
    )


def _read_cds(name: str, lines: list[str], readme: Upload) -> Table:
    name = Path(name.removesuffix(".gz")).name
    if not _describes(readme, name):
        raise InputError(f"This ReadMe does not describe a table called {name}. Keep the table's original name.")
    with tempfile.TemporaryDirectory() as folder:  # astropy matches the two by file name
        Path(folder, name).write_text("\n".join(lines), encoding="utf-8")
        Path(folder, "ReadMe").write_bytes(readme.content)
        return Table.read(Path(folder, name), format="ascii.cds", readme=str(Path(folder, "ReadMe")))


def _read_votable(content: bytes) -> Table:
    if b"STREAM" in content or b"<!ENTITY" in content:
        elements = ElementTree.fromstring(content).iter()
        if any(element.tag.endswith("STREAM") and "href" in element.attrib for element in elements):
            raise InputError("This VOTable only points to data stored elsewhere. Save it with its data inside.")
    return Table.read(io.BytesIO(content), format="votable", table_id=0, use_names_over_ids=True)


def _read_upload(upload: Upload, readme: Upload | None) -> RawTable:
    name, content = upload
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise _too_large(name)
    if content.startswith(b"SIMPLE  ="):
        return _whole(name, Table.read(io.BytesIO(content), format="fits", unit_parse_strict="silent"))
    if b"\0" in content[:4096]:
        raise InputError(f"{name} is neither FITS nor UTF-8 text. From a spreadsheet, save it as 'CSV UTF-8'.")
    text = content.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if text[:4096].lstrip().startswith("<") and "<VOTABLE" in text[:4096]:
        if content.count(b"<TR") > MAX_STARS:
            raise _too_long(name)
        return _whole(name, _read_votable(content))
    # Twice over, since some programs put an empty line after every row.
    if max(content.count(b"\n"), content.count(b"\r")) > 2 * MAX_STARS + MAX_HEADER_LINES:
        raise _too_long(name)
    lines = io.StringIO(text, newline=None).read().split("\n")
    if sum(map(bool, lines)) > MAX_STARS + MAX_HEADER_LINES:
        raise _too_long(name)
    if text.lstrip().startswith("# %ECSV"):
        return _whole(name, Table.read(io.BytesIO(text.lstrip().encode()), format="ecsv", engine="pandas"))
    if "\nFile Summary" in text[:20_000]:
        raise InputError(f"{name} is a CDS ReadMe, which only describes tables. Give the table's own file with it.")
    if readme:
        return _whole(name, _read_cds(name, lines, readme))
    if any(line.startswith("Byte-by-byte Description") for line in lines[:200]):
        return _whole(name, Table.read([line for line in lines if line.strip()], format="ascii.cds"))
    table, line_numbers, unreadable = read_delimited(lines)
    notes = ("Characters that are not UTF-8 were replaced by �.",) if "�" in text else ()
    return RawTable(name, table, line_numbers, "line", unreadable, notes)


def _whole(name: str, table: Table) -> RawTable:
    flat = table[[column.info.name for column in table.itercols() if column.ndim == 1]] if table.colnames else table
    return RawTable(name, flat, np.arange(1, len(table) + 1))


def load_table(source: Any, readme: Upload | None = None) -> RawTable:
    """`source` is a path, an `Upload`, an astropy Table or a DataFrame."""
    if isinstance(source, str | Path):
        source, readme = open_path(source), readme or find_readme(source)
    if isinstance(source, pd.DataFrame):
        source = Table.from_pandas(source.rename(columns=str), index=source.index.name is not None)
    if isinstance(source, Table):
        raw = _whole("the table", Table(source))
    elif isinstance(source, Upload):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about units and keywords of columns that are never used
                raw = _read_upload(source, readme)
        except InputError:
            raise
        except Exception as error:  # the parsers raise every kind of error on a damaged file
            raise InputError(f"{source.name} is damaged, or not a table: {str(error)[:200]}") from error
    else:
        raise InputError(f"Give a path, an astropy Table or a DataFrame, not a {type(source).__name__}.")
    if len(raw.table) > MAX_STARS:
        raise _too_long(raw.name)
    if len(raw.table) == 0:
        raise InputError(f"{raw.name} has no rows.")
    return raw
