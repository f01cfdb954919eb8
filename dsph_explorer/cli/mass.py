"""`jeans` and `gravity`: fit a mass model, and compare several."""

import argparse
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

# The options that go to `fit_jeans` and `compare_gravity` under their own names.
SHARED = ("tracer", "anisotropy", "beta_prime", "marginalise", "proper_motions", "engine", "seed")


def _model_options(args: Arguments) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in SHARED if getattr(args, name) is not None}
    return given | {
        "photometry": args.photometry,
        "priors": named_numbers(args.prior, 2),
        "fixed": named_numbers(args.fix, 1),
        "on_progress": show_progress,
    }


def jeans(args: Arguments) -> None:
    """Run `fit_jeans`, and print or write its result."""
    from dsph_explorer.analysis.mass.fit import fit_jeans
    from dsph_explorer.analysis.mass.unbinned import PosteriorFit

    is_binned = args.binned or args.as_published
    if is_binned and args.output and args.output.suffix != ".json":
        raise InputError("A binned fit has no samples to tabulate. Give --output a .json file.")
    if is_binned and args.angle_deg:
        raise InputError("A binned fit gives no J or D. Leave out --angle-deg, or fit star by star.")
    stars = read_source(args)
    options = _model_options(args)
    fit = fit_jeans(find_members(args, stars), args.gravity, args.as_published, binned=args.binned, **options)
    if not isinstance(fit, PosteriorFit):
        return report(args, [fit], fit.to_dict(), None)
    factors = {angle: fit.j_and_d(angle) for angle in args.angle_deg or ()}
    lines = [f"  within {angle:g}°: log₁₀ J {j:.2f}, log₁₀ D {d:.2f}" for angle, (j, d) in factors.items()]
    by_angle = [{"angle_deg": a, "log10_j": j.to_dict(), "log10_d": d.to_dict()} for a, (j, d) in factors.items()]
    numbers = fit.to_dict() | ({"factors": by_angle} if factors else {})
    report(args, [fit, *lines], numbers, lambda tables: tables.sample_table(fit.posterior, stars))


def gravity(args: Arguments) -> None:
    """Run `compare_gravity`, and print or write its result."""
    from dsph_explorer.analysis.mass.comparison import compare_gravity

    stars = read_source(args)
    options = _model_options(args)
    options |= {"gravities": args.gravities} if args.gravities else {}
    options |= {"old_stars": tuple(args.old_stars)} if args.old_stars else {}
    comparison = compare_gravity(find_members(args, stars), **options)
    report(args, [comparison], comparison.to_dict(), None)


def _add_model(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_membership(parser)
    model = parser.add_argument_group("the model")
    model.add_argument("--tracer", help="plummer (the default), exponential, king or sersic")
    model.add_argument("--photometry", type=Path, metavar="PATH", help="a star list to fit the light profile to")
    model.add_argument("--anisotropy", help="flexible, constant, osipkov_merritt or general")
    model.add_argument("--beta-prime", metavar="KIND", help="free β′ from β: scaled, or any anisotropy")
    model.add_argument("--prior", action="append", metavar="NAME=LOW:HIGH", help="such as inner_slope=0:1")
    model.add_argument("--fix", action="append", metavar="NAME=VALUE", help="such as beta=0")
    model.add_argument("--marginalise", action="store_true", help="over the distance and luminosity too")
    model.add_argument("--no-proper-motions", dest="proper_motions", action="store_false", help="leave them out")
    model.add_argument("--engine", help="fast (the default) or nautilus")


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "jeans", jeans, "fit a mass model")
    parser.add_argument("--gravity", help="flexible (the default; cored if binned), cored, nfw, burkert, mond, …")
    parser.add_argument("--binned", action="store_true", help="a χ² fit to the dispersion profile")
    parser.add_argument("--as-published", action="store_true", help="the recipe of Serra et al.")
    parser.add_argument("--angle-deg", type=float, nargs="+", metavar="X", help="also give J and D within these angles")
    add_output(parser, "weighted samples (.ecsv, .csv, .fits) or the numbers (.json)")
    _add_model(parser)

    parser = add_command(commands, "gravity", gravity, "weigh dark-matter halos and MOND against each other")
    parser.add_argument("--gravities", nargs="+", metavar="NAME", help="by default cored, nfw and mond")
    parser.add_argument("--old-stars", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the stars' M/L in MOND")
    add_output(parser, "the numbers (.json)", (".json",))
    _add_model(parser)
