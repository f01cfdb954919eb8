"""The dashboard, which opens when no subcommand is given, and `warm`."""

import argparse
from typing import Any

from dsph_explorer.cli.common import Arguments, Commands, add_command

# Between them they use every kernel: a classical dwarf with two populations, and an ultra-faint with repeat spectra.
WARMING_GALAXIES: tuple[dict[str, Any], ...] = ({"stars": "leo_2", "two_populations": True}, {"stars": "segue_1"})


def warm(args: Arguments) -> None:
    """Work out every page, which compiles its kernels and stores them."""
    from dsph_explorer.state.explorer import Explorer
    from dsph_explorer.views.frames import make_frame
    from dsph_explorer.views.index import all_pages

    for settings in WARMING_GALAXIES:
        snapshot = Explorer(**settings).snapshot()
        for key, page in all_pages().items():
            make_frame(page, snapshot.changed(page=key))
    print("The kernels are compiled.")


def dashboard(args: Arguments) -> None:
    """Serve the dashboard until interrupted."""
    from dsph_explorer.app.launch import serve

    serve(args.port, not args.no_browser, args.prefix, args.allow_origin)


def add_dashboard(parser: argparse.ArgumentParser) -> None:
    """The options of the bare command."""
    parser.add_argument("--port", type=int, default=5006)
    parser.add_argument("--no-browser", action="store_true")
    parser.add_argument("--prefix", default="", help="the URL path, behind a proxy")
    parser.add_argument("--allow-origin", action="append", metavar="HOST", help="the proxy's host")
    parser.set_defaults(handler=dashboard)


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    add_command(commands, "warm", warm, "compile every kernel now, so that nobody waits later")
