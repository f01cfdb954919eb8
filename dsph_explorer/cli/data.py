"""`fetch`."""

from pathlib import Path

from dsph_explorer.cli.common import Arguments, Commands, add_command, show_progress
from dsph_explorer.errors import InputError
from dsph_explorer.files import require_free, write_atomically


def _save(args: Arguments) -> None:
    from dsph_explorer.data.download import VIZIER_CREDIT, fetch_table

    if len(args.sources) != 1:
        raise InputError("--save takes one table, by its VizieR number.")
    require_free(args.save, args.overwrite)
    upload = fetch_table(args.sources[0], refresh=args.refresh, timeout_s=args.timeout, on_progress=show_progress)
    write_atomically(args.save, upload.content, args.overwrite)
    print(f"Saved {upload.name} as {args.save}. Please cite its paper and {VIZIER_CREDIT}.")


def fetch(args: Arguments) -> None:
    """Download each catalogue that is named. One that fails does not stop the rest."""
    from dsph_explorer.data import download

    if args.save:
        return _save(args)
    failures = []
    for source in args.sources or download.OFFERED:
        try:
            stars = download.fetch(
                source,
                args.galaxy,
                args.distance_kpc,
                refresh=args.refresh,
                timeout_s=args.timeout,
                on_progress=show_progress,
            )
            print(f"{stars.label}: {len(stars):,} stars. Please cite {stars.citation}.")
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError(" ".join(dict.fromkeys(failures)))


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "fetch", fetch, "download published catalogues")
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a classical dwarf, or a VizieR number such as J/ApJ/808/108/table1 (default: all the dwarfs but Leo I)",
    )
    parser.add_argument("--galaxy", metavar="NAME", help="the dwarf to take from a table that holds several")
    parser.add_argument("--distance-kpc", type=float, metavar="X", help="for a table of a galaxy that is not known")
    parser.add_argument("--save", type=Path, metavar="PATH", help="write a table, given by its number, as a VOTable")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    parser.add_argument("--refresh", action="store_true", help="download again")
    parser.add_argument("--timeout", type=float, default=30.0, metavar="SECONDS")
