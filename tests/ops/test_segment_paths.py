"""The compiled segment loops beside the plain NumPy path."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.runtime.kernels.math import _segments
from opwright.runtime.values.arrays import read_only

THRESHOLD = _segments.COMPILED_FROM
REDUCTIONS = ("Sum", "Prod", "Max", "Min")


def reduce(name, data, ids, count):
    op = getattr(generated, f"UnsortedSegment{name}")
    return op.create(ow.Scope(), data, ids, count).numpy()


def sample(rows, width, count=7):
    random = np.random.default_rng(0)
    data = random.uniform(0.99, 1.01, (rows, width)).astype(np.float32)
    return data, random.integers(-1, count - 1, rows, np.int32), count


def assert_paths_agree(monkeypatch, name, *inputs, rtol=0):
    got = reduce(name, *inputs)
    monkeypatch.setattr(_segments, "COMPILED_FROM", np.inf)
    np.testing.assert_allclose(got, reduce(name, *inputs), rtol=rtol, strict=True)


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("width", [1, 20])
@pytest.mark.parametrize("extra", [-1, 0, 1])
def test_around_the_threshold(monkeypatch, name, width, extra):
    data, ids, count = sample(THRESHOLD // width + extra, width)
    data[ids == 2, 0] = np.where(np.arange((ids == 2).sum()) == 5, np.nan, 1)
    assert_paths_agree(monkeypatch, name, data, ids, count)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_strided_and_read_only(monkeypatch, name):
    data, ids, count = sample(THRESHOLD, 4)
    data, ids = read_only(data)[::-2, ::2], read_only(ids)[::2]
    assert_paths_agree(monkeypatch, name, data, ids, count)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "complex64"])
def test_other_dtypes(monkeypatch, dtype):
    data, ids, count = sample(THRESHOLD, 1, count=20_000)
    data = (data * 3).astype(dtype)
    assert_paths_agree(monkeypatch, "Prod", data, ids, count, rtol=1e-6)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_no_segments(name):
    data, ids, _ = sample(THRESHOLD, 2)
    assert reduce(name, data, np.full_like(ids, -3), 0).shape == (0, 2)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_batches_give_the_same_bits_on_any_number_of_threads(monkeypatch, name):
    inputs, results = sample(300_000, 8, count=500), set()
    for threads in ("1", "2", "3"):
        monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
        results.add(reduce(name, *inputs).tobytes())
    assert len(results) == 1
    assert_paths_agree(monkeypatch, name, *inputs, rtol=1e-5)


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("place", [0, -1])
def test_an_id_past_the_end_is_refused(name, place):
    data, ids, count = sample(300_000, 4)
    ids[place] = count
    with pytest.raises(ow.InvalidArgumentError, match="below num_segments, 7, got 7"):
        reduce(name, data, ids, count)


def test_calls_from_several_threads():
    inputs = sample(300_000, 4)
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: reduce("Prod", *inputs).tobytes(), range(8)))
    assert results == {reduce("Prod", *inputs).tobytes()}
