"""Long jobs: one at a time for the whole server, each in its own low-priority process, which Stop ends at once."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from pickle import UnpicklingError
from typing import Any

import cloudpickle

_TURN = threading.Lock()
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Task:
    """`inputs` says what the result is for; `run` takes only `on_progress`."""

    label: str
    inputs: Hashable
    run: Callable[..., Any]


@dataclass(eq=False)
class Job:
    task: Task
    on_change: Callable[[], None] = lambda: None
    status: str = "waiting its turn"
    # The result so far, until `is_done`.
    result: Any = None
    is_done: bool = False
    has_ended: threading.Event = field(default_factory=threading.Event)
    _is_stopped: bool = False
    _process: subprocess.Popen[bytes] | None = None

    def start(self) -> "Job":
        threading.Thread(target=self._wait_and_run, daemon=True).start()
        return self

    def stop(self) -> None:
        if not self.has_ended.is_set():
            self._is_stopped = True
            if self._process:
                self._process.kill()

    def _wait_and_run(self) -> None:
        try:
            while not self._is_stopped:
                if _TURN.acquire(timeout=0.1):
                    try:
                        self._run()
                    finally:
                        _TURN.release()
                    break
        finally:
            self.status = "stopped" if self._is_stopped and not self.is_done else self.status
            self.has_ended.set()
            self.on_change()

    def _run(self) -> None:
        self.status = "starting"
        self.on_change()
        command = [sys.executable, "-m", "dsph_explorer.state.worker"]
        environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with (
            suppress(EOFError, BrokenPipeError, UnpicklingError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process,
        ):
            self._process = process
            assert process.stdin and process.stdout
            cloudpickle.dump(self.task.run, process.stdin)
            process.stdin.close()
            while not self._is_stopped:
                kind, content = cloudpickle.load(process.stdout)
                if kind != "progress":
                    self.is_done = kind == "done"
                    self.result, self.status = (content, "done") if self.is_done else (None, content)
                    return
                self.result, self.status = content.partial, content.text
                self.on_change()
            process.kill()
        self.status = "failed; the server's log says why"
