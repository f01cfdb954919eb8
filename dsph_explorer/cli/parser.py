"""The arguments that the command takes."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from dsph_explorer import __version__
from dsph_explorer.cli import commands
from dsph_explorer.cli.commands import READER_NUMBERS, READER_PAIRS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _add_output(parser: argparse.ArgumentParser, what: str, default: Path | None = None) -> None:
    parser.add_argument("--output", type=Path, metavar="PATH", default=default, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace the output file if it exists")
    if default is None:
        parser.add_argument("--json", action="store_true", help="print the numbers as JSON")


def _add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a table, sim:KEY for a simulated galaxy, or real:KEY for a published one"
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
    table.add_argument("--sources", metavar="TEXT", help="where the figures that you give are from")
    table.add_argument("--column", action="append", metavar="ROLE=NAME", help="such as v=Vhel, or ra=0 by number")
    table.add_argument("--unit", action="append", metavar="ROLE=UNIT", help="such as v=m/s")
    table.add_argument("--merge", help="repeat spectra: auto, id, position or none")
    table.add_argument("--readme", metavar="PATH", help="a CDS table's ReadMe")
    who = parser.add_argument_group("membership")
    who.add_argument("--method", help="caustic, clip, jackknife, den_hartog, mixture, flag or all")
    who.add_argument("--star-mass", type=float, metavar="MSUN", help="default: the middle of the plateau's range")
    who.add_argument("--plateau-rule", default="tolerance", help="tolerance or paper")
    who.add_argument("--window-kms", type=float, default=100.0, metavar="X")
    who.add_argument("--v-guess-kms", type=float, metavar="X")
    who.add_argument("--exclude", action="append", metavar="ID")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="dsph-explorer", description="Weigh dwarf spheroidal galaxies. With no command, open the dashboard."
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--port", type=int, default=5006)
    parser.add_argument("--no-browser", action="store_true")
    parser.add_argument("--prefix", default="", help="the URL path, behind a proxy")
    parser.add_argument("--allow-origin", action="append", metavar="HOST", help="the proxy's host")
    parser.set_defaults(handler=commands.dashboard)
    subparsers = parser.add_subparsers(title="commands")

    def command(name: str, handler: Any, what: str) -> argparse.ArgumentParser:
        own = subparsers.add_parser(name, help=what, description=what)
        own.set_defaults(handler=handler)
        return own

    members = command("members", commands.members, "find the members and their dispersion profile")
    jeans = command("jeans", commands.jeans, "fit a mass model")
    detect = command("detect", commands.detect, "search for a secondary object")
    for own, table in ((members, "the member table"), (jeans, "weighted samples"), (detect, "weighted samples")):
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
    detect.add_argument("--checkpoint", type=Path, metavar="PATH", help="keep finished mocks here, and resume from it")
    detect.add_argument("--scheduler", metavar="ADDRESS", help="run the mocks on this Dask cluster")

    fetch = command("fetch", commands.fetch, "download published catalogues")
    fetch.add_argument("galaxies", nargs="*", metavar="GALAXY", help="default: all eight")
    fetch.add_argument("--refresh", action="store_true", help="download again")
    fetch.add_argument("--timeout", type=float, default=30.0, metavar="SECONDS")
    reproduce = command("reproduce", commands.reproduce, "recompute both papers' tables and figures")
    reproduce.add_argument("--data", type=Path, metavar="DIR", help="real catalogues, named like fornax.csv")
    reproduce.add_argument(
        "--mocks",
        type=int,
        default=0,
        metavar="N",
        help="mocks in each of the four campaigns of Table 3 (the paper: 1000)",
    )
    _add_output(reproduce, "the report (default reproduction.html)", Path("reproduction.html"))
    run = command("run", commands.run, "repeat a saved analysis")
    run.add_argument("settings", metavar="SETTINGS", help="settings.json, or the download that holds it")
    _add_output(run, "the whole download (.zip) or the numbers (.json)")
    command("answer-key", commands.answer_key, "the truth behind mystery galaxies, as CSV").add_argument(
        "seeds", type=int, nargs="+", metavar="SEED"
    )
    command("warm", commands.warm, "compile every kernel now, so that nobody waits later")
    return parser
