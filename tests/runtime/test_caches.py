"""The caches that share one budget of bytes."""

import gc
import pickle
import sys

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.values import caches
from opwright.runtime.values.caches import Cache, cached_bytes
from opwright.runtime.values.weak import WeakIdentityMap

MIB = 2**20


@pytest.fixture
def set_budget(monkeypatch):
    def set_budget(setting):
        monkeypatch.setenv("OPWRIGHT_CACHE_MIB", setting)
        caches.budget.cache_clear()

    yield set_budget
    caches.budget.cache_clear()


def test_the_oldest_entry_goes_first():
    cache = Cache(max_entries=2)
    for key in "abac":
        assert cache.put(key, key.upper()) == key.upper()
    assert cache == {"a": "A", "c": "C"}
    assert pickle.loads(pickle.dumps(cache)) == {}


def test_the_largest_cache_pays_for_the_budget(set_budget):
    set_budget("64")
    small, large = Cache(), Cache()
    small.put("kept", 1)
    for key in range(20):
        large.put(key, None, 10 * MIB)
        assert cached_bytes() <= 64 * MIB
    assert small and 19 in large and 0 not in large
    assert large.put("too large", 5, 65 * MIB) == 5
    assert "too large" not in large and 19 in large


def test_a_collected_cache_no_longer_counts():
    gc.collect()
    cache = Cache()
    cache.put(0, 0, MIB)
    before = cached_bytes()
    del cache
    assert cached_bytes() <= before - MIB


def test_a_bad_budget_is_refused(set_budget):
    set_budget("1 GiB")
    with pytest.raises(ow.InvalidArgumentError, match="OPWRIGHT_CACHE_MIB must be"):
        Cache().put(0, 0)


def test_collecting_a_weak_key_runs_no_python_code():
    weak, key, events = WeakIdentityMap(), np.zeros(3), []
    weak[key] = 1
    assert weak[key] == 1 and key.copy() not in weak
    sys.setprofile(lambda frame, event, _: events.append(event))
    del key
    sys.setprofile(None)
    assert not weak and "call" not in events
