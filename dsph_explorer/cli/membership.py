"""`members`, and the choice of members for the other subcommands."""

import argparse
from typing import TYPE_CHECKING

from dsph_explorer.cli.common import Arguments, Commands, add_command, add_output, add_source, read_source, report

if TYPE_CHECKING:
    from dsph_explorer.analysis.membership.find import Membership
    from dsph_explorer.data.catalog import Catalog


def find_members(args: Arguments, stars: "Catalog") -> "Membership":
    import dsph_explorer as de

    options = {"plateau_rule": args.plateau_rule, "exclude": args.exclude or (), "v_guess_kms": args.v_guess_kms}
    return de.find_members(stars, args.method or "caustic", args.star_mass, window_kms=args.window_kms, **options)


def members(args: Arguments) -> None:
    import dsph_explorer as de

    members = find_members(args, read_source(args))
    profile = de.dispersion_profile(members, args.as_published)
    report(
        args,
        [members, profile],
        members.to_dict() | {"profile": profile.to_dict()},
        lambda tables: tables.member_table(members),
    )


def add_membership(parser: argparse.ArgumentParser) -> None:
    """The options that `find_members` reads."""
    who = parser.add_argument_group("membership")
    who.add_argument("--method", help="caustic, clip, jackknife, den_hartog, mixture, flag or all")
    who.add_argument("--star-mass", type=float, metavar="MSUN", help="default: the middle of the plateau's range")
    who.add_argument("--plateau-rule", default="tolerance", help="tolerance or paper")
    who.add_argument("--window-kms", type=float, default=100.0, metavar="X")
    who.add_argument("--v-guess-kms", type=float, metavar="X")
    who.add_argument("--exclude", action="append", metavar="ID")


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "members", members, "find the members and their dispersion profile")
    add_source(parser)
    add_membership(parser)
    add_output(parser, "the member table (.ecsv, .csv, .fits) or the numbers (.json)")
    parser.add_argument("--as-published", action="store_true", help="the recipe of Serra et al.")
