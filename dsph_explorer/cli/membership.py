"""`members`, and the choice of members for the other subcommands."""

import argparse
from typing import TYPE_CHECKING

from dsph_explorer.cli.common import Arguments, Commands, add_command, add_output, add_source, read_source, report
from dsph_explorer.errors import InputError

if TYPE_CHECKING:
    from dsph_explorer.analysis.membership.result import Membership
    from dsph_explorer.data.catalog import Catalog


def _limits(option: str, text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(":")))
    except ValueError:
        raise InputError(f"{option} {text} should be a number, or a range such as 0.3:0.8.") from None


def find_members(args: Arguments, stars: "Catalog") -> "Membership":
    """The members that the options of `add_membership` choose."""
    from dsph_explorer.analysis.membership import find
    from dsph_explorer.analysis.membership.joint.priors import JointPriors

    ranges = {
        "sigma_kms": ("--sigma-prior", args.sigma_prior),
        "binary_fraction": ("--binary-fraction", args.binary_fraction),
        "pulsating_fraction": ("--pulsating-fraction", args.pulsating_fraction),
    }
    priors: dict = {name: _limits(option, text) for name, (option, text) in ranges.items() if text is not None}
    priors |= {} if args.sigma_power is None else {"sigma_power": args.sigma_power}
    return find.find_members(
        stars,
        args.method,
        args.star_mass,
        as_published=getattr(args, "as_published", False),
        plateau_rule=args.plateau_rule,
        exclude=args.exclude or (),
        window_kms=args.window_kms,
        v_guess_kms=args.v_guess_kms,
        priors=JointPriors(**priors),
    )


def members(args: Arguments) -> None:
    """Print the members' figures and their dispersion profile, and write what was asked for."""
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
    who.add_argument(
        "--method", help="mixture (the joint model, and the default), caustic, clip, jackknife, den_hartog, flag or all"
    )
    who.add_argument("--v-guess-kms", type=float, metavar="X", help="choose the velocity peak near this")
    who.add_argument("--exclude", action="append", metavar="ID", help="leave this star out")
    who.add_argument("--binary-fraction", metavar="X|LOW:HIGH", help="hold it, or fit it in this range (default 0:1)")
    who.add_argument("--pulsating-fraction", metavar="X|LOW:HIGH", help="the same; 0 allows no pulsating stars")
    who.add_argument("--sigma-prior", metavar="LOW:HIGH", help="the range of σ's prior in km/s (default 0.01:40)")
    who.add_argument("--sigma-power", type=float, metavar="X", help="its power: 0 is flat (default -1)")
    who.add_argument("--star-mass", type=float, metavar="MSUN", help="use the caustics, with this m")
    who.add_argument("--plateau-rule", default="tolerance", help="the caustics' plateau: tolerance or paper")
    who.add_argument("--window-kms", type=float, default=100.0, metavar="X", help="where the methods that cut start")


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "members", members, "find the members, their dispersion and its profile")
    add_source(parser)
    add_membership(parser)
    add_output(parser, "the member table (.ecsv, .csv, .fits) or the numbers (.json)")
    parser.add_argument("--as-published", action="store_true", help="the caustics and the recipe of Serra et al.")
