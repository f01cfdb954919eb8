"""Which column holds what, judged by its name."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np
from astropy.table import Table

from dsph_explorer.data.reading import values
from dsph_explorer.data.reading.exported import own_columns
from dsph_explorer.data.reading.names import SPELLINGS, error_spellings, listed, role_of, split_name
from dsph_explorer.errors import InputError, choose

ROLES = {
    "id": "Star ID",
    "ra": "RA",
    "dec": "Dec",
    "v": "Velocity",
    "v_err": "Velocity error",
    "mjd": "Date",
    "instrument": "Instrument",
    "member": "Membership",
    "metallicity": "Metallicity",
    "metallicity_err": "Metallicity error",
    "pm_ra": "Proper motion in RA",
    "pm_ra_err": "Its error (RA)",
    "pm_dec": "Proper motion in Dec",
    "pm_dec_err": "Its error (Dec)",
    "parallax": "Parallax",
    "parallax_err": "Parallax error",
    "magnitude": "Magnitude",
    "colour": "Colour",
    "redder_magnitude": "Or a redder magnitude",
    "east": "Offset east",
    "north": "Offset north",
}
_PHOTOMETRY = ("magnitude", "colour")
_WITH_ERRORS = ("v", "metallicity", "pm_ra", "pm_dec", "parallax")
# Where a second column would change the result, the user is told of it.
_WITH_RIVALS = {"ra": "RA", "v": "velocity", "member": "membership", "metallicity": "metallicity"}
# The ending that TOPCAT and pandas give a name that both tables of a match have.
_MATCHED = re.compile(r"_[1-9xy]$")
# Names that say what a column is though we do not know them: vel_calib, rv_pipeline, feh_spec.
_RESEMBLES = {
    "v": re.compile(r"(?!.*(disp|[gl]sr))(vel|h?rv|vhel|vlos|vrad|v\d$|gaia.*(rv|vel))"),
    "metallicity": re.compile(r"feh|.*feh$"),
}
_BARE_ERRORS = ("err", "error", "uncertainty")
_REDDER_BANDS = {"v": "ir", "g": "ri", "r": "i"}
# A column of apparent magnitudes has its median between these.
_BRIGHTEST_MAG, _FAINTEST_MAG = 5, 30
_ROWS_EXAMINED = 1000


class _Names:
    """A table's column names, indexed by their squashed spellings."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.by_spelling: dict[str, list[str]] = {}
        self.by_matched_spelling: dict[str, list[str]] = {}
        # V is a magnitude beside v, VizieR's computed _RA yields to the table's own, and its E_v is an upper error.
        for name in sorted(table.colnames, key=lambda name: (name.strip() == "V", name.startswith(("_", "E_")))):
            self.by_spelling.setdefault(split_name(name)[0], []).append(name)
            if _MATCHED.search(name):
                self.by_matched_spelling.setdefault(split_name(name[:-2])[0], []).append(name)

    def spelt(self, spellings: tuple[str, ...] | list[str]) -> list[str]:
        return [name for spelling in spellings for name in self.by_spelling.get(spelling, ())]

    def error_of(self, name: str) -> str | None:
        return next((error for error in self.spelt(error_spellings(name)) if error != name), None)

    def candidates(self, role: str) -> list[str]:
        """The columns that could have this role, best first."""
        found = self.spelt(SPELLINGS[role])
        found += [name for spelling in SPELLINGS[role] for name in self.by_matched_spelling.get(spelling, ())]
        if role in _RESEMBLES:
            alike = [name for name in self.table.colnames if _RESEMBLES[role].match(split_name(name)[0])]
            found += filter(self.error_of, alike)
            # A table that has another velocity than Gaia's was only matched against Gaia.
            found.sort(key=lambda name: role == "v" and split_name(name)[0].startswith(("gaia", "radialvelocity")))
        if role not in _PHOTOMETRY:
            found = [name for name in found if values.stated_unit(self.table[name]) != "mag"]
        return list(dict.fromkeys(found))

    @cached_property
    def velocities(self) -> list[str]:
        return self.candidates("v")

    def velocity_error_of(self, name: str) -> str | None:
        """A velocity's own error column, or else one with a general name that no other column has a claim to."""
        if error := self.error_of(name):
            return error
        names, rivals = self.table.colnames, [other for other in self.velocities if other not in (name, "V")]
        claimed = set(map(self.error_of, rivals))
        # A velocity also has a claim to the column after it, but shares that with itself in another frame.
        if not re.search("[gl]sr|corr", split_name(name)[0]):
            claimed |= {after for other, after in pairwise(names) if other in rivals and not self.error_of(other)}
        for error in self.candidates("v_err"):
            # A bare "err" belongs to the column before it, if that is a measurement.
            before = names[max(names.index(error) - 1, 0)]
            is_beside = before == name or role_of(before) in ("id", "ra", "dec", "mjd", "member")
            if error not in claimed and (is_beside or split_name(error)[0] not in _BARE_ERRORS):
                return error
        return None

    def sample(self, name: str) -> np.ndarray:
        return self.table[name][:: 1 + len(self.table) // _ROWS_EXAMINED]

    def holds_magnitudes(self, name: str) -> bool:
        numbers = values.without_sentinels(values.as_numbers_or_nan(self.sample(name)), *values.ERROR_SENTINELS)
        numbers = numbers[np.isfinite(numbers)]
        return len(numbers) > 0 and _BRIGHTEST_MAG < float(np.median(numbers)) < _FAINTEST_MAG

    def share_filled(self, name: str) -> float:
        return float(np.isfinite(values.without_sentinels(values.as_numbers_or_nan(self.sample(name)))).mean())


def _band(name: str) -> tuple[str, str]:
    """A magnitude's band, and the rest of its name, which another band of the same photometry shares."""
    stem = split_name(name)[0]
    match = re.fullmatch(r"(mag)?([a-z])(0?(?:mag)?0?)", stem)
    return (match[2], f"{match[1] or ''}{{}}{match[3]}") if match else ("", "")


def _recognise(names: _Names) -> dict[str, str]:
    table = names.table
    found = {role: names.candidates(role) for role in SPELLINGS if role != "v_err"}
    found["id"] += [name for name in table.colnames if table[name].meta.get("ucd") in ("ID_MAIN", "meta.id;meta.main")]
    found["id"].sort(key=lambda name: bool((values.as_ids(names.sample(name)) == "").mean() > 0.9))
    found["mjd"] += [name for name in table.colnames if table[name].dtype.kind == "M"]
    if len(found["v"]) > 1:
        # A velocity with an error beats a better-named one without, and a full column beats a mostly blank one.
        filled = {name: names.share_filled(name) for name in found["v"]}
        found["v"].sort(key=lambda name: (not names.velocity_error_of(name), filled[name] < max(filled.values()) / 2))
    # A bare letter is a band only beside a second one: R alone is a radius, and V alone may be the velocity.
    bare = [name for name in ("V", "g") if name in table.colnames and names.spelt(list(_REDDER_BANDS[name.lower()]))]
    found["magnitude"] += [name for name in bare if name not in found["v"][:1]]
    found["magnitude"] += [name for name in names.spelt(["g"]) if name not in bare and names.spelt(["r", "i"])]
    found["magnitude"] = list(filter(names.holds_magnitudes, found["magnitude"]))
    return {role: columns[0] for role, columns in found.items() if columns}


def _redder_than(magnitude: str, names: _Names) -> str | None:
    band, form = _band(magnitude)
    redder = names.spelt([form.format(other) for other in _REDDER_BANDS.get(band, "")])
    return next(filter(names.holds_magnitudes, redder), None)


def _column_given(name: str | int, table: Table) -> str:
    if isinstance(name, int) and 0 <= name < len(table.colnames):
        return str(table.colnames[name])
    if name not in table.colnames:
        raise InputError(f"There is no column {name!r}. The table has: {listed(table.colnames)}.")
    return str(name)


def choose_columns(table: Table, given: Mapping[str, str | int | None]) -> tuple[dict[str, str], list[str]]:
    """Find the column for each role that has one.

    Parameters
    ----------
    table : Table
    given : mapping
        The user's choices by role: a name, a number from 0, or None to leave the role empty.

    Returns
    -------
    columns : dict
        Column names by role.
    notes : list of str
        Each rival column that was passed over.
    """
    names, exported = _Names(table), own_columns(table.colnames)
    chosen = _recognise(names) | exported
    for role, name in given.items():
        choose("column role", role, ROLES)
        chosen.pop(role, None)
        if name is not None:
            chosen[role] = _column_given(name, table)
    for role in _WITH_ERRORS:
        if f"{role}_err" not in given:
            finder = names.velocity_error_of if role == "v" else names.error_of
            if role in chosen and (error := finder(chosen[role])):
                chosen[f"{role}_err"] = error
    if given.get("redder_magnitude") is not None:
        chosen.pop("colour", None)
    elif "magnitude" in chosen and not {"colour", "redder_magnitude"} & {*chosen, *given}:
        chosen |= {"redder_magnitude": redder} if (redder := _redder_than(chosen["magnitude"], names)) else {}
    by_offsets = given.get("east") is not None or not {"ra", "dec"} <= chosen.keys()
    for role in ("ra", "dec") if by_offsets and {"east", "north"} <= chosen.keys() else ("east", "north"):
        chosen.pop(role, None)

    notes = []
    for role, title in _WITH_RIVALS.items():
        rivals = [name for name in names.candidates(role) if name not in chosen.values() and name.strip() != "V"]
        # VizieR's computed columns only repeat the table's own.
        rivals = [name for name in rivals if not name.startswith("_")]
        if rivals and role in chosen and role not in given and not exported:
            notes.append(f"The {title} is column {chosen[role]}, not {listed(rivals)}.")
    return {role: chosen[role] for role in ROLES if role in chosen}, notes


def missing_roles(columns: Mapping[str, str]) -> list[str]:
    """Those of the roles that every catalogue needs for which `columns` has none."""
    wanted = ("v", "v_err") if "east" in columns else ("ra", "dec", "v", "v_err")
    return [role for role in wanted if role not in columns]
