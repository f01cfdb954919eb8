"""The process that runs one long job. It talks only to its parent, over its own standard input and output."""

import os
import sys
import time
from typing import Any

import cloudpickle

from dsph_explorer.errors import InputError
from dsph_explorer.progress import Progress

REPORT_EVERY_S = 0.4


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(19)  # sliders come first
    channel, last_report = sys.stdout.buffer, 0.0
    sys.stdout = sys.stderr

    def send(kind: str, content: Any) -> None:
        cloudpickle.dump((kind, content), channel)
        channel.flush()

    def report(progress: Progress) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > REPORT_EVERY_S:
            last_report = time.monotonic()
            send("progress", progress)

    try:
        send("done", cloudpickle.load(sys.stdin.buffer)(on_progress=report))
    except InputError as error:
        send("failed", str(error))


if __name__ == "__main__":
    main()
