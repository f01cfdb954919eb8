"""From a column's cells to numbers in the package's units. What cannot be read becomes NaN."""

import re
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from astropy import units
from astropy.table import Column
from numpy.typing import NDArray
from scipy.special import expit

from dsph_explorer.data.reading.names import split_name, squash, unit_named
from dsph_explorer.errors import InputError
from dsph_explorer.units import Array

# What catalogues write, with either sign, for a value that they lack.
SENTINELS = (999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999)
ERROR_SENTINELS = (99, 99.9, 99.99, 99.999)
YES = {"y", "yes", "m", "mem", "member", "true", "t"}
NO = {"n", "no", "nm", "nonmem", "nonmember", "notmember", "false", "f"}
# Squashed, so that "--", "..." and "N/A" are among them.
BLANK = {"", "nan", "na", "none", "null", "nat", "nodata"}
# NumPy gives every cell of an array of text the room of the longest.
LONGEST_TEXT = 200
_NO_ID = re.compile(r"[-–—.…\"″?]*|nan|n/?a|<na>|none|null|-1|-9+(\.[09]*)?|\d(\.\d{0,10})?e\+?[1-9]\d", re.IGNORECASE)


def as_cells(column: Column) -> list[str]:
    """Every cell's whole text, which is empty where the cell is masked."""
    data = np.asarray(np.ma.getdata(column))
    # NumPy writes a 32-bit 61.6 as 61.6, and a date as a date; Python would do neither.
    cells: list[Any] = (data.astype(str) if data.dtype.kind == "M" or data.dtype.char == "f" else data).tolist()
    if data.dtype.kind == "S":
        cells = [cell.decode(errors="replace") for cell in cells]
    elif set(map(type, cells)) != {str}:
        cells = [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells]
    for row in np.flatnonzero(np.ma.getmaskarray(column)).tolist():
        cells[row] = ""
    return cells


def as_text(column: Column) -> NDArray[np.str_]:
    """The cells as an array of text, stripped, and cut at `LONGEST_TEXT` characters."""
    cells = list(map(str.strip, as_cells(column)))
    if max(map(len, cells), default=0) > LONGEST_TEXT or not "".join(cells).isascii():
        cells = [normalize("NFC", cell[:LONGEST_TEXT]) for cell in cells]
    return np.array(cells, dtype=str)


def as_ids(column: Column) -> NDArray[np.str_]:
    """Star names, empty where a cell holds a placeholder or a long number that a spreadsheet has rounded."""
    ids = as_text(column)
    doubtful = np.flatnonzero(np.isin(ids.astype("U1"), list('-–—.…"″?nN<123456789')))
    ids[[row for row, cell in zip(doubtful, ids[doubtful].tolist(), strict=True) if _NO_ID.fullmatch(cell)]] = ""
    return ids


def with_plain_minus(text: NDArray[np.str_]) -> NDArray[np.str_]:
    """The text with each typeset minus sign as a hyphen."""
    return np.strings.replace(np.strings.replace(text, "−", "-"), "–", "-")


def as_numbers(column: Column) -> Array:
    """The cells as floats, NaN where a cell is no number. A decimal comma will do, unless points are mixed in."""
    if column.dtype.kind in "fiub":
        data = np.ma.getdata(column)
        # Through its decimal form, so that a stored 61.6 stays 61.6.
        data = data.astype(str) if data.dtype.char == "f" else data
        return np.where(np.ma.getmaskarray(column), np.nan, np.array(data, dtype=float))
    cells = as_cells(column)
    with suppress(ValueError):  # the usual column, of numbers and blanks
        return np.fromiter(map(float, [cell or "nan" for cell in cells] if "" in cells else cells), float, len(cells))
    # Full-width digits become plain ones.
    text = with_plain_minus(np.array([normalize("NFKC", cell) for cell in as_text(column).tolist()], dtype=str))
    text = np.strings.replace(text, "- ", "-")
    numbers, with_commas = _parsed(text), _parsed(np.strings.replace(text, ",", "."))
    has_comma = np.isnan(numbers) & np.isfinite(with_commas)
    if has_comma.any() and (np.isfinite(numbers) & (np.strings.count(text, ".") > 0)).any():
        raise InputError(
            f"Column {column.name} mixes points and commas, as in {str(text[has_comma][0])!r}. "
            "Use one decimal mark, and no thousands separator."
        )
    return with_commas


def as_numbers_or_nan(column: Column) -> Array:
    """As `as_numbers`, for a look at a column that may not be used: one that cannot be read is all NaN."""
    with suppress(InputError):
        return as_numbers(column)
    return np.full(len(column), np.nan)


def _parsed(text: NDArray[np.str_]) -> Array:
    """pandas finds the numbers, and NumPy reads them, since only NumPy's reading is exact."""
    # Fortran writes 1.5D+02.
    cells = np.strings.replace(np.strings.replace(text, "D+", "E+"), "D-", "E-").astype(object)
    is_number = np.isfinite(pd.to_numeric(cells, errors="coerce").astype(float))
    return np.where(is_number, cells, np.nan).astype(float)


def without_sentinels(values: Array, *others: float) -> Array:
    """The values with NaN for each infinity, each of `SENTINELS` and each of `others`, of either sign."""
    return np.where(np.isin(np.abs(values), SENTINELS + others) | np.isinf(values), np.nan, values)


def stated_unit(column: Column) -> str | None:
    """The unit that the table gives the column, or else the one in its name."""
    if column.unit is None or not str(column.unit).strip():
        return split_name(column.name)[1]
    return unit_named(str(column.unit)) or str(column.unit)


def convert(values: Array, unit: str, wanted: str, name: str) -> Array:
    """The values of column `name`, from `unit` into `wanted`."""
    try:
        return values * units.Unit(unit_named(unit) or unit).to(wanted)
    except (ValueError, TypeError):
        raise InputError(f"Column {name} is in {unit}, which cannot be turned into {wanted}. Choose another.") from None


def as_probability(column: Column) -> tuple[Array | None, str]:
    """Membership from probabilities, percentages, log odds or flags.

    Returns
    -------
    probability : ndarray or None
        NaN where a cell is blank; None if the column cannot be understood.
    note : str
        What had to be assumed, or why the column is not used.
    """
    name = squash(column.name)
    if "odds" in name or "logit" in name:
        log_odds = without_sentinels(as_numbers(column))
        if "log" in name or "ln" in name or (log_odds < 0).any():
            return expit(log_odds * (np.log(10) if "10" in name else 1)), f"Column {column.name} is read as log odds."
    if stated_unit(column) == "%":
        numbers = as_numbers(column) / 100
    else:
        numbers = without_sentinels(as_numbers(column), 99, 99.9, 9.9, 9.99, 9.999)
    note = ""
    if np.isnan(numbers).any() and column.dtype.kind not in "fiub":
        text = as_text(column)
        if np.strings.endswith(text, "%").any():
            return as_numbers(Column(np.strings.rstrip(text, "% "), column.name)) / 100, ""
        numbers, note = _with_flags(numbers, text, column.name)
    if (numbers > 1).any() or not (numbers >= 0).any():
        return None, note or f"Column {column.name} is not used for membership: it does not hold values from 0 to 1."
    return np.where(numbers < 0, np.nan, numbers), note


def _with_flags(numbers: Array, text: NDArray[np.str_], name: str) -> tuple[Array, str]:
    """`numbers`, with those that are missing taken from words such as Y and NM."""
    is_word = np.isnan(numbers)
    labels, which = np.unique(text[is_word], return_inverse=True)
    words, note = [squash(label) for label in labels.tolist()], ""
    meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0) | dict.fromkeys(BLANK, np.nan)
    is_unknown = np.array([word not in meanings and not word.isdigit() for word in words])
    if is_unknown.any():
        example = f"{str(labels[is_unknown][0])[:30]!r} is neither yes nor no"
        if is_unknown[which].sum() > (text != "").sum() / 2:
            return np.full(len(text), np.nan), f"Column {name} is not used for membership: {example}."
        note = f"In column {name}, {example}, so {is_unknown[which].sum()} such rows have a probability of 0.5."
    elif is_word.all() and "" in words and NO.intersection(words) and not YES.intersection(words):
        meanings[""], note = 1.0, f"Column {name} marks only non-members, so a blank counts as a member."
    flags = numbers.copy()
    flags[is_word] = np.where(is_unknown, 0.5, [meanings.get(word, np.nan) for word in words])[which]
    return flags, note
