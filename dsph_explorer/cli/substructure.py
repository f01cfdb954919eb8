"""`detect`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsph_explorer.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_output,
    add_source,
    dask_client,
    named_numbers,
    read_source,
    report,
    show_progress,
)
from dsph_explorer.cli.membership import add_membership, find_members
from dsph_explorer.errors import InputError

if TYPE_CHECKING:
    pass


def detect(args: Arguments) -> None:
    import dsph_explorer as de

    if not args.mocks and (args.checkpoint or args.scheduler):
        raise InputError("--checkpoint and --scheduler are for mocks. Add --mocks N.")
    stars: Any = read_source(args)
    stars, priors = (find_members(args, stars) if args.method or args.exclude else stars, named_numbers(args.prior, 2))
    if args.mocks and (args.shape != "top_hat" or args.perspective):
        raise InputError("Mocks calibrate the top-hat search without perspective. Drop --mocks, or those options.")
    found = de.detect(
        stars,
        args.cut,
        args.seed,
        priors=priors,
        shape=args.shape,
        perspective=args.perspective,
        engine=args.engine,
        on_progress=show_progress,
    )
    results: list[Any] = [found]
    numbers = found.to_dict()
    with ExitStack() as stack:
        if args.mocks:
            executor = (
                stack.enter_context(dask_client(args.scheduler)).get_executor(pure=False) if args.scheduler else None
            )
            options = {
                "priors": priors,
                "executor": executor,
                "checkpoint": args.checkpoint,
                "on_progress": show_progress,
            }
            results.append(de.calibrate(stars, args.cut, args.kind, args.mocks, args.seed, **options))
            numbers["calibration"] = results[-1].to_dict()
    report(args, results, numbers, lambda tables: tables.sample_table(found.posterior, found.model.stars.catalog))


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "detect", detect, "search for a secondary object")
    add_source(parser)
    add_membership(parser)
    add_output(parser, "weighted samples (.ecsv, .csv, .fits) or the numbers (.json)")
    parser.add_argument("--prior", action="append", metavar="NAME=LOW:HIGH")
    parser.add_argument("--engine", default="fast", help="fast or nautilus")
    parser.add_argument("--cut", type=int, default=2, help="1 for cold objects, 2 for velocity offsets too")
    parser.add_argument("--shape", default="top_hat", help="top_hat, king or plummer")
    parser.add_argument("--perspective", action="store_true")
    parser.add_argument("--mocks", type=int, default=0, metavar="N", help="rank the data among N mocks")
    parser.add_argument("--kind", default="null", help="of mock: null or scrambled")
    parser.add_argument("--checkpoint", type=Path, metavar="PATH", help="keep finished mocks here, and resume from it")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the mocks on this Dask cluster")
