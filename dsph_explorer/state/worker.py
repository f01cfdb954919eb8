"""A process that runs long jobs, one after another. It talks only to its parent, over its standard input and output."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import Any, BinaryIO

import cloudpickle

from dsph_explorer.errors import InputError
from dsph_explorer.progress import Progress

# Each report redraws a page.
REPORT_EVERY_S = 0.4


def _serve(channel: BinaryIO) -> None:
    last_report = start_s = 0.0

    def send(kind: str, content: Any) -> None:
        channel.write(cloudpickle.dumps((kind, content, time.process_time() - start_s)))
        channel.flush()

    def report(progress: Progress) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > REPORT_EVERY_S:
            last_report = time.monotonic()
            send("progress", progress)

    while True:
        try:
            run = cloudpickle.load(sys.stdin.buffer)
            start_s = time.process_time()
            send("done", run(on_progress=report))
        except InputError as error:
            send("failed", str(error))


def main() -> None:
    """Work until the parent closes the line."""
    if hasattr(os, "nice"):
        os.nice(19)  # sliders come first
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # interrupting a notebook's cell is not meant for its jobs
    # Whatever prints, in Python or below it, must not get into the line to the parent.
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError, BrokenPipeError), channel:
        _serve(channel)


if __name__ == "__main__":
    main()
