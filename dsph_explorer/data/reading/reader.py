"""`read_catalog`: any ordinary table of stars, with every decision recorded and every dropped row listed."""

import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import MAX_SPEED_KMS, Catalog, Provenance, require_spread
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.reading import placing, repeats, values
from dsph_explorer.data.reading.columns import ROLES, choose_columns, listed
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.data.reading.tables import RawTable, Upload, load_table, open_path
from dsph_explorer.errors import InputError, choose
from dsph_explorer.units import KMS_PER_MASYR_KPC, Array, Indices, Mask

# Impossible values in more than this share of the rows mean a wrong column, not a few bad stars.
MOST_IMPOSSIBLE = 0.2
FASTEST_MEDIAN_KMS = 1500
VIZIER_DEFAULT_ROWS = 50
ERROR_SENTINELS = (99, 99.9, 99.99)


class _Reading:
    """One pass over a table. `reasons` holds why each row is dropped, and is empty for the rows that stay."""

    def __init__(self, raw: RawTable, options: ReadOptions) -> None:
        self.raw, self.options = raw, options
        self.columns, notes = choose_columns(raw.table, options.columns)
        self.notes = [*raw.notes, *notes]
        self.reasons = np.full(len(raw.table), "", dtype=object)
        for role in options.units:
            choose("column role", role, ROLES)
        wanted = ("v", "v_err") if "east" in self.columns else ("ra", "dec", "v", "v_err")
        if missing := [role for role in wanted if role not in self.columns]:
            if "v" in self.columns and re.search(
                r"±|\+/?-|\+or-|\\pm", " ".join(values.as_text(raw.table[self.columns["v"]][:20]))
            ):
                raise InputError(
                    f"{raw.name} is laid out for print: column {self.columns['v']} holds a velocity and its error in "
                    "one cell. Use the journal's machine-readable table, or give each its own column."
                )
            has = "no header" if raw.table.colnames[0] == "0" else f"the columns {listed(raw.table.colnames)}"
            example = ", ".join(f"{role!r}: …" for role in missing)
            raise InputError(
                f"No column was recognised for: {', '.join(ROLES[role] for role in missing)}. {raw.name} has {has}. "
                f"If this is the right table, say which is which, by name or by number from 0: columns={{{example}}}. "
                "A CDS table needs its ReadMe."
            )

    @property
    def kept(self) -> Mask:
        return self.reasons == ""

    def drop(self, is_bad: Mask, reason: str, role: str = "", is_impossible: bool = False) -> None:
        is_bad = is_bad & self.kept
        if is_bad.any() and is_bad.sum() > (MOST_IMPOSSIBLE * len(is_bad) if is_impossible else self.kept.sum() - 1):
            first, name = np.argmax(is_bad), self.columns[role]
            cell = values.as_text(self.raw.table[name][first : first + 1])[0]
            raise InputError(
                f"{self.raw.name}: {is_bad.sum():,} of {len(is_bad):,} rows have {reason}; {self.raw.place_word} "
                f"{self.raw.places[first]} has {str(cell)!r} in column {name}. Check that column and its unit."
            )
        self.reasons[is_bad] = f"has {reason}"

    def unit(self, role: str) -> str | None:
        return self.options.units.get(role) or values.stated_unit(self.raw.table[self.columns[role]])

    def numbers(
        self, role: str, wanted: str = "", fallback: str | None = None, sentinels: tuple[float, ...] = ()
    ) -> Array:
        found = values.without_sentinels(values.as_numbers(self.raw.table[self.columns[role]]), *sentinels)
        return (
            values.convert(found, self.unit(role) or fallback or wanted, wanted, self.columns[role])
            if wanted
            else found
        )

    def positions(self) -> tuple[Array, Array]:
        if "east" in self.columns:
            ra, dec = self._from_offsets()
        else:
            table, units = self.raw.table, self.options.units
            ra, dec = (values.as_degrees(table, self.columns[r], r == "ra", units.get(r)) for r in ("ra", "dec"))
        for role, angle, limit in zip(
            ("east", "north") if "east" in self.columns else ("ra", "dec"), (ra, dec), (360, 90), strict=True
        ):
            self.drop(np.isnan(angle), "no readable position", role)
            self.drop(np.abs(angle) > limit, "impossible coordinates", role, is_impossible=True)
        return ra, dec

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
        unit, name = self.unit("v") or self.unit("v_err"), self.columns["v"]
        # In m/s the usual placeholders are ordinary values.
        v, err = (
            self.numbers("v", "km/s", unit),
            self.numbers("v_err", "km/s", unit, () if unit == "m/s" else ERROR_SENTINELS),
        )
        self.drop(np.isnan(v), "no readable velocity", "v")
        self.drop(np.isnan(err), "no readable velocity error", "v_err")
        if np.median(np.abs(v[self.kept])) > FASTEST_MEDIAN_KMS:
            raise InputError(
                f"Column {name} is too fast for km/s. If it is in m/s, call it '{name} (m/s)' or give units=."
            )
        if (
            name.strip() == "V"
            and unit is None
            and "v" not in self.options.columns
            and np.all(np.abs(v[self.kept] - 18) < 8)
        ):
            raise InputError("Column V looks like a magnitude. Say which column holds the velocity: columns={'v': …}.")
        self.drop(err <= 0, "a zero or negative velocity error", "v_err", is_impossible=True)
        self.drop(np.maximum(np.abs(v), err) > MAX_SPEED_KMS, "an impossible velocity", "v", is_impossible=True)
        return v, np.hypot(err, self.options.error_floor_kms)

    def extras(self, star: Indices) -> dict[str, Any]:
        """Membership, metallicity and proper motions, one entry a star."""

        def first_given(column: Array) -> Array:
            return pd.Series(column).groupby(star).first().to_numpy(dtype=float)

        found = {}
        if "member" in self.columns:
            probability, note = values.as_probability(self.raw.table[self.columns["member"]][self.kept])
            self.notes += [note] * bool(note)
            if probability is not None:
                found["p_member"] = np.nan_to_num(first_given(probability))
        for role, suffix, unit in (
            ("metallicity", "", ""),
            ("pm_ra", "_masyr", "mas/yr"),
            ("pm_dec", "_masyr", "mas/yr"),
        ):
            sentinels = (9.9, 9.99, *ERROR_SENTINELS)
            if role not in self.columns:
                continue
            measured = self.numbers(role, unit, sentinels=sentinels)[self.kept]
            found[role + suffix] = first_given(measured)
            if f"{role}_err" in self.columns:
                errors = self.numbers(f"{role}_err", unit, self.unit(role), sentinels)[self.kept]
                # Repeat spectra give new metallicities, but only copy one proper motion.
                pair = (
                    (found[role + suffix], first_given(errors))
                    if unit
                    else repeats.weighted_mean(star, measured, errors)
                )
                found[role + suffix], found[f"{role}_err{suffix}"] = pair
        return found

    def dropped(self) -> tuple[tuple[str, str], ...]:
        rows = zip(self.raw.places[~self.kept].tolist(), self.reasons[~self.kept], strict=True)
        return tuple(
            (f"{self.raw.place_word} {place}", reason) for place, reason in sorted([*self.raw.unreadable, *rows])
        )


def _without_perspective(
    v_kms: Array, ra: Array, dec: Array, galaxy: Galaxy, motion_masyr: tuple[float, float]
) -> Array:
    east, north = sky.to_tangent_plane(ra, dec, galaxy.ra_deg, galaxy.dec_deg)
    return v_kms - KMS_PER_MASYR_KPC * galaxy.distance_kpc * (motion_masyr[0] * east + motion_masyr[1] * north)


def _star_names(ids: np.ndarray | None, places: Indices) -> np.ndarray:
    """The table's own IDs, with the row's place added only where an ID is blank or is shared."""
    if ids is None:
        return np.arange(1, len(places) + 1).astype(str)
    needs_place = pd.Series(ids).duplicated().to_numpy() | (ids == "")
    return (
        np.where(needs_place, np.strings.add(np.strings.add(ids, "#"), places.astype(str)), ids)
        if needs_place.any()
        else ids
    )


def _is_marked_simulated(raw: RawTable) -> bool:
    """Our own exports of simulated stars carry this column."""
    marks = values.as_probability(raw.table["is_simulated"])[0] if "is_simulated" in raw.table.colnames else None
    return marks is not None and bool((marks > 0).any())


def build_catalog(raw: RawTable, options: ReadOptions) -> Catalog:
    reading = _Reading(raw, options)
    (ra, dec), (v, err), options = reading.positions(), reading.velocities(), reading.options
    inside = np.zeros(len(ra), dtype=bool)
    inside[reading.kept], notes = placing.select_field(ra[reading.kept], dec[reading.kept], options)
    reading.drop(~inside, "a position outside this galaxy's field")
    kept, columns = reading.kept, reading.columns
    ra, dec, v, err = ra[kept] % 360, dec[kept], v[kept], err[kept]

    ids = values.as_text(raw.table[columns["id"]])[kept] if "id" in columns else None
    star, merge_notes = repeats.group_rows(ids, sky.unit_vectors(ra, dec), options.merge, options.match_arcsec)
    first = np.unique(star, return_index=True)[1]
    mean_v, mean_err = repeats.weighted_mean(star, v, err)
    require_spread(mean_v, f"can be used in {raw.name}")
    is_binary, extras = repeats.is_variable(star, v, err, mean_v), reading.extras(star)
    galaxy, galaxy_notes = placing.settle_galaxy(ra[first], dec[first], mean_v, extras.get("p_member"), options)

    notes = [*reading.notes, *notes, *merge_notes, *galaxy_notes]
    if dropped := reading.dropped():
        counts = ", ".join(
            f"{count:,} {reason.replace('has ', 'with ', 1)}"
            for reason, count in Counter(r for _, r in dropped).most_common(4)
        )
        notes.insert(0, f"{len(dropped):,} rows were dropped, the first at {dropped[0][0]}: {counts}.")
    if len(first) < len(star):
        notes.append(
            f"{len(star):,} spectra were merged into {len(first):,} stars, of which {is_binary.sum()} vary like "
            "binaries."
        )
    if len(raw.table) == VIZIER_DEFAULT_ROWS:
        notes.append("This table has exactly 50 rows, which is VizieR's default limit. It may be cut short.")
    if options.proper_motion_masyr:
        mean_v = _without_perspective(mean_v, ra[first], dec[first], galaxy, options.proper_motion_masyr)
        notes.append(
            "The perspective rotation of ({:g}, {:g}) mas/yr was taken out.".format(*options.proper_motion_masyr)
        )
    rows = np.flatnonzero(kept)[first]
    return Catalog(
        *(ra[first], dec[first], mean_v, mean_err, galaxy),
        ids=_star_names(None if ids is None else ids[first], raw.places[rows]),
        n_spectra=np.bincount(star),
        is_likely_binary=is_binary,
        is_simulated=_is_marked_simulated(raw),
        source=raw.name,
        notes=tuple(notes),
        provenance=Provenance(raw.table[rows], columns, dropped),
        **extras,
    )


def read_catalog(
    source: Any, galaxy: str | Galaxy | None = None, distance_kpc: float | None = None, *,
    readme: str | Path | Upload | None = None, **options: Any,
) -> Catalog:  # fmt: skip
    """Read stars from a path, an astropy Table or a DataFrame. Print the result to see what was decided.

    galaxy: a classical dwarf's key; without it and `distance_kpc`, the galaxy is recognised by position.
    distance_kpc: for a galaxy that we do not know, or to override the stored distance.
    name, centre_deg, half_light_arcmin, ellipticity, position_angle_deg, luminosity_lsun: describe the galaxy.
        An unknown galaxy's centre and size are otherwise estimated from the stars.
    sources: where those figures are from, for the citations.
    columns: names or numbers by role, such as {"v": "Vhel", "member": None}. units: such as {"v": "m/s"}.
    merge: how repeat spectra are found: "auto", "id", "position" (within `match_arcsec`) or "none".
    error_floor_kms: added in quadrature to each spectrum's error.
    proper_motion_masyr: the galaxy's (μ_α cos δ, μ_δ), whose perspective rotation is taken out.
    field_radius_deg: keep the rows this close to the centre, instead of the first group on the sky.
    readme: a CDS table's ReadMe, if it is not beside the table.
    """
    raw = load_table(source, open_path(readme) if isinstance(readme, str | Path) else readme)
    stars = build_catalog(raw, ReadOptions(galaxy, distance_kpc, **options))
    if stars.provenance and stars.provenance.dropped:
        warnings.warn(f"{raw.name}: {stars.notes[0]}", stacklevel=2)
    return stars
