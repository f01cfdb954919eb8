"""Many independent, seeded cases on any executor, with a checkpoint to resume from."""

import hashlib
import json
import os
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from dsph_explorer import __version__
from dsph_explorer.analysis.threads import THREADS
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.units import Array

CHECKPOINT_VERSION = 1
CASES_PER_TASK = 10
MOST_CASES = 1_000_000

# Gives the numbers of one case, from its index alone.
Case = Callable[[int], list[float]]


def _run_cases(case: Case, indices: list[int]) -> dict[int, list[float]]:
    return {index: case(index) for index in indices}


def _resume(path: Path, identity: str) -> dict[int, list[float]]:
    """A checkpoint is JSON lines: a header, then one object of finished cases a line."""
    header = {"format": "dsph_explorer checkpoint", "version": CHECKPOINT_VERSION, "identity": identity}
    if not path.exists() or path.stat().st_size == 0:
        path.write_text(json.dumps(header) + "\n")
    *lines, torn = path.read_bytes().split(b"\n")
    try:
        found, *batches = map(json.loads, lines)
        done = {int(index): list(map(float, values)) for batch in batches for index, values in batch.items()}
    except (ValueError, AttributeError, TypeError):
        raise InputError(f"{path} is not a checkpoint, or is damaged. Name another file.") from None
    if found != header:
        raise InputError(f"{path} is a checkpoint of other data, settings or package version. Name another file.")
    os.truncate(path, path.stat().st_size - len(torn))  # a line that an interruption cut short
    return done


def run_campaign(
    case: Case,
    count: int,
    identity: str,
    on_batch: Callable[[Array], None],
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
) -> Array:
    """Rows of numbers, one a case, whatever the workers. `identity` must spell out all that they depend on."""
    require_between("The number of mocks", count, 1, MOST_CASES)
    with ExitStack() as stack:
        done, log = {}, None
        if checkpoint is not None:
            done = _resume(Path(checkpoint), hashlib.sha256(f"{__version__} {identity}".encode()).hexdigest())
            log = stack.enter_context(Path(checkpoint).open("a"))
        executor = executor or stack.enter_context(ThreadPoolExecutor(THREADS))
        waiting = [index for index in range(count) if index not in done]
        starts = range(0, len(waiting), CASES_PER_TASK)
        futures = [executor.submit(_run_cases, case, waiting[start : start + CASES_PER_TASK]) for start in starts]
        stack.callback(lambda: [future.cancel() for future in futures])
        for future in as_completed(futures):
            done |= future.result()
            if log:
                print(json.dumps(future.result()), file=log, flush=True)
            on_batch(np.array([[index, *values] for index, values in done.items() if index < count]))
    return np.array([[index, *done[index]] for index in range(count)])
