"""The dashboard, which opens when no subcommand is given, and `warm`."""

import argparse
from typing import TYPE_CHECKING

from dsph_explorer.cli.common import Arguments, Commands, add_command

if TYPE_CHECKING:
    pass


def warm(args: Arguments) -> None:
    import dsph_explorer as de

    stars = de.simulate("leo_2")
    de.fit_jeans(de.find_members(stars))
    de.compare_methods(stars)
    de.detect(stars)
    de.kinematic_maps(stars)
    print("The kernels are compiled.")


def dashboard(args: Arguments) -> None:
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
