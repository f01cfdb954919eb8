"""Each row's position and velocity, or the reason why the row is dropped."""

from dataclasses import replace

import numpy as np
from astropy.table import Column

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import MAX_SPEED_KMS
from dsph_explorer.data.reading import placing, values
from dsph_explorer.data.reading.angles import as_degrees
from dsph_explorer.data.reading.columns import ROLES, choose_columns, missing_roles
from dsph_explorer.data.reading.exported import is_ours
from dsph_explorer.data.reading.names import listed, squash
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.data.reading.raw import RawTable
from dsph_explorer.errors import InputError, choose
from dsph_explorer.units import Array, Indices, Mask

# Impossible values in more than this share of the rows mean a wrong column, not a few bad stars.
MOST_IMPOSSIBLE = 0.2
# No galaxy whose stars can be told apart recedes faster.
FASTEST_MEDIAN_KMS = 1500


class Rows:
    """One pass over a table.

    Attributes
    ----------
    columns : dict
        The column for each role.
    reasons : ndarray of str
        Why each row is dropped; empty for the rows that stay.
    leaders : ndarray of int
        The row that holds each row's ID and position: itself, unless it continues the star above.
    ids : ndarray of str or None
        Each row's ID, empty where it has none.
    notes : list of str
        What has been decided so far.
    """

    def __init__(self, raw: RawTable, options: ReadOptions) -> None:
        self.raw, self.options, self.is_ours = raw, options, is_ours(raw.table.colnames)
        self.columns, notes = choose_columns(raw.table, options.columns)
        self.notes = [*raw.notes, *notes]
        self.places = np.fromiter(raw.places, np.intp, len(raw.places))
        self.reasons = np.full(len(raw.table), "", dtype=object)
        self.kept: Mask = np.ones(len(raw.table), dtype=bool)
        self.leaders: Indices = np.arange(len(raw.table))
        for role in options.units:
            choose("column role", role, ROLES)
        if missing := missing_roles(self.columns):
            has = "no header" if raw.table.colnames[0] == "0" else f"the columns {listed(raw.table.colnames)}"
            example = ", ".join(f"{role!r}: …" for role in missing)
            raise InputError(
                f"No column was recognised for: {', '.join(ROLES[role] for role in missing)}. {raw.name} has {has}. "
                f"If this is the right table, say which is which, by name or by number from 0: columns={{{example}}}. "
                + " ".join(["A CDS table needs its ReadMe.", *raw.notes])
            )
        read_ids = values.as_text if self.is_ours else values.as_ids
        self.ids = read_ids(self.column("id")) if "id" in self.columns else None

    def column(self, role: str) -> Column:
        """The table's column that has this role."""
        return self.raw.table[self.columns[role]]

    def drop(self, is_bad: Mask, reason: str, role: str, is_impossible: bool = False) -> None:
        """Drop rows for a fault in the column of `role`. Refuse the table if none is left or many are impossible."""
        is_bad = is_bad & self.kept
        if is_bad.any() and is_bad.sum() > (MOST_IMPOSSIBLE * len(is_bad) if is_impossible else self.kept.sum() - 1):
            first = np.argmax(is_bad)
            cell = values.as_text(self.column(role)[first : first + 1])[0]
            raise InputError(
                f"{self.raw.name}: {is_bad.sum():,} of {len(is_bad):,} rows have {reason}; {self.raw.place_word} "
                f"{self.places[first]} has {str(cell)!r} in column {self.columns[role]}. "
                "Check that column and its unit."
            )
        self.reasons[is_bad] = f"has {reason}"
        self.kept = self.kept & ~is_bad

    def unit(self, role: str) -> str | None:
        """The unit that the user gave for a role, or else the table."""
        return self.options.units.get(role) or values.stated_unit(self.column(role))

    def numbers(
        self, role: str, wanted: str = "", fallback: str | None = None, blanks: tuple[float, ...] = ()
    ) -> Array:
        """A role's values in the unit `wanted`. One that states no unit is in `fallback`; `blanks` mean no value."""
        found = values.as_numbers(self.column(role))
        # Our own tables hold no placeholders, so an error of 99 km/s in one is just that.
        found = found if self.is_ours else values.without_sentinels(found, *blanks)
        if not wanted:
            return found
        return values.convert(found, self.unit(role) or fallback or wanted, wanted, self.columns[role])

    def positions(self) -> tuple[Array, Array]:
        """RA and Dec of every row, in degrees."""
        roles = ("east", "north") if "east" in self.columns else ("ra", "dec")
        if "east" in self.columns:
            ra, dec = self._from_offsets()
        else:
            table, units = self.raw.table, self.options.units
            ra, dec = (as_degrees(table, self.columns[role], role == "ra", units.get(role)) for role in roles)
        self._follow_continuations(np.isnan(ra) & np.isnan(dec), roles)
        ra, dec = ra[self.leaders], dec[self.leaders]
        for role, angle, limit in zip(roles, (ra, dec), (360, 90), strict=True):
            self.drop(np.isnan(angle), "no readable position", role)
            self.drop(np.abs(angle) > limit, "impossible coordinates", role, is_impossible=True)
        is_unplaced = self.options.galaxy is None and self.options.centre_deg is None
        if is_unplaced and "ra" in self.columns and not self.is_ours and self.unit("ra") is None:
            decimals = values.as_numbers_or_nan(self.column("ra"))[self.leaders]
            if np.array_equal(decimals[self.kept], ra[self.kept]):
                placing.require_ra_in_degrees(ra[self.kept], dec[self.kept])
        return ra, dec

    def _follow_continuations(self, lacks_position: Mask, roles: tuple[str, str]) -> None:
        """A journal prints a star's ID and position once, and leaves them blank for its further spectra."""
        if self.ids is None or not lacks_position.any():
            return
        for role in roles:
            cells = values.as_text(self.column(role))
            lacks_position = lacks_position & np.array([squash(cell) in values.BLANK for cell in cells.tolist()])
        rows = np.arange(len(self.ids))
        repeats_id = (self.ids == "") | (self.ids == np.roll(self.ids, 1))
        leaders = np.maximum.accumulate(np.where(lacks_position & repeats_id, 0, rows))
        # If a line between the two could not be read, that line may have been the star.
        lost_above = np.searchsorted(sorted(place for place, _ in self.raw.unreadable), self.places)
        self.leaders = np.where((self.ids[leaders] != "") & (lost_above == lost_above[leaders]), leaders, rows)
        self.ids = self.ids[self.leaders]

    def _from_offsets(self) -> tuple[Array, Array]:
        galaxy = placing.given_galaxy(self.options)
        distance_kpc = galaxy.distance_kpc if galaxy else self.options.distance_kpc
        if distance_kpc is None:
            raise InputError("This table gives offsets, not RA and Dec. Name the galaxy, or give its distance_kpc.")
        if galaxy is None and self.options.centre_deg is None:
            self.options = replace(self.options, centre_deg=(0.0, 0.0))
            self.notes.append(
                "The offsets were placed about RA 0, Dec 0. Give the true centre for MOND's external field."
            )
        offsets = []
        for role in ("east", "north"):
            if (unit := self.unit(role)) is None:
                name = self.columns[role]
                raise InputError(f"Column {name} has no unit. Call it {name}_arcmin or {name}_pc, or give units=.")
            is_length = unit in ("pc", "kpc")
            offsets.append(self.numbers(role, "kpc") / distance_kpc if is_length else self.numbers(role, "rad"))
        centre = (galaxy.ra_deg, galaxy.dec_deg) if galaxy else self.options.centre_deg or (0, 0)
        return sky.from_tangent_plane(offsets[0], offsets[1], *centre)

    def velocities(self) -> tuple[Array, Array]:
        """The velocity of every row and its error, with the error floor, in km/s."""
        unit, name = self.unit("v") or self.unit("v_err"), self.columns["v"]
        v = self.numbers("v", "km/s", unit)
        # In m/s the usual placeholders are ordinary values.
        err = self.numbers("v_err", "km/s", unit, () if unit == "m/s" else values.ERROR_SENTINELS)
        self.drop(np.isnan(v), "no readable velocity", "v")
        self.drop(np.isnan(err), "no readable velocity error", "v_err")
        self.drop((v > MAX_SPEED_KMS) & (err <= 0), "a background object's redshift", "v")
        self.drop(err == 0, "a zero or negative velocity error", "v_err")
        if np.median(np.abs(v[self.kept])) > FASTEST_MEDIAN_KMS:
            raise InputError(
                f"Column {name} is too fast for km/s. If it is in m/s, call it '{name} (m/s)' or give units=."
            )
        is_guess = name.strip() == "V" and unit is None and "v" not in self.options.columns
        if is_guess and np.all(np.abs(v[self.kept] - 18) < 8):
            raise InputError("Column V looks like a magnitude. Say which column holds the velocity: columns={'v': …}.")
        self.drop(v > MAX_SPEED_KMS, "a background object's redshift", "v")
        self.drop(err < 0, "a zero or negative velocity error", "v_err", is_impossible=True)
        self.drop(np.maximum(-v, err) > MAX_SPEED_KMS, "an impossible velocity", "v", is_impossible=True)
        return v, np.hypot(err, self.options.error_floor_kms)

    def dropped(self) -> tuple[tuple[str, str], ...]:
        """Where each dropped row stood, and why it was dropped."""
        rows = zip(self.places[~self.kept].tolist(), self.reasons[~self.kept], strict=True)
        return tuple(
            (f"{self.raw.place_word} {place}", reason) for place, reason in sorted([*self.raw.unreadable, *rows])
        )
