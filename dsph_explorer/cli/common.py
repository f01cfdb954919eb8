"""What the subcommands share. Each imports what it needs as it runs, so that `--help` is instant."""

import argparse
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from dsph_explorer.errors import InputError
from dsph_explorer.files import write_atomically
from dsph_explorer.progress import Progress

if TYPE_CHECKING:
    from dsph_explorer.data.catalog import Catalog

Arguments = argparse.Namespace
READER_NUMBERS = (
    "distance-kpc",
    "half-light-arcmin",
    "luminosity-lsun",
    "ellipticity",
    "position-angle-deg",
    "error-floor-kms",
    "field-radius-deg",
)
READER_PAIRS = ("centre-deg", "proper-motion-masyr")


def show_progress(progress: Progress) -> None:
    """One line that rewrites itself, on a terminal only."""
    if sys.stderr.isatty():
        print(f"{progress.text}\x1b[K", end="\r", file=sys.stderr)


def assignments(texts: Sequence[str] | None, example: str) -> dict[str, str]:
    """Options of the form NAME=VALUE."""
    if bad := [text for text in texts or () if "=" not in text]:
        raise InputError(f"{bad[0]!r} should look like {example}.")
    return dict(text.split("=", 1) for text in texts or ())


def named_numbers(texts: Sequence[str] | None, count: int) -> dict[str, Any]:
    """Options of the form NAME=VALUE or, if `count` is 2, NAME=LOW:HIGH."""
    example, found = "radius_pc=50:200" if count == 2 else "beta=0", {}
    for name, text in assignments(texts, example).items():
        try:
            numbers = tuple(map(float, text.split(":")))
        except ValueError:
            numbers = ()
        if len(numbers) != count:
            raise InputError(f"{name}={text} should look like {example}.")
        found[name] = numbers if count == 2 else numbers[0]
    return found


def read_source(args: Arguments) -> "Catalog":
    """The stars that the options of `add_source` name. What the reader decided goes to standard error."""
    import dsph_explorer as de
    from dsph_explorer.data.download import credited

    kind, _, key = args.source.partition(":")
    names = [
        name.replace("-", "_")
        for name in (*READER_NUMBERS, *READER_PAIRS, "galaxy", "sources", "merge", "readme", "table")
    ]
    options = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    is_named = kind in ("sim", "real") and not Path(args.source).exists()
    is_vizier_number = is_named and kind == "real" and "/" in key
    if is_named and not is_vizier_number:
        if unused := options.keys() - ({"galaxy"} if args.galaxy == key else set()):
            raise InputError(
                f"--{min(unused).replace('_', '-')} describes a file, and does not apply to {args.source}."
            )
        return de.simulate(key, args.seed) if kind == "sim" else de.fetch(key, on_progress=show_progress)
    columns = {
        role: int(name) if name.isdigit() else name or None for role, name in assignments(args.column, "v=Vhel").items()
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the notes below say the same
        table = de.fetch_table(key, on_progress=show_progress) if is_vizier_number else args.source
        stars = de.read_catalog(table, columns=columns, units=assignments(args.unit, "v=m/s"), **options)
    for note in stars.notes:
        print(f"Note: {note}", file=sys.stderr)
    return credited(stars, key) if is_vizier_number else stars


def report(args: Arguments, results: Sequence[Any], numbers: dict[str, Any], table: Any) -> None:
    """Print the results, and write --output. `table` is called with `export.tables`, if a table is to be written."""
    from dsph_explorer.storage import to_json

    if args.output and args.output.suffix == ".json":
        write_atomically(args.output, to_json(numbers).encode(), args.overwrite)
    elif args.output:
        from dsph_explorer.export import tables

        write_atomically(args.output, tables.table_bytes(table(tables), args.output), args.overwrite)
    print(to_json(numbers) if args.json else "\n".join(map(str, results)) + "\n", end="")


Commands: TypeAlias = "argparse._SubParsersAction[Any]"


def add_command(
    commands: Commands, name: str, handler: Callable[[Arguments], None], what: str
) -> argparse.ArgumentParser:
    """A subcommand's parser."""
    parser = commands.add_parser(name, help=what, description=what)
    parser.set_defaults(handler=handler)
    return parser


def add_output(
    parser: argparse.ArgumentParser,
    what: str,
    endings: Sequence[str] = (".ecsv", ".csv", ".fits", ".json"),
    default: Path | None = None,
) -> None:
    """--output, whose name is checked before any work is done, with --overwrite and --json."""
    parser.set_defaults(endings=endings)
    parser.add_argument("--output", type=Path, metavar="PATH", default=default, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace the output file if it exists")
    if default is None:
        parser.add_argument("--json", action="store_true", help="print the numbers as JSON")


def add_source(parser: argparse.ArgumentParser) -> None:
    """SOURCE, and how a table is to be read."""
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a table; sim:KEY for a simulated galaxy; or real:KEY or real:VIZIER_NUMBER for a published one",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the simulation and the samplers (default 0)")
    table = parser.add_argument_group("reading a table")
    table.add_argument("--galaxy", metavar="NAME", help="a Milky Way dwarf, such as fornax or 'Grus II'")
    for name in READER_NUMBERS:
        table.add_argument(f"--{name}", type=float, metavar="X")
    for name in READER_PAIRS:
        table.add_argument(f"--{name}", type=float, nargs=2, metavar=("RA", "DEC"))
    table.add_argument("--sources", metavar="TEXT", help="where the figures that you give are from")
    table.add_argument("--column", action="append", metavar="ROLE=NAME", help="such as v=Vhel, or ra=0 by number")
    table.add_argument("--unit", action="append", metavar="ROLE=UNIT", help="such as v=m/s")
    table.add_argument("--merge", help="repeat spectra: auto, id, position or none")
    table.add_argument(
        "--table",
        type=lambda text: int(text) if text.isdigit() else text,
        metavar="N|NAME",
        help="of a file with several",
    )
    table.add_argument("--readme", metavar="PATH", help="a CDS table's ReadMe")
