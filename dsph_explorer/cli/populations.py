"""`populations`."""

from types import ModuleType
from typing import TYPE_CHECKING, Any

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
from dsph_explorer.errors import InputError

if TYPE_CHECKING:
    from astropy.table import Table


def populations(args: Arguments) -> None:
    """Fit two populations, and print or write what was found."""
    from dsph_explorer.analysis.membership.spec import MembershipSpec
    from dsph_explorer.analysis.populations.jeans import fit_jeans_populations
    from dsph_explorer.analysis.populations.metallicity import require_metallicities
    from dsph_explorer.analysis.populations.spec import fit_populations

    if not args.jeans and (args.anisotropy or args.tracer or args.prior or args.fix):
        raise InputError("--anisotropy, --tracer, --prior and --fix belong to the Jeans fit. Add --jeans.")
    priors, fixed = named_numbers(args.prior, 2), named_numbers(args.fix, 1)
    stars = read_source(args)
    require_metallicities(stars)
    members = MembershipSpec(exclude=tuple(args.exclude or ()), v_guess_kms=args.v_guess_kms, seed=args.seed).run(stars)
    two = fit_populations(members, magnitude_slope=args.magnitude_slope, seed=args.seed, on_progress=show_progress)
    extras: dict[str, Any] = {}
    if args.cut is not None:
        extras["hard_cut"] = two.hard_cut(args.cut)
    if args.jeans:
        extras["jeans"] = fit_jeans_populations(
            two, args.jeans, tracer=args.tracer, anisotropy=args.anisotropy, priors=priors, fixed=fixed,
            seed=args.seed, on_progress=show_progress,
        )  # fmt: skip

    def star_table(tables: ModuleType) -> "Table":
        table = tables.member_table(members)
        columns = {"p_rich": two.p_rich, "p_poor": two.p_poor, "metallicity_used": two.metallicities.values}
        # A column of the user's own that has one of these names stays, under another.
        for name, values in columns.items():
            if name in table.colnames:
                table.rename_column(name, f"file_{name}")
            table[name] = values
        return table

    numbers = two.to_dict() | {name: extra.to_dict() for name, extra in extras.items()}
    report(args, [two, *extras.values()], numbers, star_table)


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "populations", populations, "look for two populations, and the mass slope between")
    add_source(parser)
    add_output(parser, "each star's chance of being in each population (.ecsv, .csv, .fits) or the numbers (.json)")
    parser.add_argument("--exclude", action="append", metavar="ID", help="leave this star out")
    parser.add_argument("--v-guess-kms", type=float, metavar="X", help="near which velocity the galaxy is")
    parser.add_argument("--magnitude-slope", type=float, metavar="X", help="of a line index; by default it is fitted")
    parser.add_argument("--cut", type=float, metavar="X", help="also split the members at this metallicity")
    jeans = parser.add_argument_group("one Jeans fit to both")
    jeans.add_argument("--jeans", nargs="?", const="flexible", metavar="GRAVITY", help="do it (default halo: flexible)")
    jeans.add_argument("--anisotropy", metavar="KEY", help="such as constant; each population has its own")
    jeans.add_argument("--tracer", metavar="KEY", help="such as exponential; by default about Plummer's")
    jeans.add_argument("--prior", action="append", metavar="NAME=LOW:HIGH", help="such as halo.inner_slope=0:1")
    jeans.add_argument("--fix", action="append", metavar="NAME=VALUE", help="such as rich.anisotropy.beta=0")
