"""`jeans`."""

from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    pass


def jeans(args: Arguments) -> None:
    import dsph_explorer as de

    options = {
        name: getattr(args, name) for name in ("binned", "tracer", "anisotropy", "marginalise", "engine", "seed")
    }
    options |= {
        "priors": named_numbers(args.prior, 2),
        "fixed": named_numbers(args.fix, 1),
        "on_progress": show_progress,
    }
    if (args.binned or args.as_published) and args.output and args.output.suffix != ".json":
        raise InputError("A binned fit has no samples to tabulate. Give --output a .json file.")
    members = find_members(args, read_source(args))
    fit = de.fit_jeans(members, args.gravity, args.as_published, **options)
    report(args, [fit], fit.to_dict(), lambda tables: tables.sample_table(fit.posterior, members.stars))


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "jeans", jeans, "fit a mass model")
    add_source(parser)
    add_membership(parser)
    add_output(parser, "weighted samples (.ecsv, .csv, .fits) or the numbers (.json)")
    parser.add_argument("--as-published", action="store_true", help="the recipe of Serra et al.")
    parser.add_argument("--prior", action="append", metavar="NAME=LOW:HIGH")
    parser.add_argument("--engine", default="auto", help="fast or nautilus")
    parser.add_argument("--gravity", default="cored", help="cored, nfw, burkert, mond, …")
    parser.add_argument("--tracer", help="plummer, exponential, king or sersic")
    parser.add_argument("--anisotropy", default="constant", help="constant, osipkov_merritt or general")
    parser.add_argument("--fix", action="append", metavar="NAME=VALUE")
    parser.add_argument("--binned", action="store_true", help="a χ² fit to the profile")
    parser.add_argument("--marginalise", action="store_true", help="over distance, size and luminosity")
