"""Published catalogues from VizieR, downloaded once."""

import io
import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from platformdirs import user_cache_path

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import get_galaxy
from dsph_explorer.data.simulation import simulate
from dsph_explorer.errors import InputError
from dsph_explorer.files import write_atomically
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

if TYPE_CHECKING:
    from astropy.table import Table

CACHE_VERSION = 1
TIMEOUT_S = 30.0
_USER_CACHE = user_cache_path("dsph_explorer")
VIZIER_CREDIT = "VizieR (DOI 10.26093/cds/vizier)"
WALKER = "Walker, Mateo & Olszewski 2009, AJ 137, 3100"


@dataclass(frozen=True)
class Publication:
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


def cache_path(key: str) -> Path:
    folder = os.environ.get("DSPH_EXPLORER_CACHE") or _USER_CACHE
    return Path(folder, f"catalogues-v{CACHE_VERSION}", f"{key}.ecsv")


def _download(table_id: str, timeout_s: float) -> list["Table"]:
    from astroquery.vizier import Vizier, conf
    from requests import RequestException

    server = os.environ.get("DSPH_EXPLORER_VIZIER") or conf.server
    client = Vizier(columns=["**"], row_limit=-1, timeout=timeout_s, vizier_server=server)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about VizieR's column names; a short reply is caught by its length
            # astroquery's own cache would keep a broken reply.
            return list(client.query_constraints(catalog=table_id, cache=False))
    except RequestException as error:
        raise InputError(
            f"VizieR at {server} could not be reached, or stopped answering ({type(error).__name__}). "
            "If you are offline, try again later: the simulated galaxies need no network."
        ) from error
    except Exception as error:  # the parser raises every kind of error on a broken reply
        raise InputError(f"VizieR's reply for {table_id} is broken. Nothing was kept; try again later.") from error


def _walker_stars(tables: list["Table"], prefix: str) -> "Table":
    """The table of stars truncates the velocity of a star seen once, so those come from the table of spectra."""
    from dsph_explorer.data.reading.values import as_numbers, as_text

    stars, spectra = (next((table for table in tables if name in table.colnames), None) for name in ("<HV>", "HV"))
    if stars is None or spectra is None:
        raise InputError("VizieR's reply lacks one of Walker's two tables. Nothing was kept; try again later.")
    stars = stars[np.strings.startswith(as_text(stars["Target"]), prefix)]
    row_of = {target: row for row, target in enumerate(as_text(spectra["Target"]).tolist())}
    rows = np.array([row_of.get(target, -1) for target in as_text(stars["Target"]).tolist()], dtype=np.intp)
    merged, seen_once = stars["Target", "RAJ2000", "DEJ2000", "Mmb"], np.isnan(as_numbers(stars["e_<HV>"]))
    for name in ("HV", "e_HV", "SigMg", "e_SigMg"):
        mean = as_numbers(stars[name.replace("HV", "<HV>").replace("SigMg", "<SigMg>")])
        merged[name] = np.where(seen_once, as_numbers(spectra[name])[rows], mean)
    return merged[rows >= 0]


def fetch(
    galaxy: str, *, refresh: bool = False, timeout_s: float = TIMEOUT_S, on_progress: OnProgress = ignore_progress
) -> Catalog:
    """A classical dwarf's published velocities. After the first call they come from the cache, offline."""
    from dsph_explorer.data.reading.options import ReadOptions
    from dsph_explorer.data.reading.reader import build_catalog
    from dsph_explorer.data.reading.tables import Upload, load_table

    key = get_galaxy(galaxy).key
    if key not in PUBLICATIONS:
        raise InputError(f"No catalogue is known for {galaxy}. Choose one of: {', '.join(PUBLICATIONS)}.")
    publication, path = PUBLICATIONS[key], cache_path(key)

    def read(content: bytes) -> Catalog:
        stars = build_catalog(load_table(Upload(str(path), content)), ReadOptions(key))
        return replace(stars, source=f"VizieR {publication.table}", citation=f"{publication.citation}; {VIZIER_CREDIT}")

    if path.exists() and not refresh:
        return read(path.read_bytes())
    on_progress(Progress(f"Downloading {publication.table} from VizieR", 0.0))
    tables = _download(publication.table, timeout_s)
    on_progress(Progress(f"Checking {publication.table}", 0.8))
    table: Any = (
        _walker_stars(tables, publication.target_prefix) if publication.target_prefix else next(iter(tables), [])
    )
    if len(table) < publication.fewest_rows:
        raise InputError(
            f"VizieR sent only {len(table)} of {publication.fewest_rows} rows. Nothing was kept; try again later."
        )
    text = io.StringIO()
    table.write(text, format="ascii.ecsv")
    stars = read(text.getvalue().encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.getvalue().encode(), overwrite=True)
    return stars


def example(galaxy: str) -> Catalog:
    """The published catalogue if it has been fetched, and otherwise the simulated stand-in. It needs no network."""
    return fetch(galaxy) if cache_path(get_galaxy(galaxy).key).exists() else simulate(galaxy, seed=1)
