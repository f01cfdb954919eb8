"""The browser's side of the dashboard, from the files in `client/`. There is no build step: they are just joined."""

import gzip
import json
from functools import cache
from importlib.resources import files

SHARED = ("link.js", "plot.js", "controls.js", "files.js", "cards.js", "shell.js")


def client_module(entry: str) -> str:
    """The text of one JavaScript module, which ends with the file `entry`."""

    def read(name: str) -> str:
        return files(__package__).joinpath("client", name).read_text(encoding="utf-8")

    return "\n".join([f"const STYLE = {json.dumps(read('style.css'))};", *map(read, (*SHARED, entry))])


@cache
def zipped_bokeh() -> bytes:
    """BokehJS as the installed Bokeh ships it, compressed for a slow link."""
    return gzip.compress(files("bokeh").joinpath("server/static/js/bokeh.min.js").read_bytes(), compresslevel=3)
