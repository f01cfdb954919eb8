"""`read_catalog`: any ordinary table of stars, with every decision recorded and every dropped row listed."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from astropy.table import Table
from numpy.typing import NDArray

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import FEWEST_STARS, Catalog, Provenance, require_spread
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.reading import placing, repeats, values
from dsph_explorer.data.reading.exported import SPECTRA_COLUMNS, unpack_spectra
from dsph_explorer.data.reading.extras import read_extras, read_spectra
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.data.reading.raw import RawTable, Upload
from dsph_explorer.data.reading.rows import Rows
from dsph_explorer.data.reading.tables import Source, load_table, open_path
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.units import KMS_PER_MASYR_KPC, Array, Indices, Mask

VIZIER_DEFAULT_ROWS = 50


def _star_names(ids: NDArray[np.str_] | None, places: Indices) -> NDArray[np.str_]:
    """The table's own IDs, with the row's place added only where an ID is blank or is shared."""
    if ids is None:
        return np.arange(1, len(places) + 1).astype(str)
    while (needs_place := pd.Series(ids).duplicated().to_numpy() | (ids == "")).any():
        ids = np.where(needs_place, np.strings.add(np.strings.add(ids, "#"), places.astype(str)), ids)
    return ids


def _flags(table: Table, name: str) -> Mask | None:
    marks = values.as_probability(table[name])[0] if name in table.colnames else None
    return None if marks is None else marks > 0


def _restore_spectra(rows: Rows) -> tuple[Spectra | None, Indices | None, Mask | None]:
    """What our own export says of each star's spectra, their number, and its being a binary."""
    table = rows.raw.table[rows.kept]
    # A date among the user's own columns is that of the first spectrum, and not of the star's mean.
    rows.columns = {role: name for role, name in rows.columns.items() if role not in ("mjd", "instrument")}
    spectra = unpack_spectra(table)
    if spectra is not None:
        spectra = replace(spectra, v_err_kms=np.hypot(spectra.v_err_kms, rows.options.error_floor_kms))
    counts = values.as_numbers(table["n_spectra"]) if "n_spectra" in table.colnames else None
    n_spectra = None if counts is None else np.nan_to_num(counts, nan=1).astype(np.intp)
    is_binary = _flags(table, "is_likely_binary")
    if is_binary is None and spectra is not None and not rows.is_ours:
        mean_kms = repeats.weighted_mean(spectra.star, spectra.v_kms, spectra.v_err_kms)[0]
        is_binary = repeats.is_variable(spectra.star, spectra.v_kms, spectra.v_err_kms, mean_kms)
    return spectra, n_spectra, is_binary


def _without_perspective(stars: Catalog, motion_masyr: tuple[float, float]) -> Catalog:
    galaxy, spectra = stars.galaxy, stars.spectra
    east, north = sky.to_tangent_plane(stars.ra_deg, stars.dec_deg, galaxy.ra_deg, galaxy.dec_deg)
    shift_kms: Array = KMS_PER_MASYR_KPC * galaxy.distance_kpc * (motion_masyr[0] * east + motion_masyr[1] * north)
    if spectra is not None:
        spectra = replace(spectra, v_kms=spectra.v_kms - shift_kms[spectra.star])
    note = "The perspective rotation of ({:g}, {:g}) mas/yr was taken out.".format(*motion_masyr)
    return replace(stars, v_kms=stars.v_kms - shift_kms, spectra=spectra, notes=(*stars.notes, note))


def _dropped_note(dropped: tuple[tuple[str, str], ...]) -> str:
    reasons = Counter(reason for _, reason in dropped).most_common(4)
    counts = ", ".join(f"{count:,} {reason.replace('has ', 'with ', 1)}" for reason, count in reasons)
    return f"{len(dropped):,} rows were dropped, the first at {dropped[0][0]}: {counts}."


def build_catalog(raw: RawTable, options: ReadOptions) -> Catalog:
    """Make a catalogue of a table that `load_table` has read, as `options` say. See `read_catalog`."""
    rows = Rows(raw, options)
    (ra, dec), (v, err), options = rows.positions(), rows.velocities(), rows.options
    inside = np.zeros(len(ra), dtype=bool)
    inside[rows.kept], field_notes = placing.select_field(ra[rows.kept], dec[rows.kept], options)
    rows.drop(~inside, "a position outside this galaxy's field", "v")
    kept = rows.kept
    ra, dec, v, err, ids = ra[kept] % 360, dec[kept], v[kept], err[kept], None if rows.ids is None else rows.ids[kept]

    # A row of our own export is a star already, and a cell lists its spectra.
    is_merged = rows.is_ours or SPECTRA_COLUMNS["v_kms"] in raw.table.colnames
    is_merged &= options.merge in ("auto", "none") and rows.columns["v"] == "v"
    star, merge_notes = repeats.group_rows(ids, ra, dec, "none" if is_merged else options.merge, options.match_arcsec)
    rows.notes += [*field_notes, *merge_notes]
    first = np.unique(star, return_index=True)[1]
    if is_merged:
        spectra, n_spectra, is_binary = _restore_spectra(rows)
    else:
        spectra = read_spectra(rows, star, v, err)
        v, err = repeats.weighted_mean(spectra.star, spectra.v_kms, spectra.v_err_kms)
        n_spectra = np.bincount(spectra.star)
        is_binary = repeats.is_variable(spectra.star, spectra.v_kms, spectra.v_err_kms, v)
        if len(spectra) > len(v):
            rows.notes.append(
                f"{len(spectra):,} spectra were merged into {len(v):,} stars, of which {is_binary.sum()} vary like "
                "binaries."
            )
        elif spectra.instrument is None and np.isnan(spectra.mjd).all():
            spectra = None
    if len(v) >= FEWEST_STARS:
        require_spread(v, f"can be used in {raw.name}")
    else:
        rows.notes.append(f"There are only {len(v)} stars, and a dispersion needs at least {FEWEST_STARS}.")

    extras = read_extras(rows, star)
    label = str(raw.table.meta.get("GALAXY", raw.name))
    galaxy, galaxy_notes = placing.settle_galaxy(ra[first], dec[first], v, extras.get("p_member"), label, options)
    dropped = rows.dropped()
    notes = [*([_dropped_note(dropped)] if dropped else []), *rows.notes, *galaxy_notes]
    if len(raw.table) == VIZIER_DEFAULT_ROWS and not rows.is_ours:
        notes.append("This table has exactly 50 rows, which is VizieR's default limit. It may be cut short.")
    first_rows = rows.leaders[kept][first]
    original = raw.table[first_rows]
    original.remove_columns([name for name in SPECTRA_COLUMNS.values() if is_merged and name in original.colnames])
    is_simulated = _flags(original, "is_simulated")
    stars = Catalog(
        *(ra[first], dec[first], v, err, galaxy),
        ids=_star_names(None if ids is None else ids[first], rows.places[first_rows]),
        n_spectra=n_spectra,
        is_likely_binary=is_binary,
        spectra=spectra,
        is_simulated=is_simulated is not None and bool(is_simulated.any()),
        source=raw.name,
        notes=tuple(notes),
        provenance=Provenance(original, rows.columns, dropped),
        **extras,
    )
    return _without_perspective(stars, options.proper_motion_masyr) if options.proper_motion_masyr else stars


def read_catalog(
    source: Source,
    galaxy: str | Galaxy | None = None,
    distance_kpc: float | None = None,
    *,
    readme: str | os.PathLike[str] | Upload | None = None,
    table: int | str | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    units: Mapping[str, str] | None = None,
    merge: str = ReadOptions.merge,
    match_arcsec: float = ReadOptions.match_arcsec,
    error_floor_kms: float = ReadOptions.error_floor_kms,
    proper_motion_masyr: tuple[float, float] | None = None,
    field_radius_deg: float | None = None,
    name: str | None = None,
    centre_deg: tuple[float, float] | None = None,
    half_light_arcmin: float | None = None,
    ellipticity: float | None = None,
    position_angle_deg: float | None = None,
    luminosity_lsun: float | None = None,
    sources: str | None = None,
) -> Catalog:
    """Read stars from a file or a table. Print the result to see what was decided.

    Parameters
    ----------
    source : path, Table or DataFrame
        Text, ECSV, FITS, VOTable, CDS, IPAC, Parquet, HDF5 or xlsx, with a row a star or a row a spectrum.
    galaxy : str or Galaxy, optional
        A Milky Way dwarf's key or name. Without it and `distance_kpc`, the galaxy is recognised by position.
    distance_kpc : float, optional
        For a galaxy that we do not know, or to override the stored distance.
    readme : path, optional
        A CDS table's ReadMe, if it is not beside the table.
    table : int or str, optional
        Which of the file's tables, by number from 0 or by name. By default, the first that holds stars.
    columns : mapping, optional
        Column names or numbers by role, such as ``{"v": "Vhel", "member": None}``.
    units : mapping, optional
        Units by role, such as ``{"v": "m/s"}``. ``{"mjd": "dmy"}`` or ``"mdy"`` gives the order of a date.
    merge : {"auto", "id", "position", "none"}
        How repeat spectra are found.
    match_arcsec : float
        How far apart one star's positions may be.
    error_floor_kms : float
        Added in quadrature to each spectrum's error.
    proper_motion_masyr : (float, float), optional
        The galaxy's (μ_α cos δ, μ_δ), whose perspective rotation is taken out.
    field_radius_deg : float, optional
        Keep the rows this close to the centre, instead of the first group on the sky.
    name, centre_deg, half_light_arcmin, ellipticity, position_angle_deg, luminosity_lsun : optional
        Describe the galaxy. An unknown galaxy's centre and size are otherwise estimated from the stars.
    sources : str, optional
        Where those figures are from, for the citations.

    Returns
    -------
    Catalog
        One entry a star. `spectra` keeps the single spectra, `notes` each decision, and `provenance` each dropped row.

    Raises
    ------
    InputError
        If the table cannot be read, or could be read in two ways.
    """
    options = ReadOptions(
        galaxy=galaxy,
        distance_kpc=distance_kpc,
        name=name,
        centre_deg=centre_deg,
        half_light_arcmin=half_light_arcmin,
        ellipticity=ellipticity,
        position_angle_deg=position_angle_deg,
        luminosity_lsun=luminosity_lsun,
        sources=sources,
        field_radius_deg=field_radius_deg,
        columns=columns or {},
        units=units or {},
        merge=merge,
        match_arcsec=match_arcsec,
        error_floor_kms=error_floor_kms,
        proper_motion_masyr=proper_motion_masyr,
    )
    raw = load_table(source, open_path(readme) if isinstance(readme, str | os.PathLike) else readme, table)
    stars = build_catalog(raw, options)
    if stars.provenance and stars.provenance.dropped:
        warnings.warn(f"{raw.name}: {stars.notes[0]}", stacklevel=2)
    return stars
