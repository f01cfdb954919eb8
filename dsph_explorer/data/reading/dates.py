"""The date of each spectrum as an MJD, from Julian dates, calendar dates or decimal years."""

import re

import numpy as np
import pandas as pd
from astropy.table import Column, Table

from dsph_explorer.data.reading.names import split_name
from dsph_explorer.data.reading.values import as_numbers_or_nan, as_text, without_sentinels
from dsph_explorer.errors import InputError, choose
from dsph_explorer.units import Array

JD_AT_MJD_ZERO = 2_400_000.5
MJD_ZERO = np.datetime64("1858-11-17", "s")
MJD_AT_J2000, DAYS_PER_YEAR = 51_544.5, 365.25
MJD_AT_UNIX_ZERO, SECONDS_PER_DAY = 40_587, 86_400
# From 1900 to 2100. Anything else is a placeholder.
FIRST_MJD, LAST_MJD = 15_020, 88_070
# The usual offset of a shortened Julian date. Another would move every date alike, and only intervals are used.
USUAL_JD_OFFSET = 2_450_000
# A spreadsheet counts days from 1899-12-30. Day 50,000 is in 2036, and as an MJD it would be in 1995.
MJD_AT_SPREADSHEET_ZERO, LAST_SPREADSHEET_DAY = 15_018, 50_000
DATE_ORDERS = {"dmy": True, "mdy": False}
# With a point, as in 59.000, it may as well be a shortened Julian date, unless a decimal comma follows.
_GROUPED = re.compile(r"((?:[3-7]\d|2\D4\d\d)([,'’\s]|\.(?=.*,))\d{3})(?:(?!\2)[.,](\d+))?")
_NUMERIC_DATE = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.]\d{2,4}\b.*")


class AmbiguousDates(InputError):
    """Dates that read as day first or as month first alike."""


def _from_calendar(dates: pd.Series | pd.DatetimeIndex) -> Array:
    in_utc = pd.DatetimeIndex(dates).tz_localize(None).to_numpy().astype("datetime64[ms]")
    return np.asarray((in_utc - MJD_ZERO) / np.timedelta64(1, "D"))


def _from_numbers(numbers: Array, name: str) -> Array:
    """The size of the numbers tells their kind."""
    typical, stem = np.median(numbers[numbers > 0]) if (numbers > 0).any() else 0, split_name(name)[0]
    if offset := re.search(r"24\d{5}(\.\d)?", name):
        return numbers + (float(offset[0]) - JD_AT_MJD_ZERO)
    if "jd" in stem and typical < FIRST_MJD:
        return np.where(numbers > 0, numbers + (USUAL_JD_OFFSET - JD_AT_MJD_ZERO), np.nan)
    if 1900 < typical < 2100:
        # One year for all is the epoch of the coordinates.
        is_equinox = np.nanmin(numbers) == np.nanmax(numbers)
        return MJD_AT_J2000 + (numbers - 2000) * (np.nan if is_equinox else DAYS_PER_YEAR)
    if 1900_0101 < typical < 2100_0101:
        days = np.nan_to_num(numbers).astype(np.int64).astype(str)
        return _from_calendar(pd.to_datetime(days, format="%Y%m%d", errors="coerce")) + numbers % 1
    if "date" in stem and "julian" not in stem and FIRST_MJD < typical < LAST_SPREADSHEET_DAY:
        return numbers + MJD_AT_SPREADSHEET_ZERO
    if typical > 1e8:
        return MJD_AT_UNIX_ZERO + numbers / SECONDS_PER_DAY
    return np.where(numbers > JD_AT_MJD_ZERO, numbers - JD_AT_MJD_ZERO, numbers)


def _ungrouped(column: Column) -> Column:
    """Julian dates without the marks that a spreadsheet puts between thousands, as in 59,000.25."""
    if column.dtype.kind not in "OSU":
        return column
    found = [(cell, _GROUPED.fullmatch(cell)) for cell in as_text(column).tolist()]
    cells = [re.sub(r"\D", "", match[1]) + "." + (match[3] or "0") if match else cell for cell, match in found]
    return Column(cells, column.name)


def _is_day_first(cells: list[str], name: str, order: str | None) -> bool:
    if order is not None:
        return choose("order of dates", order, DATE_ORDERS)
    found = [(int(match[1]), int(match[2]), cell) for cell in cells if (match := _NUMERIC_DATE.fullmatch(cell))]
    must_be_day_first, must_be_month_first = any(row[0] > 12 for row in found), any(row[1] > 12 for row in found)
    doubtful = [cell for first, second, cell in found if first != second]
    if doubtful and must_be_day_first == must_be_month_first:
        raise AmbiguousDates(
            f"In column {name}, {doubtful[0]!r} may have the day or the month first. Write dates as 2024-02-01, "
            "or give units={'mjd': 'dmy'} or units={'mjd': 'mdy'}."
        )
    return must_be_day_first


def _from_text(text: np.ndarray, name: str, order: str | None) -> Array:
    labels, which = np.unique(text, return_inverse=True)
    # A date has a year, a month and a day; the parser would complete anything less from today's.
    cells = pd.Series([cell if re.match(r"\w+\W+\w+\W+\d|\d+[A-Za-z]{3,}\d", cell) else "" for cell in labels.tolist()])
    cells = cells.mask(cells.str.match(r"\d+:"), "")
    dates = _from_calendar(pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True))
    others = np.isnan(dates) & (cells != "").to_numpy()
    if others.any():
        is_day_first = _is_day_first(cells[others].tolist(), name, order)
        parsed = pd.to_datetime(cells[others], format="mixed", dayfirst=is_day_first, errors="coerce", utc=True)
        dates[others] = _from_calendar(parsed)
    return dates[which]


def _time_of_day(table: Table, name: str) -> Array:
    """Fractions of a day, from a column such as UT just after the date."""
    for other in table.colnames[table.colnames.index(name) + 1 :][:1]:
        if split_name(other)[0] in ("ut", "utc", "time", "timeobs", "obstime", "uttime"):
            found = [re.fullmatch(r"(\d\d?):(\d\d):?(\d\d\.?\d*)?", cell) for cell in as_text(table[other]).tolist()]
            return np.array([match.groups("0") if match else ("0", "0", "0") for match in found], float) @ (
                np.array([3600, 60, 1]) / SECONDS_PER_DAY
            )
    return np.zeros(len(table))


def as_mjd(table: Table, name: str, order: str | None = None) -> Array:
    """Read a column of dates.

    Parameters
    ----------
    table : Table
    name : str
        A column of MJDs, Julian dates, decimal years, Unix times, datetimes, or calendar dates as text.
    order : {"dmy", "mdy"}, optional
        How to read a date such as 01/02/2024.

    Returns
    -------
    ndarray
        Modified Julian dates, NaN where a cell holds none.

    Raises
    ------
    AmbiguousDates
        If neither `order` nor the dates themselves say whether the day comes first.
    """
    numbers = without_sentinels(as_numbers_or_nan(_ungrouped(table[name])))
    mjd = _from_numbers(numbers, name)
    if table[name].dtype.kind not in "fiub" and np.isnan(numbers).any():
        mjd = np.where(np.isnan(numbers), _from_text(as_text(table[name]), name, order), mjd)
    mjd = np.where((mjd > FIRST_MJD) & (mjd < LAST_MJD), mjd, np.nan)
    return np.where(mjd % 1 == 0, mjd + _time_of_day(table, name), mjd)
