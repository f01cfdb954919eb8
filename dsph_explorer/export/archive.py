"""From charts and tables to files, and from those to a zip archive. It needs no settings, so a worker can do it."""

import io
import zipfile
from collections.abc import Mapping
from typing import TypeAlias

import astropy.table

from dsph_explorer.errors import InputError
from dsph_explorer.export import tables
from dsph_explorer.plots import paper
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

Content: TypeAlias = bytes | str | Chart | Table | astropy.table.Table


def view_file(content: Chart | Table, kind: str) -> bytes:
    """A chart as "pdf", "svg" or "png"; or a table as CSV, under its title and above its notes."""
    if isinstance(content, Chart):
        return paper.render(content, kind)
    notes = [[text] for text in (*content.warnings, *content.remarks)]
    lines = [[content.title], *filter(None, [content.header]), *content.rows, *notes]
    width = max(map(len, lines))
    title, *rows = ([*line, *[""] * (width - len(line))] for line in lines)
    return tables.csv_bytes(title, rows)


def zipped(contents: Mapping[str, Content], on_progress: OnProgress = ignore_progress) -> bytes:
    """A zip archive.

    Parameters
    ----------
    contents : mapping
        By the file's path, whose ending gives the format of a chart or a table.
    on_progress : callable
        Called before each file.

    Returns
    -------
    bytes
    """
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index, (path, content) in enumerate(contents.items()):
            on_progress(Progress("Writing the download's files…", index / len(contents)))
            if isinstance(content, Chart | Table):
                content = view_file(content, path.rpartition(".")[2])
            elif isinstance(content, astropy.table.Table):
                try:
                    content = tables.table_bytes(content, path)
                except InputError as error:  # FITS cannot hold every table
                    path, content = f"{path}.left_out.txt", str(error)
            archive.writestr(path, content)
    return written.getvalue()
