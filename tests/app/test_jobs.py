"""Long jobs: their queue, their workers, and what they share."""

import os
import sys
import time
from functools import partial

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.errors import InputError
from dsph_explorer.progress import Progress
from dsph_explorer.state import jobs
from dsph_explorer.state.jobs import Job, Task


@pytest.fixture(autouse=True)
def queue(monkeypatch):
    """A queue of one lane, whose workers end with the test."""
    monkeypatch.setattr(jobs, "_QUEUE", fresh := jobs._Queue())
    monkeypatch.setattr(jobs, "LANES", 1)
    yield
    for job in [job for run in fresh.waiting + fresh.running for job in run.jobs]:
        job.stop()
    while fresh.idle:
        jobs._end(fresh.idle.popitem()[0])


def wait_until(is_met):
    deadline = time.monotonic() + 120
    while not is_met():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def held(name, release):
    """A job that reports its process until the file `release` exists, and then gives that."""

    def run(on_progress):
        while not release.exists():
            on_progress(Progress("held", partial=os.getpid()))
            time.sleep(0.02)
        return os.getpid()

    return Job(Task(name, name, run)).start()


def test_jobs_know_their_place_and_reuse_a_worker(tmp_path):
    first, second, third = (held(name, tmp_path / "go") for name in "abc")
    wait_until(lambda: first.result)
    assert [job.status for job in (first, second, third)] == [
        "held",
        "waiting, number 1 in the queue",
        "waiting, number 2 in the queue",
    ]
    second.stop()
    assert (second.status, third.status) == ("stopped", "waiting, number 1 in the queue")
    (tmp_path / "go").touch()
    assert third.has_ended.wait(120)
    assert first.is_done and third.result == first.result != os.getpid()


def test_identical_jobs_share_a_run_that_ends_with_the_last_of_them(tmp_path):
    psutil = pytest.importorskip("psutil")
    mine, yours = held("a", tmp_path / "go"), held("a", tmp_path / "go")
    wait_until(lambda: mine.result)
    mine.stop()
    assert (mine.status, yours.status, yours.result) == ("stopped", "held", mine.result)
    assert psutil.pid_exists(yours.result)
    yours.stop()
    wait_until(lambda: not psutil.pid_exists(yours.result))
    (tmp_path / "go").touch()
    again = held("a", tmp_path / "go")
    assert again.has_ended.wait(120) and again.is_done
    assert held("a", tmp_path / "never").is_done


def test_a_long_run_does_not_hold_the_queue(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "LONG_RUN_S", 0.001)
    endless, short = held("a", tmp_path / "never"), held("b", tmp_path)
    assert short.has_ended.wait(120) and short.is_done and not endless.has_ended.is_set()


def test_a_refusal_a_crash_and_a_task_that_cannot_be_sent_all_end_with_a_reason():
    def refuse(on_progress):
        print("noise on the standard output")
        raise InputError("Too few stars.")

    runs = (refuse, lambda on_progress: os._exit(1), partial(print, (k for k in ())), lambda on_progress: 7)
    started = [Job(Task("job", index, run)).start() for index, run in enumerate(runs)]
    assert all(job.has_ended.wait(120) for job in started)
    assert [job.status.partition(";")[0] for job in started] == ["Too few stars.", "failed", "failed", "done"]


def test_a_users_files_are_found_but_shadow_nothing(tmp_path, monkeypatch):
    (tmp_path / "random.py").write_text("raise SystemExit('the wrong random')")
    (tmp_path / "my_model.py").write_text("SLOPE = 3")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    job = Job(Task("job", "job", lambda on_progress: (__import__("random").random(), __import__("my_model").SLOPE)))
    assert job.start().has_ended.wait(120) and job.result[1] == 3


def test_an_explorers_job_gives_the_librarys_numbers():
    explorer = de.Explorer("leo_2", n_mocks=10)
    job = explorer.start("null")
    assert job.has_ended.wait(240) and job.status == "done"
    assert np.array_equal(job.result.ln_bayes, de.calibrate(explorer.stars, n_mocks=10).ln_bayes)
