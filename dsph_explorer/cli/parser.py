"""The arguments that the command takes."""

import argparse
from typing import NoReturn

from dsph_explorer import __version__
from dsph_explorer.cli import (
    data,
    lessons,
    mass,
    membership,
    populations,
    repeating,
    serve,
    simulate,
    substructure,
    survey,
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    """The parser of the command and all its subcommands."""
    parser = _Parser(
        prog="dsph-explorer", description="Weigh dwarf spheroidal galaxies. With no command, open the dashboard."
    )
    parser.add_argument("--version", action="version", version=__version__)
    serve.add_dashboard(parser)
    commands = parser.add_subparsers(title="commands")
    for area in (membership, mass, substructure, populations, survey, data, simulate, repeating, lessons, serve):
        area.register(commands)
    return parser
