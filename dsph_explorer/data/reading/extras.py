"""What a table may hold beside positions and velocities: dates, membership, chemistry, astrometry and photometry."""

from typing import Any

import numpy as np
import pandas as pd

from dsph_explorer.data.reading import repeats, values
from dsph_explorer.data.reading.dates import AmbiguousDates, as_mjd
from dsph_explorer.data.reading.exported import METALLICITY_COLUMNS
from dsph_explorer.data.reading.names import split_name
from dsph_explorer.data.reading.rows import Rows
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.units import Array, Indices

_BLANKS = (9.9, 9.99, 9.999, *values.ERROR_SENTINELS)
# An error this large says that nothing was measured, whatever stands as the value.
_NO_MEASUREMENT = 99
# If this share of the repeated stars have one velocity in all their rows, that velocity is a mean.
_MOSTLY = 0.9
_BRIGHTEST_MAG, _FAINTEST_MAG, _REDDEST_MAG = 0, 40, 9


def _dates(rows: Rows, has_repeats: bool) -> Array:
    undated = np.full(rows.kept.sum(), np.nan)
    if "mjd" not in rows.columns:
        return undated
    name = rows.columns["mjd"]
    try:
        mjd = as_mjd(rows.raw.table, name, rows.options.units.get("mjd"))[rows.kept]
    except AmbiguousDates as error:
        if has_repeats:
            raise
        rows.notes.append(f"The dates are not used. {error}")
        mjd = undated
    else:
        # A column called epoch or night often only counts the visits.
        if np.isnan(mjd).all() and (has_repeats or "mjd" in rows.options.columns):
            rows.notes.append(f"Column {name} holds no dates that can be read, so the spectra are undated.")
    if np.isnan(mjd).all():
        del rows.columns["mjd"]
    return mjd


def read_spectra(rows: Rows, star: Indices, v_kms: Array, v_err_kms: Array) -> Spectra:
    """The spectra among the rows that are kept. A row that only copies another is no new spectrum."""
    is_repeat = repeats.is_copy(star)
    mjd = _dates(rows, bool(is_repeat.any()))
    instrument = values.as_text(rows.column("instrument"))[rows.kept] if "instrument" in rows.columns else None
    is_copy = repeats.is_copy(star, v_kms, v_err_kms)
    if is_copy.any() and is_copy.sum() >= _MOSTLY * is_repeat.sum():
        mjd = np.where(np.isin(star, star[is_copy]), np.nan, mjd)  # a mean has no date
    else:
        is_copy = repeats.is_copy(star, v_kms, v_err_kms, mjd)
    if is_copy.any():
        rows.notes.append(f"{is_copy.sum():,} rows only copy a star's velocity and error, and are counted once.")
    new = ~is_copy
    return Spectra(star[new], v_kms[new], v_err_kms[new], mjd[new], None if instrument is None else instrument[new])


def _first_given(star: Indices, column: Array) -> Array:
    return pd.Series(column).groupby(star).first().to_numpy(dtype=float)


def _measurement(rows: Rows, role: str, unit: str) -> tuple[Array, Array | None]:
    """Each row's value and, if the table has them, errors; NaN where there is none."""
    measured = rows.numbers(role, unit, blanks=_BLANKS)[rows.kept]
    if f"{role}_err" not in rows.columns:
        return measured, None
    errors = rows.numbers(f"{role}_err", unit, rows.unit(role), _BLANKS)[rows.kept]
    if rows.is_ours:
        return measured, errors
    is_absent = (errors >= _NO_MEASUREMENT) | ((errors == 0) & (measured == 0)) | np.isnan(measured)
    return np.where(is_absent, np.nan, measured), np.where(is_absent | (errors <= 0), np.nan, errors)


def _metallicity(rows: Rows, star: Indices) -> dict[str, Any]:
    measured, errors = _measurement(rows, "metallicity", "")
    if errors is None or rows.is_ours:
        mean, mean_errors = _first_given(star, measured), errors
    else:
        is_copy = repeats.is_copy(star, measured, errors)
        mean, mean_errors = repeats.weighted_mean(star, np.where(is_copy, np.nan, measured), errors)
    name, known = rows.columns["metallicity"], mean[np.isfinite(mean)]
    # A dwarf's [Fe/H] is negative, and the width of a line is positive.
    is_named_feh = any(part in split_name(name)[0] for part in ("feh", "mh"))
    is_index = name == METALLICITY_COLUMNS["index"] or (not is_named_feh and len(known) and np.median(known) > 0)
    return {"metallicity": mean, "metallicity_err": mean_errors, "metallicity_kind": "index" if is_index else "feh"}


def _photometry(rows: Rows, star: Indices) -> dict[str, Any]:
    def read(role: str, low: float, high: float) -> Array:
        numbers = rows.numbers(role)[rows.kept]
        return _first_given(star, np.where(rows.is_ours | ((numbers > low) & (numbers < high)), numbers, np.nan))

    found = {}
    if "magnitude" in rows.columns:
        found["magnitude"] = read("magnitude", _BRIGHTEST_MAG, _FAINTEST_MAG)
    if "colour" in rows.columns:
        found["colour"] = read("colour", -_REDDEST_MAG, _REDDEST_MAG)
    elif {"magnitude", "redder_magnitude"} <= rows.columns.keys():
        found["colour"] = found["magnitude"] - read("redder_magnitude", _BRIGHTEST_MAG, _FAINTEST_MAG)
    return found


def read_extras(rows: Rows, star: Indices) -> dict[str, Any]:
    """The optional fields of a `Catalog`, one entry a star, given the star of each row that is kept."""
    found = _photometry(rows, star)
    if "member" in rows.columns:
        probability, note = values.as_probability(rows.column("member")[rows.kept])
        rows.notes += [note] * bool(note)
        if probability is not None:
            found["p_member"] = np.nan_to_num(_first_given(star, probability))
    if "metallicity" in rows.columns:
        found |= _metallicity(rows, star)
    for role, unit in (("pm_ra", "mas/yr"), ("pm_dec", "mas/yr"), ("parallax", "mas")):
        if role in rows.columns:
            # Repeat spectra give new metallicities, but only copy the astrometry.
            (measured, errors), suffix = _measurement(rows, role, unit), unit.replace("/", "")
            found[f"{role}_{suffix}"] = _first_given(star, measured)
            found[f"{role}_err_{suffix}"] = None if errors is None else _first_given(star, errors)
    return found
