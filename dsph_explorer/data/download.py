"""Published catalogues from VizieR, downloaded once."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
from platformdirs import user_cache_path

from dsph_explorer.data.catalog import MAX_STARS, Catalog
from dsph_explorer.data.galaxy import Galaxy, get_galaxy
from dsph_explorer.data.simulation import simulate
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.errors import InputError
from dsph_explorer.files import write_atomically
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

if TYPE_CHECKING:
    from astropy.table import Table

    from dsph_explorer.data.reading.raw import Upload

CACHE_VERSION = 1
TIMEOUT_S = 30.0
_USER_CACHE = user_cache_path("dsph_explorer")
VIZIER_CREDIT = "VizieR (DOI 10.26093/cds/vizier)"
WALKER = "Walker, Mateo & Olszewski 2009, AJ 137, 3100"
_EXAMPLE = "J/ApJ/808/108/table1"
_NUMBER = re.compile(r"[A-Za-z]{1,4}(/[A-Za-z0-9][\w+.-]{0,29}){1,5}", re.ASCII)
_TRY_LATER = "Nothing was kept; try again later."


@dataclass(frozen=True)
class Publication:
    """A classical dwarf's table on VizieR."""

    table: str
    citation: str
    # Fewer rows than this mean a broken download.
    fewest_rows: int
    # Walker's one table holds four galaxies, told apart by how their targets begin.
    target_prefix: str = ""


PUBLICATIONS = {
    "carina": Publication("J/AJ/137/3100", WALKER, 1982, "Car-"),
    "fornax": Publication("J/AJ/137/3100", WALKER, 2633, "For-"),
    "sculptor": Publication("J/AJ/137/3100", WALKER, 1541, "Scl-"),
    "sextans": Publication("J/AJ/137/3100", WALKER, 947, "Sex-"),
    "leo_1": Publication("J/ApJ/675/201/table5", "Mateo, Olszewski & Walker 2008, ApJ 675, 201", 300),
    "ursa_minor": Publication("J/MNRAS/495/3022/table2", "Pace et al. 2020, MNRAS 495, 3022", 1716),
    "draco": Publication("J/MNRAS/448/2717/table5", "Walker, Olszewski & Mateo 2015, MNRAS 448, 2717", 1565),
    "leo_2": Publication("J/ApJ/836/202/table3", "Spencer et al. 2017, ApJ 836, 202", 471),
}
# Nothing shows that Leo I's table has a column of errors, so it is tried only when it is asked for by name.
OFFERED = tuple(key for key in PUBLICATIONS if key != "leo_1")


def cache_path(key: str) -> Path:
    """Where the published catalogue of the dwarf with this key is kept."""
    folder = os.environ.get("DSPH_EXPLORER_CACHE") or _USER_CACHE
    return Path(folder, f"catalogues-v{CACHE_VERSION}", f"{key}.ecsv")


def _download(number: str, timeout_s: float, most_rows: int = -1) -> Upload:
    """VizieR's whole reply, which is a VOTable."""
    from astroquery.vizier import Vizier, conf
    from requests import RequestException

    from dsph_explorer.data.reading.raw import Upload

    server = os.environ.get("DSPH_EXPLORER_VIZIER") or conf.server
    client = Vizier(columns=["**"], row_limit=most_rows, timeout=timeout_s, vizier_server=server)
    try:
        # astroquery's own cache would keep a broken reply.
        content = client.query_constraints_async(catalog=number, cache=False).content
    except RequestException as error:
        raise InputError(
            f"VizieR at {server} could not be reached, or stopped answering ({type(error).__name__}). "
            "If you are offline, try again later: the simulated galaxies need no network."
        ) from error
    if b"</VOTABLE>" not in content[-1000:]:
        raise InputError(f"VizieR's reply for {number} is broken. {_TRY_LATER}")
    if b"<TABLE" not in content:
        raise InputError(f"VizieR has no table {number}. Check the number, which looks like {_EXAMPLE}.")
    return Upload(number, content)


def _keep(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content, overwrite=True)


def _walker_stars(reply: Upload, prefix: str) -> Table:
    """One galaxy's stars, each with its dated spectra.

    The table of stars truncates the velocity of a star seen once, so those come from the table of spectra.
    """
    from dsph_explorer.data.reading.dates import as_mjd
    from dsph_explorer.data.reading.exported import pack_spectra
    from dsph_explorer.data.reading.tables import load_tables
    from dsph_explorer.data.reading.values import as_numbers, as_text

    tables = [raw.table for raw in load_tables(reply)]
    stars, spectra = (next((table for table in tables if name in table.colnames), None) for name in ("<HV>", "HV"))
    if stars is None or spectra is None:
        raise InputError(f"VizieR's reply lacks one of Walker's two tables. {_TRY_LATER}")
    spectra = spectra[np.isfinite(as_numbers(spectra["HV"])) & (as_numbers(spectra["e_HV"]) > 0)]
    observed, targets = as_text(spectra["Target"]), as_text(stars["Target"])
    stars = stars[np.strings.startswith(targets, prefix) & np.isin(targets, observed)]
    row_of = {target: row for row, target in enumerate(as_text(stars["Target"]).tolist())}
    star = np.array([row_of.get(target, -1) for target in observed.tolist()])
    spectra, star = spectra[star >= 0], star[star >= 0]
    first, seen_once = np.unique(star, return_index=True)[1], np.isnan(as_numbers(stars["e_<HV>"]))
    merged = stars["Target", "RAJ2000", "DEJ2000", "Mmb", "Vmag", "V-I"]
    for name, source in {"v": "HV", "v_err": "e_HV", "SigMg": "SigMg", "e_SigMg": "e_SigMg"}.items():
        mean = as_numbers(stars[source.replace("HV", "<HV>").replace("SigMg", "<SigMg>")])
        merged[name] = np.where(seen_once, as_numbers(spectra[source])[first], mean)
    merged["n_spectra"] = np.bincount(star, minlength=len(stars))
    single = Spectra(star, as_numbers(spectra["HV"]), as_numbers(spectra["e_HV"]), as_mjd(spectra, "HJD"))
    for column in pack_spectra(single, len(stars)):
        merged[column.name] = column.astype(str)
    return merged


def credited(stars: Catalog, number: str) -> Catalog:
    """The stars of VizieR's table `number`, with that as their source and a line on whom to cite."""
    papers = [paper.citation for paper in PUBLICATIONS.values() if paper.table == number]
    citation = papers[0] if papers else f"the paper behind {number}"
    return replace(stars, source=f"VizieR {number}", citation=f"{citation}; {VIZIER_CREDIT}")


def fetch_table(
    number: str, *, refresh: bool = False, timeout_s: float = TIMEOUT_S, on_progress: OnProgress = ignore_progress
) -> Upload:
    """Download any VizieR table as it is, for `read_catalog` with options of your own.

    Parameters
    ----------
    number : str
        A table, such as "J/ApJ/808/108/table1", or a whole catalogue, such as "J/ApJ/808/108".
    refresh, timeout_s, on_progress
        As for `fetch`.

    Returns
    -------
    Upload
        A VOTable. After the first call it comes from the cache, offline.
    """
    from dsph_explorer.data.reading.raw import Upload
    from dsph_explorer.data.reading.tables import load_tables

    number = number.strip().strip("/")
    if not _NUMBER.fullmatch(number):
        raise InputError(f"{number[:80]!r} is not the number of a VizieR table, which looks like {_EXAMPLE}.")
    path = cache_path("").parent / f"{quote(number, safe='')}.vot"
    if path.exists() and not refresh:
        return Upload(number, path.read_bytes())
    on_progress(Progress(f"Downloading {number} from VizieR", 0.0))
    # One row more than can be read, so that a survey of millions is refused and not cut short.
    reply = _download(number, timeout_s, MAX_STARS + 1)
    on_progress(Progress(f"Checking {number}", 0.8))
    load_tables(reply)
    _keep(path, reply.content)
    return reply


def _fetch_published(key: str, refresh: bool, timeout_s: float, on_progress: OnProgress) -> Catalog:
    from dsph_explorer.data.reading.options import ReadOptions
    from dsph_explorer.data.reading.raw import Upload
    from dsph_explorer.data.reading.reader import build_catalog
    from dsph_explorer.data.reading.tables import load_table

    publication, path = PUBLICATIONS[key], cache_path(key)

    def read(content: bytes) -> Catalog:
        upload = Upload(publication.table, content)
        return credited(build_catalog(load_table(upload), ReadOptions(key)), publication.table)

    if path.exists() and not refresh:
        return read(path.read_bytes())
    on_progress(Progress(f"Downloading {publication.table} from VizieR", 0.0))
    reply = _download(publication.table, timeout_s)
    on_progress(Progress(f"Checking {publication.table}", 0.8))
    try:
        table = (
            _walker_stars(reply, publication.target_prefix) if publication.target_prefix else load_table(reply).table
        )
        if len(table) < publication.fewest_rows:
            raise InputError(f"VizieR sent only {len(table)} of {publication.fewest_rows} rows.")
        text = io.StringIO()
        table.write(text, format="ascii.ecsv")
        stars = read(text.getvalue().encode())
    except (InputError, KeyError) as error:
        cause = f"It lacks the column {error}." if isinstance(error, KeyError) else str(error).removesuffix(_TRY_LATER)
        raise InputError(
            f"{publication.table} is not as expected. {cause} Nothing was kept. Try again later, or fetch it by that "
            "number and choose its columns."
        ) from None
    _keep(path, text.getvalue().encode())
    return stars


def fetch(
    source: str | None = None,
    galaxy: str | Galaxy | None = None,
    distance_kpc: float | None = None,
    *,
    table: int | str | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    refresh: bool = False,
    timeout_s: float = TIMEOUT_S,
    on_progress: OnProgress = ignore_progress,
) -> Catalog:
    """Published velocities from VizieR. After the first call they come from the cache, offline.

    Parameters
    ----------
    source : str
        A classical dwarf, such as "fornax", or the number of any table, such as "J/ApJ/808/108/table1".
    galaxy, distance_kpc, table, columns : optional
        How to read a table that is fetched by its number, as for `read_catalog`. `galaxy` alone does for `source`.
    refresh : bool
        Whether to download again.
    timeout_s : float
        How long to wait for VizieR.
    on_progress : callable
        Is told of each step.

    Returns
    -------
    Catalog
        Its `citation` says whom to credit.

    Raises
    ------
    InputError
        If VizieR cannot be reached, or its reply is broken or holds no stars.
    """
    from dsph_explorer.data.reading.reader import read_catalog

    if isinstance(source, str) and "/" in source:
        upload = fetch_table(source, refresh=refresh, timeout_s=timeout_s, on_progress=on_progress)
        return credited(read_catalog(upload, galaxy, distance_kpc, table=table, columns=columns), upload.name)
    if (source and galaxy) or (distance_kpc, table, columns) != (None, None, None):
        raise InputError("galaxy, distance_kpc, table and columns apply only to a table that is fetched by its number.")
    dwarf = get_galaxy(source or galaxy or "")
    if dwarf.key not in PUBLICATIONS:
        raise InputError(
            f"No table is on record for {dwarf.name}. Give its VizieR number, such as {_EXAMPLE}, or choose one of: "
            f"{', '.join(OFFERED)}."
        )
    return _fetch_published(dwarf.key, refresh, timeout_s, on_progress)


def example(galaxy: str) -> Catalog:
    """A dwarf's published catalogue if it has been fetched, and otherwise a simulated one. It needs no network.

    Parameters
    ----------
    galaxy : str
        Its key or name.

    Returns
    -------
    Catalog
        `is_simulated` says which it is.
    """
    return fetch(galaxy) if cache_path(get_galaxy(galaxy).key).exists() else simulate(galaxy, seed=1)
