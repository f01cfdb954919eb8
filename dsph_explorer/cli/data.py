"""`fetch`."""

from typing import TYPE_CHECKING

from dsph_explorer.cli.common import Arguments, Commands, add_command, show_progress
from dsph_explorer.errors import InputError

if TYPE_CHECKING:
    pass


def fetch(args: Arguments) -> None:
    import dsph_explorer as de

    failures = []
    for key in args.galaxies or de.GALAXIES:
        try:
            stars = de.fetch(key, refresh=args.refresh, timeout_s=args.timeout, on_progress=show_progress)
            print(f"{stars.label}: {len(stars):,} stars. Please cite {stars.citation}.")
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError(" ".join(dict.fromkeys(failures)))


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "fetch", fetch, "download published catalogues")
    parser.add_argument("galaxies", nargs="*", metavar="GALAXY", help="default: all eight")
    parser.add_argument("--refresh", action="store_true", help="download again")
    parser.add_argument("--timeout", type=float, default=30.0, metavar="SECONDS")
