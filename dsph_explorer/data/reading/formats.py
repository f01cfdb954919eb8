"""Self-describing formats. Each reader gives every table that its file holds, by title."""

import csv
import importlib
import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from astropy.table import MaskedColumn, Table
from astropy.table.meta import get_header_from_yaml

from dsph_explorer.data.catalog import MAX_STARS
from dsph_explorer.data.reading.exported import FORMULA, is_ours
from dsph_explorer.data.reading.raw import RawTable, Upload, require_within_limits, text_table
from dsph_explorer.data.reading.values import as_cells
from dsph_explorer.errors import InputError

Tables = dict[str, Table]
# CDS tables mark a missing number with dashes, whatever their ReadMe says. One dash alone is the sign of a Dec.
_CDS_BLANKS = [(blank, "0") for blank in ("", "--", "---", "----", "...")]
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")


def _optional_package(module: str, name: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise InputError(f"Reading {name} needs {package}: pip install 'dsph_explorer[formats]'.") from None


def from_frame(frame: pd.DataFrame) -> Table:
    """A DataFrame's columns, and its index if that has a name. Text keeps its own length, and dates are in UTC."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    require_within_limits("The table", rows=len(frame), columns=frame.shape[1])
    table = text_table(list(map(str, frame.columns)), [None] * frame.shape[1], []) if frame.shape[1] else Table()
    columns = []
    for name, (_, series) in zip(table.colnames, frame.items(), strict=True):
        if series.dtype.kind == "M":
            data = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy()
        elif series.dtype.kind in "fiub":
            data = series.to_numpy(getattr(series.dtype, "numpy_dtype", series.dtype), na_value=0)
        else:
            data = series.to_numpy(dtype=object, na_value="")
        columns.append(MaskedColumn(data, name, mask=series.isna().to_numpy()))
    return Table(columns)


def read_fits(upload: Upload) -> Tables:
    """Every table extension of a FITS file."""
    from astropy.io import fits

    tables = {}
    with fits.open(io.BytesIO(upload.content)) as extensions:
        for number, extension in enumerate(extensions):
            if isinstance(extension, fits.BinTableHDU | fits.TableHDU):
                require_within_limits(upload.name, rows=extension.header["NAXIS2"])
                table = Table.read(extension, unit_parse_strict="silent")
                tables[f"extension {number} {extension.name}".strip()] = _unescaped(table)
    return tables


def _unescaped(table: Table) -> Table:
    """FITS holds only ASCII, so our exports escape the rest."""
    for name in table.colnames if is_ours(table.colnames) else ():
        if table[name].dtype.kind in "SU" and any("\\" in cell for cell in as_cells(table[name])):
            cells = as_cells(table[name])
            cells = [_ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), cell) for cell in cells]
            table[name] = np.array(cells, dtype=object)
    return table


def read_votable(upload: Upload) -> Tables:
    """Every table of a VOTable that holds its own data."""
    from astropy.io import votable

    if b"STREAM" in upload.content or b"<!ENTITY" in upload.content:
        elements = ElementTree.fromstring(upload.content).iter()
        if any(element.tag.endswith("STREAM") and "href" in element.attrib for element in elements):
            raise InputError("This VOTable only points to data stored elsewhere. Save it with its data inside.")
    require_within_limits(upload.name, rows=upload.content.count(b"<TR"))
    found = votable.parse(io.BytesIO(upload.content), verify="ignore").iter_tables()
    return {
        f"table {number} {table.name or ''}".strip(): table.to_table(use_names_over_ids=True)
        for number, table in enumerate(found)
    }


def read_parquet(upload: Upload) -> Tables:
    """A Parquet file's table, with the units that astropy stores in one."""
    file = _optional_package("pyarrow.parquet", upload.name).ParquetFile(io.BytesIO(upload.content))
    size_bytes = sum(file.metadata.row_group(k).total_byte_size for k in range(file.num_row_groups))
    require_within_limits(upload.name, size_bytes=size_bytes, rows=file.metadata.num_rows)
    if b"table_meta_yaml" in (file.schema_arrow.metadata or {}):
        return {"": Table.read(io.BytesIO(upload.content), format="parquet")}
    # Arrow's own types keep a column of Gaia IDs whole even where some are missing.
    return {"": from_frame(file.read().to_pandas(types_mapper=pd.ArrowDtype))}


def read_hdf5(upload: Upload) -> Tables:
    """Every table of an HDF5 file: a dataset of records, or a group with a dataset for each column."""
    h5py = _optional_package("h5py", upload.name)
    tables: Tables = {}
    groups: dict[tuple[str, int], Table] = {}
    with h5py.File(io.BytesIO(upload.content)) as file:
        paths: list[str] = []
        file.visit(paths.append)
        datasets = {path: item for path in paths if isinstance(item := file[path], h5py.Dataset) and item.ndim == 1}
        require_within_limits(upload.name, size_bytes=sum(item.nbytes for item in datasets.values()))
        for path, dataset in datasets.items():
            if dataset.external or dataset.is_virtual:
                raise InputError("This HDF5 file only points to data stored elsewhere. Save it with its data inside.")
            if dataset.dtype.names:
                tables[path] = Table.read(file, path=path, format="hdf5")
            elif not path.endswith("__table_column_meta__"):
                group, _, name = path.removesuffix("/data").rpartition("/")
                groups.setdefault((group or "/", len(dataset)), Table())[name] = dataset[:]
    return tables | {
        group: table for (group, _), table in sorted(groups.items(), key=lambda item: len(item[1].columns))
    }


def sheets_as_text(upload: Upload) -> Iterator[tuple[str, str]]:
    """Each sheet of an Excel workbook as tab-separated text, since a sheet has titles and remarks as text does."""
    with zipfile.ZipFile(io.BytesIO(upload.content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{upload.name} is a zip archive. Unpack it, and give the table inside.")
        require_within_limits(upload.name, size_bytes=sum(member.file_size for member in archive.infolist()))
    _optional_package("openpyxl", upload.name)
    sheets = pd.read_excel(
        io.BytesIO(upload.content),
        None,
        header=None,
        dtype=str,
        na_filter=False,
        nrows=2 * MAX_STARS,
        engine="openpyxl",
    )
    for title, sheet in sheets.items():
        yield str(title), sheet.to_csv(sep="\t", header=False, index=False, lineterminator="\n")


def describes(readme: Upload, name: str) -> bool:
    """Whether a CDS ReadMe describes the file called `name`."""
    lines = readme.content.decode(errors="replace").splitlines()
    patterns = " ".join(line.split(":")[-1] for line in lines if "yte-by-byte" in line).replace(",", " ").split()
    return any(Path(name.removesuffix(".gz")).match(pattern.removesuffix(".gz")) for pattern in patterns)


def read_cds(name: str, lines: list[str], readme: Upload | None) -> Tables:
    """A fixed-width table described by its ReadMe, or by its own head as the AAS journals' are."""
    if readme is None:
        return {
            "": Table.read([line for line in lines if line.strip()], format="ascii.cds", fill_values=[*_CDS_BLANKS])
        }
    name = Path(name.removesuffix(".gz")).name
    if not describes(readme, name):
        raise InputError(f"This ReadMe does not describe a table called {name}. Keep the table's original name.")
    with tempfile.TemporaryDirectory() as folder:  # astropy matches the two by file name
        table_path, readme_path = Path(folder, name), Path(folder, "ReadMe")
        table_path.write_text("\n".join(lines), encoding="utf-8")
        readme_path.write_bytes(readme.content.replace(b".gz", b"   "))
        return {"": Table.read(table_path, format="ascii.cds", readme=str(readme_path), fill_values=[*_CDS_BLANKS])}


def _read_strictly(name: str, body: str, separator: str, lines_above: int) -> RawTable:
    """A header and rows that a program wrote, in which any character may be quoted."""
    rows = csv.reader(io.StringIO(body, newline=""), delimiter=separator, skipinitialspace=separator == " ")
    names = next(cells for cells in rows if cells)
    count, kept, places, unreadable = len(names), list[str](), [], []
    # Neither astropy nor our release 0.1.0 quotes an ID such as #5. Among IDs such as 4 and 6 it is a comment.
    may_be_id = re.compile("" if is_ours(names) else "(?!)" if re.search(r"\n\d", body) else r"#\d*$")
    for cells in rows:
        if len(cells) == count + 1 and not cells[-1]:
            cells.pop()
        is_comment = bool(cells) and cells[0].startswith("#") and not may_be_id.match(cells[0])
        if len(cells) == count and not is_comment:
            kept += cells
            places.append(lines_above + rows.line_num)
        elif any(cells) and (len(cells) >= count or not cells[0].startswith("#")):
            reason = "is commented out" if is_comment else f"has {len(cells)} values where the header has {count}"
            unreadable.append((lines_above + rows.line_num, reason))
    return RawTable(name, text_table(names, [None] * count, kept), places, "line", tuple(unreadable))


def _without_apostrophe(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA.match(cell) else cell


def read_own_csv(name: str, text: str) -> RawTable:
    """Our own CSV, without the apostrophes that keep a spreadsheet from running its text."""
    raw = _read_strictly(name, text, ",", 0)
    for column in list(raw.table.itercols()):
        if any(cell.startswith("'") for cell in column.tolist()):
            column[:] = list(map(_without_apostrophe, column.tolist()))
        if _without_apostrophe(column.name) not in raw.table.colnames:
            column.name = _without_apostrophe(column.name)
    return raw


def _typed(raw: RawTable, kinds: list[str]) -> RawTable:
    """The columns of text as the types that an ECSV's head declares, with their blanks masked."""
    table = raw.table
    for label, kind in zip(table.colnames, kinds, strict=True):
        cells = np.asarray(table[label])
        is_blank = cells == ""
        if label + ".mask" in table.colnames:
            is_blank |= np.asarray(table[label + ".mask"]) == "True"
        if kind != "string":
            with suppress(ValueError, TypeError, OverflowError):  # a column with a spoilt cell stays text
                cells = cells == "True" if kind == "bool" else np.where(is_blank, "0", cells).astype(kind)
        table[label] = MaskedColumn(cells, mask=is_blank)
    return raw


def _read_complete(name: str, body: str, separator: str, kinds: dict[str, str], lines_above: int) -> RawTable | None:
    """NumPy reads an ECSV's rows three times as fast, if they hold only numbers and text, with none missing."""
    if "#" in body or not all(kind.startswith(("string", "float", "int")) for kind in kinds.values()):
        return None
    dtype = [(label, object if kind == "string" else kind) for label, kind in kinds.items()]
    try:
        rows = np.loadtxt(
            io.StringIO(body), dtype, comments=None, delimiter=separator, skiprows=1, quotechar='"', ndmin=1
        )
    except (ValueError, TypeError):
        return None
    return RawTable(name, Table(rows), range(lines_above + 2, lines_above + 2 + len(rows)), "line")


def read_ecsv(name: str, text: str) -> RawTable:
    """ECSV. astropy's own reader drops a row that starts with # in silence, and pads all text to the longest."""
    head = re.match(r"(?:[ \t]*(?:#[^\n]*)?\r?\n)*+", text)
    assert head
    # After its first line the head is YAML, but for lines that start with ##.
    lines = [line.strip()[2:] for line in head[0].splitlines() if line.strip() and not line.startswith("##")]
    header, body, lines_above = get_header_from_yaml(lines[1:]), text[head.end() :], head[0].count("\n")
    separator = header.get("delimiter", " ")
    kinds = {str(declared["name"]): str(declared["datatype"]) for declared in header["datatype"]}
    raw = _read_complete(name, body, separator, kinds, lines_above)
    raw = raw or _typed(_read_strictly(name, body, separator, lines_above), list(kinds.values()))
    table = raw.table
    table.meta = dict(header.get("meta") or {})
    for declared, column in zip(header["datatype"], list(table.itercols()), strict=True):
        column.unit = declared.get("unit")
        column.meta = declared["meta"] if isinstance(declared.get("meta"), dict) else {}
        # A SkyCoord is stored as the columns NAME.ra and NAME.dec.
        if column.name.endswith((".ra", ".dec")) and column.name.rpartition(".")[2] not in table.colnames:
            column.name = column.name.rpartition(".")[2]
    return raw
