"""Who shares memory with whom, and the compiled path of the in-place ops."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Identity, InplaceAdd, InplaceSub
from opwright.runtime.kernels.array.inplace import COMPILED_FROM


def test_eager_inputs_are_not_copied(scope):
    x = np.ones(3)
    assert np.shares_memory(Identity(scope, x).numpy(), x)


def test_inplace_writes_into_x(scope):
    x = np.zeros((4, 4))[::2, ::2]
    y = InplaceSub(scope, x, [1], [[1, 2]])
    assert x.tolist() == [[0, 0], [-1, -2]]
    assert np.shares_memory(y.numpy(), x)


def test_a_read_only_x_is_copied(scope):
    x = np.zeros(2)
    x.flags.writeable = False
    assert InplaceSub(scope, x, [1], [1]).numpy().tolist() == [0, -1]
    assert not x.any()


def test_nothing_is_written_before_an_error(scope):
    x = np.zeros(2)
    with pytest.raises(ow.InvalidArgumentError):
        InplaceSub(scope, x, [0, 2], [1, 1])
    assert not x.any()


def test_a_graph_changes_no_constant_feed_or_shared_value(graph, ops):
    fed, feed = ops.placeholder(np.float64), np.zeros(2)
    sources = [ops.constant(np.zeros(2)), fed, fed + 0.0]
    changed = [ops.array.inplace_sub(x, [0], [1]) for x in sources]
    later = [x * 1.0 for x in sources]
    session = ow.Session(graph)
    for _ in range(2):
        results = session.run([changed, later], {fed: feed})
        assert np.array(results).tolist() == [[[-1, 0]] * 3, [[0, 0]] * 3]
    assert not feed.any()


def test_no_result_aliases_a_constant_or_a_feed(graph, ops):
    array, fed = np.zeros(2), ops.placeholder(np.float64)
    constant = ops.constant(array)
    fetches = [constant, ops.array.reshape(constant, [2, 1]), -constant, fed[:]]
    array[:] = 7
    session = ow.Session(graph)
    for result in session.run(fetches, {fed: array}):
        result[:] = 9
    assert array.tolist() == [7, 7]
    assert not any(result.any() for result in session.run(fetches[:3]))


def test_a_result_does_not_keep_its_inputs_alive(scope):
    x = scope.constant(np.ones(3)) + 1.0
    value = weakref.ref(x.numpy())
    x = x + 1.0
    assert value() is None
    assert [each.shape for each in x.op().inputs] == [(3,), ()]


@pytest.mark.parametrize("count", [COMPILED_FROM // 8 - 1, COMPILED_FROM // 8])
@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("step", [1, 2])
def test_compiled_loop_equals_numpy(scope, monkeypatch, count, threads, step):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
    random = np.random.default_rng(0)
    rows = random.integers(-50, 50, count, np.int32)
    v = random.random((count, 8 * step), np.float32)[:, ::step]
    v.flags.writeable = False
    for op, ufunc in ((InplaceAdd, np.add), (InplaceSub, np.subtract)):
        x, expected = np.ones((2, 50, 8), np.float32)
        ufunc.at(expected, rows, v)
        op(scope, x, rows, v)
        assert np.array_equal(x, expected)


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("width", [1, 200])
def test_one_repeat_among_distinct_rows_accumulates(
    scope, monkeypatch, threads, repeats, width
):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
    random, count = np.random.default_rng(0), COMPILED_FROM // width
    rows = random.permutation(2 * count)[:count].astype(np.int32)
    if repeats:  # early in the second thread's share, and last in the first's
        rows[count // 3] = rows[count // 3 - 1]
    v = random.random((count, width), np.float32)
    x, expected = np.ones((2, 2 * count, width), np.float32)
    np.subtract.at(expected, rows, v)
    InplaceSub(scope, x, rows, v)
    assert np.array_equal(x, expected)


def test_v_may_be_part_of_x(scope):
    x = np.arange(COMPILED_FROM, dtype=np.float32).reshape(-1, 8)
    expected = x + x[::-1]
    InplaceAdd(scope, x, np.arange(len(x), dtype=np.int32)[::-1], x)
    assert np.array_equal(x, expected)


def test_compiled_loops_run_from_many_threads(scope):
    rows = np.zeros(COMPILED_FROM // 8, np.int32)
    v = np.ones((len(rows), 8), np.float32)

    def total(_):
        return InplaceAdd(scope, np.zeros((2, 8), np.float32), rows, v).numpy().sum()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(total, range(64))) == {v.size}
