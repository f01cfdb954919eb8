"""Many independent cases on any executor, with a checkpoint to resume from."""

import json
import os
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from dsph_explorer.analysis.threads import THREADS
from dsph_explorer.errors import InputError

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")
# The numbers of each finished case, by its index.
Finished = dict[int, list[float]]

# Version 1, of release 0.1.0, differs only in how its identity was made.
CHECKPOINT_FORMAT, CHECKPOINT_VERSION = "dsph_explorer checkpoint", 2
# Enough work to hide the cost of sending a task, and little enough that progress is smooth.
CASES_PER_TASK = 10
CONNECT_TIMEOUT_S = 5


@contextmanager
def open_executor(scheduler: str | None) -> Iterator[Executor | None]:
    """Connect to a Dask scheduler at once, so that a wrong address is found before any work is done.

    Parameters
    ----------
    scheduler : str or None
        An address such as ``tcp://127.0.0.1:8786``.

    Yields
    ------
    Executor or None
        The cluster's executor. Without a scheduler it is None, which means local threads.
    """
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. Install this package with its "dask" extra.') from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start it, or check the address."
        ) from None
    with client:
        yield client.get_executor(pure=False)


def _run_task(case: Callable[[Item], Result], items: Sequence[Item]) -> dict[Item, Result]:
    return {item: case(item) for item in items}


def run_cases(
    case: Callable[[Item], Result], items: Sequence[Item], executor: Executor | None = None, cases_per_task: int = 1
) -> Generator[dict[Item, Result], None, None]:
    """Run independent cases, and give their results as they finish. Closing the generator cancels the rest.

    Parameters
    ----------
    case : callable
        Gives one result from its item alone. For other processes it must be picklable.
    items : sequence
        One hashable value a case, such as its number.
    executor : concurrent.futures.Executor, optional
        Threads by default.
    cases_per_task : int
        How many cases travel to a worker together.

    Yields
    ------
    dict
        One task's results, by item.
    """
    with ExitStack() as stack:
        executor = executor or stack.enter_context(ThreadPoolExecutor(THREADS))
        starts = range(0, len(items), cases_per_task)
        futures = [executor.submit(_run_task, case, items[start : start + cases_per_task]) for start in starts]
        stack.callback(lambda: [future.cancel() for future in futures])
        for future in as_completed(futures):
            yield future.result()


def _resume(path: Path, identities: Mapping[int, str]) -> Finished:
    """A checkpoint is JSON lines: a header, then one object of finished cases a line."""
    headers = {
        version: {"format": CHECKPOINT_FORMAT, "version": version, "identity": identity}
        for version, identity in identities.items()
    }
    if not path.exists() or path.stat().st_size == 0:
        path.write_text(json.dumps(headers[CHECKPOINT_VERSION]) + "\n")
    *lines, torn = path.read_bytes().split(b"\n")
    try:
        header, *batches = map(json.loads, lines)
        done = {int(index): list(map(float, values)) for batch in batches for index, values in batch.items()}
        is_old = header["version"] == 1
    except (ValueError, AttributeError, TypeError, KeyError):
        raise InputError(f"{path} is not a checkpoint, or is damaged. Name another file.") from None
    if is_old and 1 not in headers:
        raise InputError(
            f"{path} was written by release 0.1.0, whose mocks have the paper's null and a top-hat object. "
            "Resume it with as_published=True (--as-published), or name another file."
        )
    if header not in headers.values():
        raise InputError(f"{path} is a checkpoint of other data or settings. Name another file.")
    os.truncate(path, path.stat().st_size - len(torn))  # a line that an interruption cut short
    return done


def run_campaign(
    case: Callable[[int], list[float]],
    count: int,
    on_batch: Callable[[Finished], None],
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
    identities: Callable[[], Mapping[int, str]] = dict,
) -> Finished:
    """Run cases 0 to ``count - 1``, but for those that a checkpoint already holds.

    Parameters
    ----------
    case, executor
        As for `run_cases`.
    count : int
        How many cases there are.
    on_batch : callable
        Given all that has finished, after each task.
    checkpoint : path, optional
        A file to which finished cases are added.
    identities : callable
        Gives the key of the cases under each version of the checkpoint format that can hold them.

    Returns
    -------
    dict
        The numbers of every case, in order of index.
    """
    with ExitStack() as stack:
        done, log = Finished(), None
        if checkpoint is not None:
            done = {index: row for index, row in _resume(Path(checkpoint), identities()).items() if index < count}
            log = stack.enter_context(Path(checkpoint).open("a"))
        waiting = [index for index in range(count) if index not in done]
        for batch in stack.enter_context(closing(run_cases(case, waiting, executor, CASES_PER_TASK))):
            done |= batch
            if log:
                print(json.dumps(batch), file=log, flush=True)
            on_batch(done)
    return {index: done[index] for index in range(count)}
