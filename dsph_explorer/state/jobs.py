"""Long jobs, in low-priority worker processes that all explorers share. Stop ends a job's process at once.

Jobs with the same inputs share one run. Runs wait in one queue, and each knows its place there.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle

# Runs that go on side by side. Each worker holds about 200 MB.
LANES = min(os.cpu_count() or 1, 4)
# After this much processor time a run carries on beside the lanes, so that nautilus keeps nobody waiting.
LONG_RUN_S = 20.0
MOST_WORKERS = LANES + 2
# A worker is kept this long for the next job, which is spared the seconds that importing and loading kernels take.
IDLE_S = 60.0
# Each change of place redraws a page, so those far back hear of it only now and then.
PLACES_TOLD_ALWAYS, PLACES_TOLD_EVERY = 3, 5
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Task:
    """Work for a job.

    Attributes
    ----------
    label : str
    inputs : hashable
        Everything that the result depends on: ``spec.key(data)``.
    run : callable
        Takes only `on_progress`. It is pickled, and called in another process.
    """

    label: str
    inputs: Hashable
    run: Callable[..., Any]


def _import_path() -> str:
    """This process's, but with the current folder last: a user's `random.py` there must not shadow Python's."""
    here, package_root = Path.cwd(), Path(__file__).resolve().parents[2]
    folders = [Path(entry).resolve() for entry in sys.path]
    return os.pathsep.join(map(str, sorted(folders, key=lambda folder: folder == here != package_root)))


def _new_worker() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "dsph_explorer.state.worker"]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": _import_path(), "MALLOC_ARENA_MAX": "1"}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _end(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:  # leaving the block closes the pipes and reaps the process
        worker.kill()


class _Run:
    """One computation of a task, and the jobs that wait for it."""

    def __init__(self, task: Task) -> None:
        self.task, self.jobs = task, list[Job]()
        self.status, self.is_done = "", False
        self.result: Any = None
        self.worker: subprocess.Popen[bytes] | None = None
        # The processor time that it had used at its last report.
        self.used_s = 0.0

    def tell(self, status: str) -> None:
        self.status = status
        for job in tuple(self.jobs):
            job.on_change()

    def compute(self, worker: subprocess.Popen[bytes]) -> bool:
        """Gives whether the worker is fit for another task."""
        assert worker.stdin and worker.stdout
        with suppress(EOFError, OSError, UnpicklingError):  # the worker was stopped, or crashed
            self.tell("starting")
            worker.stdin.write(cloudpickle.dumps(self.task.run))
            worker.stdin.flush()
            while True:
                kind, content, self.used_s = cloudpickle.load(worker.stdout)
                if kind != "progress":
                    self.result, self.status = (content, "done") if kind == "done" else (None, content)
                    self.is_done = kind == "done"
                    return True
                self.result = content.partial
                self.tell(content.text)
        return False


class _Queue:
    """The runs of this process, and the workers that are between two."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        # A finished run stays for as long as a job holds it.
        self.runs: WeakValueDictionary[Hashable, _Run] = WeakValueDictionary()
        self.waiting: list[_Run] = []
        self.running: list[_Run] = []
        self.idle: dict[subprocess.Popen[bytes], float] = {}
        self.is_tended = False

    def join(self, job: "Job") -> _Run:
        with self.lock:
            run = self.runs.get(job.task.inputs)
            if run is None:
                run = self.runs[job.task.inputs] = _Run(job.task)
                run.status = _place_text(len(self.waiting))
                self.waiting.append(run)
            if not run.is_done:
                run.jobs.append(job)
            if not self.is_tended:
                self.is_tended = True
                threading.Thread(target=self._tend, daemon=True).start()
        return run

    def leave(self, job: "Job", run: _Run) -> None:
        with self.lock:
            if job not in run.jobs:
                return
            run.jobs.remove(job)
            if not run.jobs:
                del self.runs[run.task.inputs]
                if run in self.waiting:
                    self.waiting.remove(run)
                elif run.worker:
                    run.worker.kill()

    def advance(self) -> None:
        """Start the runs whose turn has come, and tell the others their places."""
        with self.lock:
            while self.waiting and len(self.running) < MOST_WORKERS:
                if sum(run.used_s < LONG_RUN_S for run in self.running) >= LANES:
                    break
                run = self.waiting.pop(0)
                run.status = "starting"
                self.running.append(run)
                threading.Thread(target=self._compute, args=[run], daemon=True).start()
            moved = {run: ahead for ahead, run in enumerate(self.waiting) if run.status != _place_text(ahead)}
            for run, ahead in moved.items():
                run.status = _place_text(ahead)
        for run, ahead in moved.items():
            if ahead < PLACES_TOLD_ALWAYS or (ahead + 1) % PLACES_TOLD_EVERY == 0:
                run.tell(run.status)

    def _worker(self) -> subprocess.Popen[bytes]:
        while True:
            with self.lock:
                if not self.idle:
                    break
                worker = self.idle.popitem()[0]
            if worker.poll() is None:
                return worker
            _end(worker)
        return _new_worker()

    def _compute(self, run: _Run) -> None:
        worker, is_reusable = None, False
        try:
            worker = run.worker = self._worker()
            is_reusable = not run.jobs or run.compute(worker)
        except Exception:
            logging.getLogger("dsph_explorer").exception("A job could not be run")
        with self.lock:
            jobs, run.jobs, run.worker = run.jobs, [], None
            self.running.remove(run)
            if jobs and not run.is_done:
                del self.runs[run.task.inputs]  # a failure is not kept, so the button tries again
            if worker and is_reusable and jobs:
                self.idle[worker], worker = time.monotonic(), None
        if worker:
            _end(worker)
        if not is_reusable:
            run.status = "failed; the log says why"
        self.advance()
        for job in jobs:
            job.has_ended.set()
            job.on_change()

    def _tend(self) -> None:
        """Looks after what the passing of time changes: long runs, and idle workers."""
        while self.is_tended:
            time.sleep(1)
            self.advance()
            with self.lock:
                for worker in [worker for worker, since in self.idle.items() if time.monotonic() - since > IDLE_S]:
                    del self.idle[worker]
                    _end(worker)
                if not (self.waiting or self.running or self.idle):
                    self.is_tended = False
                    return


def _place_text(ahead: int) -> str:
    return f"waiting, number {ahead + 1} in the queue"


_QUEUE = _Queue()


class Job:
    """One user's request for a task.

    Parameters
    ----------
    task : Task
    on_change : callable
        Called, on another thread, whenever there is news.

    Attributes
    ----------
    has_ended : threading.Event
        Set when it is done, has failed, or was stopped.
    """

    def __init__(self, task: Task, on_change: Callable[[], None] = lambda: None) -> None:
        self.task, self.on_change, self.has_ended = task, on_change, threading.Event()
        self._run = _Run(task)
        self._run.status = "starting"

    @classmethod
    def finished(cls, task: Task, result: object) -> "Job":
        """A job whose result was come by in another way."""
        job = cls(task)
        job._run.result, job._run.status, job._run.is_done = result, "done", True
        job.has_ended.set()
        return job

    @property
    def status(self) -> str:
        """Its place in the queue, its progress, "done", "stopped", or why it failed."""
        return self._run.status

    @property
    def result(self) -> Any:
        """The result so far, until `is_done`."""
        return self._run.result

    @property
    def is_done(self) -> bool:
        """Whether it ran to its end."""
        return self._run.is_done

    def start(self) -> "Job":
        """Join the queue, or a run with the same inputs that is under way or finished."""
        self._run = _QUEUE.join(self)
        if self.is_done:
            self.has_ended.set()
        _QUEUE.advance()
        self.on_change()
        return self

    def stop(self) -> None:
        """Keep the result so far. The run ends unless another job waits for it."""
        if self.has_ended.is_set() or self.is_done:
            return
        shared, self._run = self._run, _Run(self.task)
        self._run.result, self._run.status = shared.result, "stopped"
        _QUEUE.leave(self, shared)
        _QUEUE.advance()
        self.has_ended.set()
        self.on_change()
