"""The long jobs that a button can start, by name."""

from collections.abc import Callable
from typing import Any

from dsph_explorer.state import posterior, substructure
from dsph_explorer.state.jobs import Task
from dsph_explorer.state.snapshot import Snapshot

TASKS: dict[str, Callable[[Snapshot], Task]] = posterior.TASKS | substructure.TASKS


def finished_jobs(snapshot: Snapshot) -> dict[str, Any]:
    """The results of long jobs that ran to their end for these very settings."""
    done = {
        name: snapshot.job_result(name, TASKS[name](snapshot)) for name, job in snapshot.jobs.items() if job.is_done
    }
    return {name: result for name, result in done.items() if result is not None}
