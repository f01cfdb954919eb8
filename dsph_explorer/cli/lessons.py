"""`lessons`: copies the notebooks out of the installed package."""

from pathlib import Path

from dsph_explorer.cli.common import Arguments, Commands, add_command
from dsph_explorer.errors import InputError
from dsph_explorer.files import write_atomically

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the notebooks inside the package. A checkout has them beside it.
FOLDER = PACKAGE / "lessons" if (PACKAGE / "lessons").is_dir() else PACKAGE.parent / "notebooks"


def lessons(args: Arguments) -> None:
    """Copy each lesson that the folder lacks. One that is there may hold a student's work."""
    folder = args.folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the lessons.")
    folder.mkdir(parents=True, exist_ok=True)
    for lesson in sorted(FOLDER.glob("*.ipynb"), key=lambda path: int(path.name.partition("_")[0])):
        copy = folder / lesson.name
        if copy.exists() or copy.is_symlink():
            print(f"Kept  {copy}, which was there already")
        else:
            print(f"Wrote {write_atomically(copy, lesson.read_bytes())}")
    print(f'Open them with: jupyter lab "{folder}"')


def register(commands: Commands) -> None:
    """Add this module's subcommand."""
    parser = add_command(commands, "lessons", lessons, "copy the lessons' notebooks into a folder, replacing no file")
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it does not exist")
