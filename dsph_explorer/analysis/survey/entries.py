"""Which files a survey reads, and as which galaxies."""

import csv
import glob
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.literature import key_mentioned
from dsph_explorer.data.reading.columns import ROLES
from dsph_explorer.data.reading.names import listed
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.data.reading.reader import build_catalog
from dsph_explorer.data.reading.tables import load_table, open_path
from dsph_explorer.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = FilePath | Catalog | Iterable[FilePath | Catalog]

# A manifest's columns, which are options of `read_catalog` but for the file and the centre.
_TEXTS = ("galaxy", "name", "sources", "merge")
_NUMBERS = (
    *("distance_kpc", "half_light_arcmin", "ellipticity", "position_angle_deg", "luminosity_lsun"),
    *("error_floor_kms", "field_radius_deg", "match_arcsec"),
)
_COLUMNS = ("file", *_TEXTS, *_NUMBERS, "ra_deg", "dec_deg", "table")
_BY_ROLE = {f"{kind}_{role}" for kind in ("column", "unit") for role in ROLES}
# What lies in a folder of catalogues without being one.
_NOT_TABLES = (".md", ".rst", ".tex", ".pdf", ".png", ".py", ".ipynb", ".json", ".log", ".checkpoint")


def _number(cells: Mapping[str, str], name: str) -> float:
    try:
        return float(cells[name].replace(",", "."))
    except ValueError:
        raise InputError(f"In the manifest, {name} must be a number, not {cells[name][:30]!r}.") from None


def _number_or_name(cell: str) -> int | str:
    return int(cell) if cell.isdecimal() else cell


@dataclass(frozen=True)
class Entry:
    """One row of a survey before it is read: a file with the manifest's cells for it, or stars at hand."""

    source: Path | Catalog
    cells: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """What the row's `file` column says."""
        return self.source.name if isinstance(self.source, Path) else self.source.source

    def _options(self) -> ReadOptions:
        cells = self.cells
        said: dict[str, Any] = {name: cells[name] for name in _TEXTS if name in cells}
        said |= {name: _number(cells, name) for name in _NUMBERS if name in cells}
        if ("ra_deg" in cells) != ("dec_deg" in cells):
            raise InputError("In the manifest, a centre needs both ra_deg and dec_deg.")
        if "ra_deg" in cells:
            said["centre_deg"] = _number(cells, "ra_deg"), _number(cells, "dec_deg")
        columns = {role: _number_or_name(cells[f"column_{role}"]) for role in ROLES if f"column_{role}" in cells}
        units = {role: cells[f"unit_{role}"] for role in ROLES if f"unit_{role}" in cells}
        return ReadOptions(columns={r: None if c == "none" else c for r, c in columns.items()}, units=units, **said)

    def read(self) -> Catalog:
        """The stars, as the galaxy that the manifest names, or else the file's name, or else their position."""
        if isinstance(self.source, Catalog):
            return self.source
        options = self._options()
        raw = load_table(self.source, table=_number_or_name(self.cells["table"]) if "table" in self.cells else None)
        mentioned = key_mentioned(self.source.name)
        if options.galaxy is not None or options.distance_kpc is not None or mentioned is None:
            return build_catalog(raw, options)
        try:
            return build_catalog(raw, replace(options, galaxy=mentioned))
        except InputError:
            # A name such as stars_for_paper.csv only seems to mention Fornax.
            with suppress(InputError):
                return build_catalog(raw, options)
            raise


def read_manifest(path: FilePath) -> list[Entry]:
    """The entries of a CSV with a column `file`, whose paths start from the manifest's own folder."""
    upload, folder = open_path(path), Path(path).expanduser().parent
    lines = upload.content.decode("utf-8-sig", errors="replace").splitlines()
    lines = [line for line in lines if line.strip(" \t;,") and not line.lstrip(' "').startswith("#")] or [""]
    separator = next((mark for mark in "\t;," if mark in lines[0]), " ")
    try:
        header, *rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"The manifest {upload.name} is not CSV: {error}.") from None
    names = ["file" if name.strip().lower() == "path" else name.strip().lower() for name in header]
    if "file" not in names:
        raise InputError(f"The manifest {upload.name} needs a column called file. It has: {listed(names)}.")
    if unknown := [name for name in names if name and name not in {*_COLUMNS, *_BY_ROLE, "comment"}]:
        raise InputError(
            f"The manifest has an unknown column, {unknown[0][:30]!r}. It may have: {', '.join(_COLUMNS)}, comment, "
            "column_ROLE and unit_ROLE."
        )
    entries = []
    for row in rows:
        cells = {name: cell.strip() for name, cell in zip(names, row, strict=False) if cell.strip()}
        if "file" not in cells or "".join(row[len(names) :]).strip():
            raise InputError(f"This row of the manifest lacks its file, or has too many cells: {listed(row)}.")
        entries.append(Entry(folder / Path(cells["file"]).expanduser(), cells))
    return entries


def _is_a_survey(path: Path) -> bool:
    """Whether a file is the output of an earlier survey, by its first columns or its head."""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(40_000)
        return head.startswith(b"galaxy,key,file,") or b"DSPH_SRV" in head
    return False


def _expanded(given: FilePath) -> list[Path]:
    """A file, the tables in a folder, or the matches of a pattern, which Windows' shells do not expand."""
    path = Path(given).expanduser()
    if path.is_dir():
        found = [each for each in path.iterdir() if each.is_file() and each.suffix.lower() not in _NOT_TABLES]
        found = [each for each in found if not each.name.lower().startswith((".", "~$", "readme"))]
    else:
        found = [] if path.exists() else list(map(Path, glob.glob(str(path))))  # noqa: PTH207
        if not found:
            return [path]
    return sorted(each for each in found if not _is_a_survey(each))


def list_entries(paths: Paths, manifest: FilePath | None = None) -> list[Entry]:
    """The manifest's rows, and then every file of `paths` that it does not describe."""
    entries = [] if manifest is None else read_manifest(manifest)
    seen = {entry.source.resolve() for entry in entries if isinstance(entry.source, Path)}
    seen |= set() if manifest is None else {Path(manifest).expanduser().resolve()}
    for given in paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]:
        if isinstance(given, Catalog):
            entries.append(Entry(given))
        elif not isinstance(given, str | os.PathLike):
            raise InputError(f"A survey takes files, folders and catalogues, not a {type(given).__name__}.")
        else:
            for path in _expanded(given):
                entries += [] if path.resolve() in seen else [Entry(path)]
                seen.add(path.resolve())
    if not entries:
        raise InputError("There is nothing to survey. Name some catalogues, a folder that holds some, or a manifest.")
    return entries
