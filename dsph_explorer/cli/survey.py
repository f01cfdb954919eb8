"""`survey`."""

import sys
from pathlib import Path

from dsph_explorer.cli.common import Arguments, Commands, add_command, add_output, show_progress
from dsph_explorer.errors import InputError
from dsph_explorer.progress import Progress


def _report(progress: Progress) -> None:
    """A log gets a line for each galaxy, where a terminal has one line that changes."""
    if sys.stderr.isatty():
        show_progress(progress)
    elif progress.fraction:
        print(progress.text, file=sys.stderr, flush=True)


def survey(args: Arguments) -> None:
    """Survey the files, print the main columns, and write the table."""
    from dsph_explorer.analysis.campaign import open_executor
    from dsph_explorer.analysis.survey import run
    from dsph_explorer.export.survey import survey_text, write_survey
    from dsph_explorer.storage import to_json

    # An interrupted run leaves this beside its output, so that the same command resumes it.
    temporary = args.output and args.output.with_name(args.output.name + ".checkpoint")
    with open_executor(args.scheduler) as executor:
        table = run.survey(
            args.files,
            manifest=args.manifest,
            jeans=not args.no_jeans,
            substructure=not args.no_substructure,
            marginalise=args.marginalise,
            seed=args.seed,
            executor=executor,
            checkpoint=args.checkpoint or temporary,
            on_progress=_report,
        )
    if args.output:
        write_survey(table, args.output, args.overwrite)
        if not args.checkpoint:
            temporary.unlink()
    rows = [
        dict(zip(table.colnames, row, strict=True)) for row in zip(*(c.tolist() for c in table.itercols()), strict=True)
    ]
    show_progress(Progress(""))
    print(to_json(rows) if args.json else survey_text(table) + "\n", end="")
    if all(table["problem"]):
        raise InputError("None of these files gave a result.")


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "survey", survey, "analyse many catalogues alike, into one table")
    parser.add_argument("files", nargs="*", metavar="FILES", help="tables, or folders of them")
    parser.add_argument("--manifest", type=Path, metavar="PATH", help="a CSV that says which galaxy each file is")
    add_output(parser, "the table: .ecsv, .csv, .fits or .tex", (".ecsv", ".csv", ".fits", ".tex"))
    parser.add_argument("--no-jeans", action="store_true", help="leave out the Jeans fit: ρ(150 pc) and J")
    parser.add_argument("--no-substructure", action="store_true", help="leave out the search: ln B")
    parser.add_argument("--marginalise", action="store_true", help="carry the errors of distance and luminosity")
    parser.add_argument("--seed", type=int, default=0, help="of the samplers (default 0)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler (default: this machine's cores)")
    parser.add_argument("--checkpoint", type=Path, metavar="PATH", help="keep finished galaxies here, for later runs")
