"""Between a snapshot and its settings file."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from dsph_explorer import storage
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError
from dsph_explorer.state import scopes, sources
from dsph_explorer.state.settings.general import OUTLOOK
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.tasks import TASKS, finished_jobs

SETTINGS_NAME = "settings.json"
MAX_SETTINGS_BYTES = 400_000_000


def settings_file(snapshot: Snapshot) -> bytes:
    """The file's content. Every setting is written, so that a later change of default cannot change the analysis."""
    values = {name: value for name, value in snapshot.values.items() if name not in OUTLOOK}
    others = {source: stars for source, stars in snapshot.catalogs.items() if source != snapshot.source}
    return storage.encode(storage.Saved(values, snapshot.stars, list(finished_jobs(snapshot)), others))


def read_settings(path: str | Path) -> bytes:
    """The content of a settings file or a download."""
    if not Path(path).is_file() or Path(path).stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"There is no settings file at {path}, or it is larger than {MAX_SETTINGS_BYTES // 10**6} MB.")
    return Path(path).read_bytes()


def _unzipped(content: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(SETTINGS_NAME) as file:
            return file.read(MAX_SETTINGS_BYTES)
    except Exception as error:  # zipfile raises many kinds on a damaged archive
        raise InputError(f"This archive is damaged, or holds no {SETTINGS_NAME}. Save a spreadsheet as CSV.") from error


def source_name(stars: Catalog) -> str:
    """The value of the `source` setting under which a user's stars are loaded."""
    return f"own:{stars.galaxy.name}, {stars.source or 'from Python'}"


def _is_same_draw(drawn: Catalog, stored: Catalog) -> bool:
    """To within rounding, which differs between processors."""
    return np.array_equal(drawn.ids, stored.ids) and np.allclose(drawn.v_kms, stored.v_kms, rtol=0, atol=1e-9)


def restored(snapshot: Snapshot, content: bytes) -> tuple[Snapshot, list[str]]:
    """The snapshot with the choices and stars of a settings file, and the long jobs that the file had finished.

    Simulated stars are drawn again, which brings their truth back. If they differ, the stored ones are used.
    """
    saved = storage.decode(_unzipped(content) if content.startswith(b"PK") else content)
    declared = snapshot.declared
    outlook = {name: snapshot[name] for name in OUTLOOK}
    values = declared.defaults | declared.checked(saved.settings) | outlook
    opened = replace(snapshot, _values=values, catalogs={**snapshot.catalogs, **saved.other_stars}, selected=())
    source = opened.source
    if not (sources.is_simulated(source) and _is_same_draw(opened.stars, saved.stars)):
        source = source if source.startswith("own:") else source_name(saved.stars)
        opened = replace(opened.changed(source=source), catalogs={**opened.catalogs, source: saved.stars})
    opened.stars.rows_named(opened.excluded)
    # Choices for the user's other catalogues, of which the file knows nothing, are not lost.
    present = scopes.apply(snapshot.values, {"source": ""}, declared)["put_aside"]
    untouched = snapshot.catalogs.keys() - {source, *saved.other_stars}
    kept = [row for row in present if row.subject in untouched]
    from_file = [row for row in opened.put_aside if row.subject not in untouched]
    return opened.changed(put_aside=(*from_file, *kept)), [name for name in saved.jobs if name in TASKS]
