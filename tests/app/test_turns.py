"""Who computes when."""

import threading
import time

import pytest

from dsph_explorer.app import turns
from dsph_explorer.app.turns import Turn, Urgency
from dsph_explorer.state.cache import Cache


@pytest.fixture(autouse=True)
def one_lane(monkeypatch):
    monkeypatch.setattr(turns, "LANES", 1)
    monkeypatch.setattr(turns, "_turns", set())


def start(urgency, work):
    """`work(turn)` on a thread, once it has joined the queue."""
    has_joined = threading.Event()

    def run():
        with Turn(urgency) as turn:
            has_joined.set()
            turn.wait()
            work(turn)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    assert has_joined.wait(30)
    return thread


def test_sliders_go_before_new_pages_and_those_before_refinements(monkeypatch):
    monkeypatch.setattr(turns, "UNHEEDING_AFTER_S", 60)
    order, arrivals = [], [Urgency.REFINEMENT, Urgency.NEW_PAGE, Urgency.REFINEMENT, Urgency.SLIDER, Urgency.SLIDER]
    with Turn(Urgency.SLIDER):
        threads = [start(urgency, lambda _, k=k: order.append(k)) for k, urgency in enumerate(arrivals)]
    for thread in threads:
        thread.join(30)
    assert order == [3, 4, 1, 0, 2]


def test_a_long_computation_falls_behind_those_that_came_later(monkeypatch):
    monkeypatch.setattr(turns, "FALLS_AFTER_S", (0.01, 0.02))
    monkeypatch.setattr(turns, "UNHEEDING_AFTER_S", 60)
    has_run = threading.Event()

    def endless(turn):
        while not has_run.is_set():
            turn.wait()

    start(Urgency.SLIDER, endless)
    start(Urgency.REFINEMENT, lambda _: has_run.set())
    assert has_run.wait(30)


def test_one_that_never_looks_up_holds_nobody_for_long(monkeypatch):
    monkeypatch.setattr(turns, "UNHEEDING_AFTER_S", 0.1)
    has_run = threading.Event()
    with Turn(Urgency.SLIDER):
        start(Urgency.REFINEMENT, lambda _: has_run.set())
        assert has_run.wait(30)


def test_a_slider_that_needs_a_paused_refinements_result_lends_it_the_lane(monkeypatch):
    monkeypatch.setattr(turns, "UNHEEDING_AFTER_S", 60)
    cache, has_begun, slider_waits, results = Cache(), threading.Event(), threading.Event(), []

    def compute(turn):
        has_begun.set()
        slider_waits.wait(30)
        time.sleep(0.05)
        turn.wait()
        return "shared"

    start(Urgency.REFINEMENT, lambda turn: cache.get("key", lambda: compute(turn)))
    assert has_begun.wait(30)
    slider = start(Urgency.SLIDER, lambda turn: results.append(cache.get("key", lambda: "again", turn.wait)))
    slider_waits.set()
    slider.join(30)
    assert results == ["shared"]
