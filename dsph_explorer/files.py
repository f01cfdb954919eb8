"""Writing files so that nothing is ever half-written or overwritten unasked."""

import os
import tempfile
from pathlib import Path

from dsph_explorer.errors import InputError


def require_free(path: str | Path, overwrite: bool) -> Path:
    """Refuse a destination before the work that would fill it is done."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Make it first.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or ask to overwrite it.")
    return path


def write_atomically(path: str | Path, content: bytes, overwrite: bool = False) -> Path:
    path = require_free(path, overwrite)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(require_free(path, overwrite))
    return path
