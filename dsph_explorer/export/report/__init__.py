"""Both papers' tables and figures, recomputed, as one self-contained HTML page."""

from pathlib import Path

from dsph_explorer import __version__
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.download import cache_path, fetch
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.data.reading.reader import read_catalog
from dsph_explorer.errors import InputError
from dsph_explorer.export.report import pace, serra
from dsph_explorer.export.report.document import Document
from dsph_explorer.progress import OnProgress


def _real_catalogues(folder: Path | None) -> dict[str, Catalog]:
    """From the folder where it has them, otherwise from what has been fetched."""
    if folder and not folder.is_dir():
        raise InputError(f"There is no folder at {folder}.")
    found, from_folder = {}, 0
    for key in (*SERRA_GALAXIES, "ursa_minor"):
        files = sorted([*folder.glob(f"{key}.*"), *folder.glob(f"*/{key}.*")]) if folder else []
        from_folder += bool(files)
        if files or cache_path(key).exists():
            found[key] = read_catalog(files[0], key) if files else fetch(key)
    if folder and not from_folder:
        raise InputError(f"{folder} holds no catalogue named after a galaxy, such as fornax.csv.")
    return found


def write_report(folder: Path | None, n_mocks: int, on_progress: OnProgress) -> str:
    """The report's HTML. `folder` holds real catalogues, and `n_mocks` is the size of each mock campaign."""
    real, document = _real_catalogues(folder), Document(on_progress)
    serra.write(document, real)
    pace.write(document, real.get("ursa_minor"), n_mocks)
    return document.html(f"Two papers, recomputed with dsph_explorer {__version__}")
