"""From a column's cells to numbers in the package's units. What cannot be read becomes NaN."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
from astropy import units
from astropy.table import Column, Table
from numpy.typing import NDArray

from dsph_explorer.data.reading.columns import split_name, unit_named
from dsph_explorer.errors import InputError
from dsph_explorer.units import Array

SENTINELS = (999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999)
YES = {"y", "yes", "m", "mem", "member", "true", "t"}
NO = {"n", "no", "nm", "nonmem", "nonmember", "notmember", "false", "f"}
BLANK = {"", "nan", "na", "none", "null"}
_SEXAGESIMAL = re.compile(r"([-+]?)\s*(\d+)\s*[:hd°\s]\s*(\d+)\s*[:m'′\s]\s*(\d+\.?\d*)\s*(?:s|\"|″|'')?")


def as_text(column: Column) -> NDArray[np.str_]:
    """Cells that are masked become empty. Overlong ones are cut, so that one cannot inflate all the rest."""
    cells = np.ma.getdata(column).tolist()
    text = [(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()[:200] for cell in cells]
    return np.where(np.ma.getmaskarray(column), "", np.array(text, dtype=str))


def _signed(text: NDArray[np.str_]) -> NDArray[np.str_]:
    return np.strings.replace(np.strings.replace(text, "−", "-"), "–", "-")


def as_numbers(column: Column) -> Array:
    if column.dtype.kind in "fiub":
        values = np.ma.getdata(column)
        # Through its decimal form, so that a stored 61.6 stays 61.6.
        values = values.astype(str) if column.dtype.kind == "f" and column.dtype.itemsize == 4 else values
        return np.where(np.ma.getmaskarray(column), np.nan, np.array(values, dtype=float))
    values = _parsed(np.ma.filled(column, "") if column.dtype.kind == "O" else as_text(column))
    if np.isnan(values).any():
        text = _signed(as_text(column))
        has_comma, has_point = np.strings.count(text, ",") > 0, np.strings.count(text, ".") > 0
        if has_comma.any() and has_point.any():
            raise InputError(
                f"Column {column.name} mixes points and commas, as in {str(text[has_comma][0])!r}. "
                "Use one decimal mark, and no thousands separator."
            )
        values = _parsed(np.strings.replace(text, ",", "."))
    return values


def _parsed(cells: NDArray) -> Array:
    """pandas finds the numbers, and NumPy reads them, since only NumPy's reading is exact."""
    cells = np.asarray(cells, dtype=object)
    with suppress(ValueError, TypeError):  # the usual, clean column
        return cells.astype(float)
    is_number = np.isfinite(pd.to_numeric(cells, errors="coerce").astype(float))
    return np.where(is_number, cells, np.nan).astype(float)


def without_sentinels(values: Array, *others: float) -> Array:
    return np.where(np.isin(np.abs(values), SENTINELS + others) | np.isinf(values), np.nan, values)


def stated_unit(column: Column) -> str | None:
    if column.unit is None or not str(column.unit).strip():
        return split_name(column.name)[1]
    return unit_named(str(column.unit)) or str(column.unit)


def convert(values: Array, unit: str, wanted: str, name: str) -> Array:
    try:
        return values * units.Unit(unit_named(unit) or unit).to(wanted)
    except (ValueError, TypeError):
        raise InputError(f"Column {name} is in {unit}, which cannot be turned into {wanted}. Choose another.") from None


def _from_parts(is_negative: NDArray[np.bool_], whole: Array, minutes: Array, seconds: Array) -> Array:
    value = np.where((minutes < 60) & (seconds <= 60), np.abs(whole) + minutes / 60 + seconds / 3600, np.inf)
    return np.where(np.isnan(whole + minutes + seconds), np.nan, np.where(is_negative, -value, value))


def as_degrees(table: Table, name: str, is_ra: bool, unit: str | None) -> Array:
    """Decimal, sexagesimal, or spread over the columns RAh RAm RAs and DE- DEd DEm DEs."""
    column, stem = table[name], name[:-1]
    if split_name(name)[0] in ("rah", "ded") and {stem + "m", stem + "s"} <= set(table.colnames):
        signs = _signed(as_text(table[stem + "-"] if stem + "-" in table.colnames else column))
        parts = (as_numbers(table[part]) for part in (name, stem + "m", stem + "s"))
        return _from_parts(np.strings.startswith(signs, "-"), *parts) * (15 if is_ra else 1)
    values = as_numbers(column)
    unit = unit or stated_unit(column) or ("hourangle" if split_name(name)[0] == "rah" else "deg")
    is_text = np.isnan(values)
    if not is_text.all():
        values = convert(without_sentinels(values), unit, "deg", name)
    if is_text.any() and column.dtype.kind not in "fiub":
        cells = np.strings.replace(_signed(as_text(column[is_text])), ",", ".").tolist()
        # The sign is read apart from the degrees, which is what keeps -00 southern.
        found = [match.groups() if (match := _SEXAGESIMAL.fullmatch(cell)) else ("", "nan", "0", "0") for cell in cells]
        sign, *numbers = np.array(found).T
        in_hours = is_ra and np.array(["d" not in cell and "°" not in cell for cell in cells])
        values[is_text] = _from_parts(sign == "-", *np.array(numbers, dtype=float)) * np.where(in_hours, 15, 1)
    return values


def as_probability(column: Column) -> tuple[Array | None, str]:
    """Membership from probabilities or flags, NaN where blank, with a note; None if it cannot be understood."""
    numbers = (
        without_sentinels(as_numbers(column), 99, 99.9, 9.9, 9.99, 9.999)
        if stated_unit(column) != "%"
        else as_numbers(column) / 100
    )
    note = ""
    if np.isnan(numbers).any() and column.dtype.kind not in "fiub":
        text = as_text(column)
        labels, which = np.unique(text[np.isnan(numbers)], return_inverse=True)
        words = [re.sub(r"[^a-z0-9]", "", label.lower()) for label in labels]
        meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0) | dict.fromkeys(BLANK, np.nan)
        if np.strings.endswith(text, "%").any():
            return as_numbers(Column(np.strings.rstrip(text, "% "), column.name)) / 100, ""
        if unknown := [
            str(label) for label, word in zip(labels, words, strict=True) if word not in meanings and not word.isdigit()
        ]:
            return (
                None,
                f"Column {column.name} is not used for membership: {unknown[0][:30]!r} is neither yes nor no.",
            )
        if np.isnan(numbers).all() and "" in words and NO.intersection(words) and not YES.intersection(words):
            meanings[""], note = (1.0, f"Column {column.name} marks only non-members, so a blank counts as a member.")
        numbers[np.isnan(numbers)] = np.array([meanings.get(word, np.nan) for word in words])[which]
    if (numbers > 1).any() or not (numbers >= 0).any():
        return None, f"Column {column.name} is not used for membership: it does not hold values from 0 to 1."
    return np.where(numbers < 0, np.nan, numbers), note
