"""`detect`."""

from pathlib import Path
from typing import Any

from dsph_explorer.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_output,
    add_source,
    named_numbers,
    read_source,
    report,
    show_progress,
)
from dsph_explorer.cli.membership import add_membership, find_members
from dsph_explorer.errors import InputError


def detect(args: Arguments) -> None:
    """Search a catalogue, and rank the result among mocks of that same search if they are asked for."""
    from dsph_explorer.analysis.campaign import open_executor
    from dsph_explorer.analysis.substructure.campaigns import CalibrationSpec
    from dsph_explorer.analysis.substructure.recipe import search_recipe
    from dsph_explorer.analysis.substructure.spec import SearchSpec, named_limits

    if not args.mocks and (args.checkpoint or args.scheduler):
        raise InputError("--checkpoint and --scheduler are for mocks. Add --mocks N.")
    priors, recipe = named_limits(named_numbers(args.prior, 2)), search_recipe(args.as_published)
    search = SearchSpec(args.cut, priors, args.shape, args.perspective, recipe, args.engine, seed=args.seed)
    mocks = CalibrationSpec(search, args.kind, args.mocks) if args.mocks else None
    with open_executor(args.scheduler) as executor:
        catalog = read_source(args)
        is_chosen = args.method or args.exclude or args.v_guess_kms is not None or not args.as_published
        stars = search.stars(find_members(args, catalog) if is_chosen else catalog)
        # The mocks go first, so that a checkpoint that cannot be used does not cost a long search by nautilus.
        calibration = mocks and mocks.run(stars, show_progress, executor, args.checkpoint)
    found = search.run(stars, show_progress)
    results: list[Any] = [found]
    numbers = found.to_dict()
    if calibration:
        results.append(calibration)
        numbers["calibration"] = calibration.to_dict()
    report(args, results, numbers, lambda tables: tables.sample_table(found.posterior, stars.catalog))


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "detect", detect, "search for a secondary object")
    add_source(parser)
    add_membership(parser)
    add_output(parser, "weighted samples (.ecsv, .csv, .fits) or the numbers (.json)")
    parser.add_argument("--as-published", action="store_true", help="use the null of Pace et al.: one Gaussian")
    parser.add_argument("--prior", action="append", metavar="NAME=LOW:HIGH", help="such as radius_pc=50:200")
    parser.add_argument("--engine", default="fast", help="fast or nautilus")
    parser.add_argument("--cut", type=int, default=2, help="1 for cold objects, 2 for velocity offsets too")
    parser.add_argument("--shape", default="top_hat", help="top_hat, king or plummer")
    parser.add_argument("--perspective", action="store_true", help="fit the gradient as a free transverse motion")
    parser.add_argument("--mocks", type=int, default=0, metavar="N", help="rank the data among N mocks")
    parser.add_argument("--kind", default="null", help="of mock: null or scrambled")
    parser.add_argument("--checkpoint", type=Path, metavar="PATH", help="keep finished mocks here, and resume from it")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the mocks on this Dask cluster")
