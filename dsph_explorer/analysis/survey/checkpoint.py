"""The findings that a survey has finished, kept so that another run need not repeat them."""

import json
import os
from pathlib import Path

from dsph_explorer import __version__
from dsph_explorer.analysis.survey.row import Findings
from dsph_explorer.errors import InputError

HEADER = {"format": "dsph_explorer survey checkpoint", "version": 1}


def resume(path: Path) -> dict[str, Findings]:
    """The findings in a checkpoint by their keys; a new one is started if there is none.

    It is JSON lines: `HEADER`, then a galaxy a line. Each line has its own key, so files may be added, changed or
    renamed between runs. Lines of another release are passed over, since its numbers may differ.
    """
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path} cannot be a checkpoint. Name a file in a folder that exists.")
    if not path.exists() or path.stat().st_size == 0:
        path.write_text(json.dumps(HEADER) + "\n")
    *lines, torn = path.read_bytes().split(b"\n")
    try:
        header, *records = map(json.loads, lines)
        if header != HEADER:
            raise ValueError
        done = {each["key"]: Findings.from_dict(each["findings"]) for each in records if each["release"] == __version__}
    except (ValueError, AttributeError, TypeError, KeyError):
        raise InputError(f"{path} is not a survey's checkpoint, or is damaged. Name another file.") from None
    os.truncate(path, path.stat().st_size - len(torn))  # a line that an interruption cut short
    return done


def record(path: Path, key: str, findings: Findings) -> None:
    """Add one galaxy's findings."""
    line = {"key": key, "release": __version__, "findings": findings.to_dict()}
    with path.open("a") as file:
        print(json.dumps(line, default=lambda number: number.item()), file=file)
