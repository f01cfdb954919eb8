"""What each subcommand does. Each imports what it needs, so that `--help` is instant."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsph_explorer.errors import InputError
from dsph_explorer.files import write_atomically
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
            numbers = tuple(map(float, text.split(":")))
        except ValueError:
            numbers = ()
        if len(numbers) != count:
            raise InputError(f"{name}={text} should look like {example}.")
        found[name] = numbers if count == 2 else numbers[0]
    return found


def _stars(args: Arguments) -> "Catalog":
    import dsph_explorer as de

    kind, _, key = args.source.partition(":")
    names = [
        name.replace("-", "_") for name in (*READER_NUMBERS, *READER_PAIRS, "galaxy", "sources", "merge", "readme")
    ]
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
        stars = de.read_catalog(args.source, columns=columns, units=_assignments(args.unit, "v=m/s"), **options)
    for note in stars.notes:
        print(f"Note: {note}", file=sys.stderr)
    return stars


def _membership(args: Arguments, stars: "Catalog") -> "Membership":
    import dsph_explorer as de

    options = {"plateau_rule": args.plateau_rule, "exclude": args.exclude or (), "v_guess_kms": args.v_guess_kms}
    return de.find_members(stars, args.method or "caustic", args.star_mass, window_kms=args.window_kms, **options)


def _report(args: Arguments, results: Sequence[Any], numbers: dict[str, Any], table: Any) -> None:
    """`table` is called only if a table is to be written."""
    from dsph_explorer.storage import to_json

    if args.output and args.output.suffix == ".json":
        write_atomically(args.output, to_json(numbers).encode(), args.overwrite)
    elif args.output:
        from dsph_explorer.export import tables

        write_atomically(args.output, tables.table_bytes(table(tables), args.output), args.overwrite)
    print(to_json(numbers) if args.json else "\n".join(map(str, results)) + "\n", end="")


def members(args: Arguments) -> None:
    import dsph_explorer as de

    members = _membership(args, _stars(args))
    profile = de.dispersion_profile(members, args.as_published)
    _report(
        args,
        [members, profile],
        members.to_dict() | {"profile": profile.to_dict()},
        lambda tables: tables.member_table(members),
    )


def jeans(args: Arguments) -> None:
    import dsph_explorer as de

    options = {
        name: getattr(args, name) for name in ("binned", "tracer", "anisotropy", "marginalise", "engine", "seed")
    }
    options |= {"priors": _numbers(args.prior, 2), "fixed": _numbers(args.fix, 1), "on_progress": _show_progress}
    if (args.binned or args.as_published) and args.output and args.output.suffix != ".json":
        raise InputError("A binned fit has no samples to tabulate. Give --output a .json file.")
    members = _membership(args, _stars(args))
    fit = de.fit_jeans(members, args.gravity, args.as_published, **options)
    _report(args, [fit], fit.to_dict(), lambda tables: tables.sample_table(fit.posterior, members.stars))


def detect(args: Arguments) -> None:
    import dsph_explorer as de

    if not args.mocks and (args.checkpoint or args.scheduler):
        raise InputError("--checkpoint and --scheduler are for mocks. Add --mocks N.")
    stars: Any = _stars(args)
    stars, priors = (_membership(args, stars) if args.method or args.exclude else stars, _numbers(args.prior, 2))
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
        on_progress=_show_progress,
    )
    results, numbers = [found], found.to_dict()
    with ExitStack() as stack:
        if args.mocks:
            executor = (
                stack.enter_context(_dask_client(args.scheduler)).get_executor(pure=False) if args.scheduler else None
            )
            options = {
                "priors": priors,
                "executor": executor,
                "checkpoint": args.checkpoint,
                "on_progress": _show_progress,
            }
            results.append(de.calibrate(stars, args.cut, args.kind, args.mocks, args.seed, **options))
            numbers["calibration"] = results[-1].to_dict()
    _report(args, results, numbers, lambda tables: tables.sample_table(found.posterior, found.model.stars.catalog))


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install this package with its "dask" extra.') from None
    return Client(address, timeout=10)


def fetch(args: Arguments) -> None:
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


def reproduce(args: Arguments) -> None:
    from dsph_explorer.export.report import write_report

    write_atomically(args.output, write_report(args.data, args.mocks, _show_progress).encode(), args.overwrite)
    print(f"Wrote {args.output}")


def run(args: Arguments) -> None:
    from dsph_explorer.export import bundle
    from dsph_explorer.state.explorer import Explorer, read_settings
    from dsph_explorer.storage import to_json

    explorer = Explorer()
    jobs = explorer.restore(read_settings(args.settings))
    now = bundle.with_jobs_run(explorer.snapshot(), list(jobs))
    if args.output:
        content = to_json(bundle.results(now)).encode() if args.output.suffix == ".json" else bundle.bundle(now)
        write_atomically(args.output, content, args.overwrite)
    print(to_json(bundle.results(now)) if args.json else "\n".join(map(str, bundle.analyses(now)[0].values())))


def answer_key(args: Arguments) -> None:
    from dsph_explorer.data.simulation import mystery_answers

    rows = [mystery_answers(seed) for seed in args.seeds]
    print("\n".join(",".join(cells) for cells in [rows[0], *(row.values() for row in rows)]))


def warm(args: Arguments) -> None:
    import dsph_explorer as de

    stars = de.simulate("leo_2")
    de.fit_jeans(de.find_members(stars))
    de.compare_methods(stars)
    de.detect(stars)
    de.kinematic_maps(stars)
    print("The kernels are compiled.")


def dashboard(args: Arguments) -> None:
    from dsph_explorer.app.launch import serve

    serve(args.port, not args.no_browser, args.prefix, args.allow_origin)
