"""`answer-key`."""

from typing import TYPE_CHECKING

from dsph_explorer.cli.common import Arguments, Commands, add_command

if TYPE_CHECKING:
    pass


def answer_key(args: Arguments) -> None:
    from dsph_explorer.data.simulation import mystery_answers

    rows = [mystery_answers(seed) for seed in args.seeds]
    print("\n".join(",".join(cells) for cells in [rows[0], *(row.values() for row in rows)]))


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
    add_command(commands, "answer-key", answer_key, "the truth behind mystery galaxies, as CSV").add_argument(
        "seeds", type=int, nargs="+", metavar="SEED"
    )
