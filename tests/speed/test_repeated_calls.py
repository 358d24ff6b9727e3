"""A repeated eager call skips its checks only where they would pass again."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops


@pytest.fixture
def ops(scope):
    return Ops(scope)


def test_a_changed_axis_is_checked_anew(ops):
    x, axis = np.ones((2, 3)), np.array(0, np.int32)
    for value, wanted in (0, [2, 2, 2]), (1, [3, 3]), (0, [2, 2, 2]):
        axis[...] = value
        assert ops.math.sum(x, axis).numpy().tolist() == wanted
    axis[...] = 2
    for _ in range(2):
        with pytest.raises(ow.InvalidArgumentError, match="got 2"):
            ops.math.sum(x, axis)


def test_a_fed_axis_is_checked_anew(graph):
    ops = Ops(ow.Scope(graph))
    axis = ops.array.placeholder(np.int32)
    y, session = ops.math.sum(np.ones((2, 3)), axis), ow.Session(graph)
    assert session.run(y, {axis: 1}).tolist() == [3, 3]
    with pytest.raises(ow.InvalidArgumentError, match="got 2"):
        session.run(y, {axis: 2})


def test_literals_that_python_calls_equal_stay_apart(ops):
    for _ in range(2):
        results = [ops.array.identity(x).numpy() for x in (0, 0.0, -0.0, False, [0])]
        assert [f"{x.dtype} {x}" for x in results] == [
            "int32 0",
            "float32 0.0",
            "float32 -0.0",
            "bool False",
            "int32 [0]",
        ]


def test_a_literal_follows_the_other_inputs_dtype(ops):
    for dtype in np.int8, np.float64, np.int8:
        assert ops.math.add(np.ones(2, dtype), 2).dtype is dtype
    with pytest.raises(ow.InvalidArgumentError, match="cannot hold"):
        ops.math.add(np.ones(2, np.int8), 200)


def test_writing_to_a_result_does_not_change_the_next(ops):
    for _ in range(3):
        result = ops.array.identity([1, 2])
        assert result.numpy().tolist() == [1, 2]
        assert result.op().inputs[0].shape == (2,)
        result.numpy()[:] = 0
