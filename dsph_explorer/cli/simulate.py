"""`simulate` and `answer-key`."""

from pathlib import Path

from dsph_explorer.cli.common import Arguments, Commands, add_command, add_output
from dsph_explorer.files import write_atomically

# The options of `simulate` that take one number: its type, and what it is.
NUMBERS = {
    "n_stars": (int, "members and foreground together"),
    "foreground_fraction": (float, "the Milky Way's share of the stars"),
    "unbound_fraction": (float, "the share of the rest that are debris"),
    "sigma_kms": (float, "the true dispersion"),
    "populations": (int, "1 or 2"),
    "metallicity_gradient": (float, "dex per half-light radius"),
    "ellipticity": (float, "in place of the galaxy's"),
    "gradient_kms_kpc": (float, "a velocity gradient along the major axis"),
    "binary_fraction": (float, "by default 0.5 in an ultra-faint, and otherwise 0"),
    "n_epochs": (int, "observing runs; with more than one, the table has a dated row for each spectrum"),
    "pulsating_fraction": (float, "the share of RR Lyrae stars"),
    "pm_error_kms": (float, "add proper motions with this error"),
}


def simulate(args: Arguments) -> None:
    """Write a simulated catalogue as a table, and print what it was drawn from."""
    import dsph_explorer as de
    from dsph_explorer.errors import InputError
    from dsph_explorer.export.simulated import simulated_table
    from dsph_explorer.export.tables import table_bytes

    names = (*NUMBERS, "halo", "proper_motions", "perspective")
    options = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    if args.galaxy != "mystery":
        stars = de.simulate(args.galaxy, args.seed, **options)
    elif options:
        raise InputError(f"A mystery galaxy follows from its seed alone: drop --{min(options).replace('_', '-')}.")
    else:
        stars = de.mystery_galaxy(args.seed)
    write_atomically(args.output, table_bytes(simulated_table(stars, args.truth), args.output), args.overwrite)
    galaxy = stars.galaxy
    described = (
        f"--centre-deg {galaxy.ra_deg:g} {galaxy.dec_deg:g} --distance-kpc {galaxy.distance_kpc:g} "
        f"--half-light-arcmin {galaxy.half_light_arcmin:g} --luminosity-lsun {galaxy.luminosity_lsun:g}"
    )
    if args.galaxy != "mystery":
        reshaped = f" --ellipticity {galaxy.ellipticity:g} --half-light-arcmin {galaxy.half_light_arcmin:g}"
        described = f"--galaxy {galaxy.key}" + (reshaped if "ellipticity" in options else "")
    print(f"Wrote {len(stars):,} stars of {stars.label} to {args.output}. Read them with {described}")


def answer_key(args: Arguments) -> None:
    """Print the truth behind mystery galaxies, as CSV."""
    from dsph_explorer.data.simulation import mystery_answers

    rows = [mystery_answers(seed) for seed in args.seeds]
    print("\n".join(",".join(cells) for cells in [rows[0], *(row.values() for row in rows)]))


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    parser = add_command(commands, "simulate", simulate, "write a simulated galaxy's catalogue")
    parser.add_argument("galaxy", metavar="NAME", help="a Milky Way dwarf, such as fornax or 'Segue 1', or mystery")
    parser.add_argument("--seed", type=int, default=0, help="each seed draws another galaxy (default 0)")
    parser.add_argument("--truth", action="store_true", help="add columns that say what each star really is")
    add_output(parser, "the table (default simulated.ecsv)", (".ecsv", ".csv", ".fits"), Path("simulated.ecsv"))
    galaxy = parser.add_argument_group("the galaxy and its survey")
    galaxy.add_argument("--halo", choices=("compact_core", "core", "cusp"), help="default compact_core")
    for name, (kind, about) in NUMBERS.items():
        galaxy.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="X", help=about)
    galaxy.add_argument("--proper-motions", action="store_const", const=True, help="add them, with errors like Gaia's")
    galaxy.add_argument("--perspective", action="store_const", const=True, help="add perspective rotation")

    parser = add_command(commands, "answer-key", answer_key, "the truth behind mystery galaxies, as CSV")
    parser.add_argument("seeds", type=int, nargs="+", metavar="SEED")
