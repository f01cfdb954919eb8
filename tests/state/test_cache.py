import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.state.cache import UNSETTLED, Cache


def blocked(has_started, may_end, ending):
    def compute():
        has_started.set()
        assert may_end.wait(60)
        return ending()

    return compute


def test_a_slow_result_blocks_no_other_and_is_computed_once():
    cache, has_started, may_end, calls = Cache(), threading.Event(), threading.Event(), []
    cache.get("quick", lambda: 1)
    slow = blocked(has_started, may_end, lambda: calls.append(1) or "slow")
    with ThreadPoolExecutor(5) as pool:
        readers = [pool.submit(cache.get, "slow", slow) for _ in range(5)]
        assert has_started.wait(60)
        assert (cache.get("quick", lambda: 2), cache.get("new", lambda: 3)) == (1, 3)
        may_end.set()
    assert ([reader.result() for reader in readers], calls) == (["slow"] * 5, [1])


def test_a_waiter_takes_over_abandoned_work():
    cache, has_started, is_waiting = Cache(), threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(cache.get, "key", blocked(has_started, is_waiting, lambda: 1 / 0))
        assert has_started.wait(60)
        assert cache.get("key", lambda: "second", check_current=is_waiting.set) == "second"
    assert isinstance(first.exception(), ZeroDivisionError)


def test_a_refusal_is_kept():
    def refuse():
        raise de.InputError("too few")

    cache = Cache()
    for compute in (refuse, lambda: "never called"):
        with pytest.raises(de.InputError, match="too few"):
            cache.get("key", compute)


def test_what_was_used_longest_ago_goes_when_memory_is_short():
    cache = Cache(budget_bytes=10**7)
    for key in range(100):
        cache.get(key, lambda: {"values": np.zeros(125_000)})
        cache.get(0, lambda: None)
    assert [key for key in range(100) if key in cache] == [0, *range(92 - UNSETTLED, 100)]
