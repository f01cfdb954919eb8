"""The layout of our own tables of stars, which `export.tables` writes and the reader takes back whole."""

import json
import re

import numpy as np
from astropy.table import Column, Table

from dsph_explorer.data.reading.values import as_cells
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.errors import InputError

# Every format keeps its column names, so these are what mark a table as ours. They are those of format 1 too.
FIRST_COLUMNS = ["id", "ra", "dec", "v", "v_err", "radius", "is_member", "p_member", "is_excluded"]
# The column for each role of the reader, and its unit. The names stay clear of those in users' own tables.
MEASUREMENTS = {
    "pm_ra": ("star_pm_ra", "mas/yr"),
    "pm_ra_err": ("star_pm_ra_err", "mas/yr"),
    "pm_dec": ("star_pm_dec", "mas/yr"),
    "pm_dec_err": ("star_pm_dec_err", "mas/yr"),
    "parallax": ("star_parallax", "mas"),
    "parallax_err": ("star_parallax_err", "mas"),
    "magnitude": ("star_magnitude", "mag"),
    "colour": ("star_colour", "mag"),
}
METALLICITY_COLUMNS = {"feh": "star_feh", "index": "star_line_index"}
# One cell holds a JSON list with an entry for each of the star's spectra, so that a row stays a star in any format.
SPECTRA_COLUMNS = {
    "v_kms": "spectra_v",
    "v_err_kms": "spectra_v_err",
    "mjd": "spectra_mjd",
    "instrument": "spectra_instrument",
}
# A user's column of such a name would be taken for ours when the table is read back.
RESERVED = {
    *(name for name, _ in MEASUREMENTS.values()),
    *(name + ending for name in METALLICITY_COLUMNS.values() for ending in ("", "_err")),
    *SPECTRA_COLUMNS.values(),
    *("n_spectra", "is_likely_binary"),
}
# What a spreadsheet would run as a formula. Our CSV puts an apostrophe before it.
FORMULA = re.compile(r"'*[-=+@\t\r]")


def is_ours(names: list[str]) -> bool:
    """Whether a table with these column names is one of our exports."""
    return list(names[: len(FIRST_COLUMNS)]) == FIRST_COLUMNS


def own_columns(names: list[str]) -> dict[str, str]:
    """The column for each role if the table is ours, and otherwise nothing."""
    if not is_ours(names):
        return {}
    columns = {role: role for role in FIRST_COLUMNS[:5]} | {"member": "p_member"}
    columns |= {role: name for role, (name, _) in MEASUREMENTS.items() if name in names}
    for name in set(METALLICITY_COLUMNS.values()).intersection(names):
        columns["metallicity"] = name
    return columns


def pack_spectra(spectra: Spectra, n_stars: int) -> list[Column]:
    """The columns that hold these spectra, one row a star."""
    order = np.argsort(spectra.star, kind="stable")
    ends = np.cumsum(np.bincount(spectra.star, minlength=n_stars)).tolist()
    columns = []
    for field, name in SPECTRA_COLUMNS.items():
        if (values := getattr(spectra, field)) is not None:
            entries = [json.dumps(value) if value == value else "null" for value in values[order].tolist()]
            cells = [f"[{','.join(entries[start:end])}]" for start, end in zip([0, *ends], ends, strict=False)]
            columns.append(Column(np.array(cells, dtype=object), name))
    return columns


def unpack_spectra(table: Table) -> Spectra | None:
    """The spectra that `pack_spectra` put in a table, if it has any."""
    if SPECTRA_COLUMNS["v_kms"] not in table.colnames:
        return None
    try:
        lists = {
            field: list(map(json.loads, as_cells(table[name])))
            for field, name in SPECTRA_COLUMNS.items()
            if name in table.colnames
        }
        counts = [list(map(len, cells)) for cells in lists.values()]
        if any(count != counts[0] for count in counts):
            raise ValueError("their lists differ in length")
        flat = {field: np.array([entry for cell in cells for entry in cell]) for field, cells in lists.items()}
        return Spectra(np.repeat(np.arange(len(table)), counts[0]), **flat)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The spectra_ columns are damaged ({str(error)[:80]}). Mend them, or remove them.") from None
