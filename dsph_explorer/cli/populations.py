"""`populations`."""

from dsph_explorer.cli.common import Commands


def register(commands: Commands) -> None:
    """Add this module's subcommands."""
