"""The `dsph-explorer` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from dsph_explorer import __version__
from dsph_explorer.errors import InputError
from dsph_explorer.files import require_free, write_atomically
from dsph_explorer.progress import Progress

if TYPE_CHECKING:
    from dsph_explorer.analysis.membership.find import Membership
    from dsph_explorer.data.catalog import Catalog

Arguments = argparse.Namespace
READER_NUMBERS = (
    "distance-kpc",
    "half-light-arcmin",
    "luminosity-lsun",
    "ellipticity",
    "position-angle-deg",
    "error-floor-kms",
    "field-radius-deg",
)
READER_PAIRS = ("centre-deg", "proper-motion-masyr")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def _show_progress(progress: Progress) -> None:
    if sys.stderr.isatty():
        print(f"{progress.text}\x1b[K", end="\r", file=sys.stderr)


def _assignments(texts: Sequence[str] | None, example: str) -> dict[str, str]:
    if bad := [text for text in texts or () if "=" not in text]:
        raise InputError(f"{bad[0]!r} should look like {example}.")
    return dict(text.split("=", 1) for text in texts or ())


def _numbers(texts: Sequence[str] | None, count: int) -> dict[str, Any]:
    example, found = "radius_pc=50:200" if count == 2 else "beta=0", {}
    for name, text in _assignments(texts, example).items():
        try:
            *_, last = numbers = tuple(
                float(part) for part, _ in zip(text.split(":"), range(count), strict=True)
            )
        except ValueError:
            raise InputError(f"{name}={text} should look like {example}.") from None
        found[name] = numbers if count == 2 else last
    return found


def _stars(args: Arguments) -> "Catalog":
    import dsph_explorer as de

    kind, _, key = args.source.partition(":")
    names = [name.replace("-", "_") for name in (*READER_NUMBERS, *READER_PAIRS, "galaxy", "merge", "readme")]
    options = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    if kind in ("sim", "real") and not Path(args.source).exists():
        if unused := options.keys() - ({"galaxy"} if args.galaxy == key else set()):
            raise InputError(
                f"--{min(unused).replace('_', '-')} describes a file, and does not apply to {args.source}."
            )
        return de.simulate(key, args.seed) if kind == "sim" else de.fetch(key, on_progress=_show_progress)
    columns = {
        role: int(name) if name.isdigit() else name or None
        for role, name in _assignments(args.column, "v=Vhel").items()
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the notes below say the same
        stars = de.read_catalog(
            args.source, columns=columns, units=_assignments(args.unit, "v=m/s"), **options
        )
    for note in stars.notes:
        _tell(f"Note: {note}")
    return stars


def _membership(args: Arguments, stars: "Catalog") -> "Membership":
    import dsph_explorer as de

    options = {
        "plateau_rule": args.plateau_rule,
        "exclude": args.exclude or (),
        "v_guess_kms": args.v_guess_kms,
    }
    return de.find_members(
        stars, args.method or "caustic", args.star_mass, window_kms=args.window_kms, **options
    )


def _report(args: Arguments, results: Sequence[Any], numbers: dict[str, Any], table: Any) -> None:
    """`table` is called only if a table is to be written."""
    from dsph_explorer.storage import to_json

    if args.output and args.output.suffix == ".json":
        write_atomically(args.output, to_json(numbers).encode(), args.overwrite)
    elif args.output:
        from dsph_explorer.export import tables

        write_atomically(args.output, tables.table_bytes(table(tables), args.output), args.overwrite)
    print(to_json(numbers) if args.json else "\n".join(map(str, results)) + "\n", end="")


def _members(args: Arguments) -> None:
    import dsph_explorer as de

    members = _membership(args, _stars(args))
    profile = de.dispersion_profile(members, args.as_published)
    _report(
        args,
        [members, profile],
        members.to_dict() | {"profile": profile.to_dict()},
        lambda tables: tables.member_table(members),
    )


def _jeans(args: Arguments) -> None:
    import dsph_explorer as de

    options = {
        name: getattr(args, name)
        for name in ("binned", "tracer", "anisotropy", "marginalise", "engine", "seed")
    }
    options |= {
        "priors": _numbers(args.prior, 2),
        "fixed": _numbers(args.fix, 1),
        "on_progress": _show_progress,
    }
    if (args.binned or args.as_published) and args.output and args.output.suffix != ".json":
        raise InputError("A binned fit has no samples to tabulate. Give --output a .json file.")
    members = _membership(args, _stars(args))
    fit = de.fit_jeans(members, args.gravity, args.as_published, **options)
    _report(args, [fit], fit.to_dict(), lambda tables: tables.sample_table(fit.posterior, members.stars))


def _detect(args: Arguments) -> None:
    import dsph_explorer as de

    stars: Any = _stars(args)
    stars, priors = (
        _membership(args, stars) if args.method or args.exclude else stars,
        _numbers(args.prior, 2),
    )
    if args.mocks and (args.shape != "top_hat" or args.perspective):
        raise InputError(
            "Mocks calibrate the top-hat search without perspective. Drop --mocks, or those options."
        )
    found = de.detect(
        stars,
        args.cut,
        args.seed,
        priors=priors,
        shape=args.shape,
        perspective=args.perspective,
        engine=args.engine,
        on_progress=_show_progress,
    )
    results, numbers = [found], found.to_dict()
    with ExitStack() as stack:
        if args.mocks:
            executor = (
                stack.enter_context(_dask_client(args.scheduler)).get_executor(pure=False)
                if args.scheduler
                else None
            )
            options = {
                "priors": priors,
                "executor": executor,
                "checkpoint": args.checkpoint,
                "on_progress": _show_progress,
            }
            results.append(de.calibrate(stars, args.cut, args.kind, args.mocks, args.seed, **options))
            numbers["calibration"] = results[-1].to_dict()
    _report(
        args, results, numbers, lambda tables: tables.sample_table(found.posterior, found.model.stars.catalog)
    )


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install this package with its "dask" extra.') from None
    return Client(address, timeout=10)


def _fetch(args: Arguments) -> None:
    import dsph_explorer as de

    failures = []
    for key in args.galaxies or de.GALAXIES:
        try:
            stars = de.fetch(key, refresh=args.refresh, timeout_s=args.timeout, on_progress=_show_progress)
            print(f"{stars.label}: {len(stars):,} stars. Please cite {stars.citation}.")
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError(" ".join(dict.fromkeys(failures)))


def _reproduce(args: Arguments) -> None:
    from dsph_explorer.export.report import write_report

    write_atomically(
        args.output, write_report(args.data, args.mocks, _show_progress).encode(), args.overwrite
    )
    print(f"Wrote {args.output}")


def _run(args: Arguments) -> None:
    from dsph_explorer.export import bundle
    from dsph_explorer.state.explorer import Explorer, read_settings
    from dsph_explorer.storage import to_json

    explorer = Explorer()
    jobs = explorer.restore(read_settings(args.settings))
    now = bundle.with_jobs_run(explorer.snapshot(), list(jobs))
    if args.output:
        content = (
            to_json(bundle.results(now)).encode() if args.output.suffix == ".json" else bundle.bundle(now)
        )
        write_atomically(args.output, content, args.overwrite)
    print(
        to_json(bundle.results(now)) if args.json else "\n".join(map(str, bundle.analyses(now)[0].values()))
    )


def _answer_key(args: Arguments) -> None:
    from dsph_explorer.data.simulation import mystery_answers

    rows = [mystery_answers(seed) for seed in args.seeds]
    print("\n".join(",".join(cells) for cells in [rows[0], *(row.values() for row in rows)]))


def _warm(args: Arguments) -> None:
    import dsph_explorer as de

    stars = de.simulate("leo_2")
    de.fit_jeans(de.find_members(stars))
    de.compare_methods(stars)
    de.detect(stars)
    de.kinematic_maps(stars)
    print("The kernels are compiled.")


def _dashboard(args: Arguments) -> None:
    from dsph_explorer.app.launch import serve

    serve(args.port, not args.no_browser, args.prefix, args.allow_origin)


def _add_output(parser: argparse.ArgumentParser, what: str, default: Path | None = None) -> None:
    parser.add_argument("--output", type=Path, metavar="PATH", default=default, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace the output file if it exists")
    if default is None:
        parser.add_argument("--json", action="store_true", help="print the numbers as JSON")


def _add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a table, sim:KEY for a simulated galaxy, or real:KEY for a published one",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the simulation and the samplers (default 0)")
    table = parser.add_argument_group("reading a table")
    table.add_argument(
        "--galaxy", metavar="KEY", help="carina, fornax, sculptor, sextans, leo_1, ursa_minor, draco or leo_2"
    )
    for name in READER_NUMBERS:
        table.add_argument(f"--{name}", type=float, metavar="X")
    for name in READER_PAIRS:
        table.add_argument(f"--{name}", type=float, nargs=2, metavar=("RA", "DEC"))
    table.add_argument(
        "--column", action="append", metavar="ROLE=NAME", help="such as v=Vhel, or ra=0 by number"
    )
    table.add_argument("--unit", action="append", metavar="ROLE=UNIT", help="such as v=m/s")
    table.add_argument("--merge", help="repeat spectra: auto, id, position or none")
    table.add_argument("--readme", metavar="PATH", help="a CDS table's ReadMe")
    who = parser.add_argument_group("membership")
    who.add_argument("--method", help="caustic, clip, jackknife, den_hartog, mixture, flag or all")
    who.add_argument(
        "--star-mass", type=float, metavar="MSUN", help="default: the middle of the plateau's range"
    )
    who.add_argument("--plateau-rule", default="tolerance", help="tolerance or paper")
    who.add_argument("--window-kms", type=float, default=100.0, metavar="X")
    who.add_argument("--v-guess-kms", type=float, metavar="X")
    who.add_argument("--exclude", action="append", metavar="ID")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="dsph-explorer",
        description="Weigh dwarf spheroidal galaxies. With no command, open the dashboard.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--port", type=int, default=5006)
    parser.add_argument("--no-browser", action="store_true")
    parser.add_argument("--prefix", default="", help="the URL path, behind a proxy")
    parser.add_argument("--allow-origin", action="append", metavar="HOST", help="the proxy's host")
    parser.set_defaults(handler=_dashboard)
    commands = parser.add_subparsers(title="commands")

    def command(name: str, handler: Any, what: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=what, description=what)
        own.set_defaults(handler=handler)
        return own

    members = command("members", _members, "find the members and their dispersion profile")
    jeans = command("jeans", _jeans, "fit a mass model")
    detect = command("detect", _detect, "search for a secondary object")
    for own, table in (
        (members, "the member table"),
        (jeans, "weighted samples"),
        (detect, "weighted samples"),
    ):
        _add_source(own)
        _add_output(own, f"{table} (.ecsv, .csv, .fits) or the numbers (.json)")
    for own in (members, jeans):
        own.add_argument("--as-published", action="store_true", help="the recipe of Serra et al.")
    for own in (jeans, detect):
        own.add_argument("--prior", action="append", metavar="NAME=LOW:HIGH")
        own.add_argument("--engine", default="auto" if own is jeans else "fast", help="fast or nautilus")
    jeans.add_argument("--gravity", default="cored", help="cored, nfw, burkert, mond, …")
    jeans.add_argument("--tracer", help="plummer, exponential, king or sersic")
    jeans.add_argument("--anisotropy", default="constant", help="constant, osipkov_merritt or general")
    jeans.add_argument("--fix", action="append", metavar="NAME=VALUE")
    jeans.add_argument("--binned", action="store_true", help="a χ² fit to the profile")
    jeans.add_argument("--marginalise", action="store_true", help="over distance, size and luminosity")
    detect.add_argument("--cut", type=int, default=2, help="1 for cold objects, 2 for velocity offsets too")
    detect.add_argument("--shape", default="top_hat", help="top_hat, king or plummer")
    detect.add_argument("--perspective", action="store_true")
    detect.add_argument("--mocks", type=int, default=0, metavar="N", help="rank the data among N mocks")
    detect.add_argument("--kind", default="null", help="of mock: null or scrambled")
    detect.add_argument(
        "--checkpoint", type=Path, metavar="PATH", help="keep finished mocks here, and resume from it"
    )
    detect.add_argument("--scheduler", metavar="ADDRESS", help="run the mocks on this Dask cluster")

    fetch = command("fetch", _fetch, "download published catalogues")
    fetch.add_argument("galaxies", nargs="*", metavar="GALAXY", help="default: all eight")
    fetch.add_argument("--refresh", action="store_true", help="download again")
    fetch.add_argument("--timeout", type=float, default=30.0, metavar="SECONDS")
    reproduce = command("reproduce", _reproduce, "recompute both papers' tables and figures")
    reproduce.add_argument("--data", type=Path, metavar="DIR", help="real catalogues, named like fornax.csv")
    reproduce.add_argument(
        "--mocks",
        type=int,
        default=0,
        metavar="N",
        help="mocks in each of the four campaigns of Table 3 (the paper: 1000)",
    )
    _add_output(reproduce, "the report (default reproduction.html)", Path("reproduction.html"))
    run = command("run", _run, "repeat a saved analysis")
    run.add_argument("settings", metavar="SETTINGS", help="settings.json, or the download that holds it")
    _add_output(run, "the whole download (.zip) or the numbers (.json)")
    command("answer-key", _answer_key, "the truth behind mystery galaxies, as CSV").add_argument(
        "seeds", type=int, nargs="+", metavar="SEED"
    )
    command("warm", _warm, "compile every kernel now, so that nobody waits later")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    # Our arrays are small, and idle BLAS threads would only spin on the cores that the workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        if output := getattr(args, "output", None):
            endings = {_run: (".zip", ".json"), _reproduce: (".html",)}.get(
                args.handler, (".ecsv", ".csv", ".fits", ".json")
            )
            if output.suffix not in endings:
                raise InputError(f"The name given to --output must end in one of: {', '.join(endings)}.")
            require_free(output, args.overwrite)
        args.handler(args)
    except (ValueError, OSError) as error:
        sys.exit(f"dsph-explorer: {error}")
    except KeyboardInterrupt:
        sys.exit("dsph-explorer: interrupted.")
