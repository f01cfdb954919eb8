"""The `dsph-explorer` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from dsph_explorer.cli.parser import make_parser
from dsph_explorer.errors import InputError
from dsph_explorer.files import require_free
from dsph_explorer.summary import SPELLED


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command with these arguments, or else the process's. A failure exits with one message."""
    # Our arrays are small, and idle BLAS threads would only spin on the cores that the workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the libraries' own objects for garbage, as they load and again at exit, doubles a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors=SPELLED)
    args = make_parser().parse_args(argv)
    try:
        if output := getattr(args, "output", None):
            if output.suffix not in args.endings:
                raise InputError(f"The name given to --output must end in one of: {', '.join(args.endings)}.")
            require_free(output, args.overwrite)
        args.handler(args)
    except (ValueError, OSError) as error:
        sys.exit(f"dsph-explorer: {error}")
    except KeyboardInterrupt:
        sys.exit("dsph-explorer: interrupted.")
