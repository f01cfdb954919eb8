"""`reproduce` and `run`: the papers' analyses, and a user's saved one."""

from pathlib import Path

from dsph_explorer.cli.common import Arguments, Commands, add_command, add_output, show_progress
from dsph_explorer.files import write_atomically


def reproduce(args: Arguments) -> None:
    """Write the report on both papers."""
    from dsph_explorer.export.report import write_report

    write_atomically(args.output, write_report(args.data, args.mocks, show_progress).encode(), args.overwrite)
    print(f"Wrote {args.output}")


def run(args: Arguments) -> None:
    """Repeat what a settings file describes, its finished long jobs included."""
    from dsph_explorer.export import bundle
    from dsph_explorer.state.explorer import Explorer
    from dsph_explorer.state.saving import read_settings
    from dsph_explorer.storage import to_json

    explorer = Explorer()
    jobs = explorer.restore(read_settings(args.settings))
    snapshot = bundle.with_jobs_run(explorer.snapshot(), list(jobs))
    if args.output:
        content = (
            to_json(bundle.results(snapshot)).encode() if args.output.suffix == ".json" else bundle.bundle(snapshot)
        )
        write_atomically(args.output, content, args.overwrite)
    print(
        to_json(bundle.results(snapshot)) if args.json else "\n".join(map(str, bundle.analyses(snapshot)[0].values()))
    )


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "reproduce", reproduce, "recompute both papers' tables and figures")
    parser.add_argument("--data", type=Path, metavar="DIR", help="real catalogues, named like fornax.csv")
    parser.add_argument(
        "--mocks",
        type=int,
        default=0,
        metavar="N",
        help="mocks in each of the four campaigns of Table 3 (the paper: 1000)",
    )
    add_output(parser, "the report (default reproduction.html)", (".html",), Path("reproduction.html"))
    parser = add_command(commands, "run", run, "repeat a saved analysis")
    parser.add_argument("settings", metavar="SETTINGS", help="settings.json, or the download that holds it")
    add_output(parser, "the whole download (.zip) or the numbers (.json)", (".zip", ".json"))
