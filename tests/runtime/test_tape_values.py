"""No later change to an array that a caller holds reaches a tape."""

from itertools import repeat

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops

# Each is given the caller's buffer once, and says how to reach it in every round.
ROUTES = {
    "array": lambda ops, buffer: lambda: buffer,
    "view": lambda ops, buffer: lambda: buffer[::-1][::-1],
    "list": lambda ops, buffer: lambda: [buffer[0, ...], buffer[1, ...]],
    "read-only": lambda ops, buffer: lambda: np.broadcast_to(buffer, [2]),
    "constant": lambda ops, buffer: repeat(ops.constant(buffer)).__next__,
    "identity": lambda ops, buffer: lambda: ops.array.identity(buffer),
    "reshaped": lambda ops, buffer: lambda: ops.constant(buffer).reshape(-1),
    "list input": lambda ops, buffer: lambda: ops.math.add_n([buffer]),
    "variable": lambda ops, buffer: lambda: ops.variable(buffer),
    "called": lambda ops, buffer: lambda: ops.core.partitioned_call(
        [buffer], [np.float32], lambda x: x
    )[0],
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_buffer_that_is_filled_again(route, scope):
    ops, buffer = Ops(scope), np.zeros(2, np.float32)
    w, loss, read = ops.constant([1.0, 1.0]), 0.0, route(ops, buffer)
    with ow.GradientTape() as outer, ow.GradientTape() as inner:
        for row in ([1, 2], [10, 20]):
            buffer[:] = row
            loss += ops.math.sum(w * read(), 0)
    buffer[:] = 0
    for tape in (inner, outer):
        assert tape.gradient(loss, w).numpy().tolist() == [11, 22]


def test_indices_that_change(scope):
    w, indices = scope.constant([1.0, 1.0]), np.int32([0])
    with ow.GradientTape() as tape:
        y = w[indices]
    indices[:] = 1
    assert tape.gradient(y, w).numpy().tolist() == [1, 0]


@pytest.mark.parametrize("size", [1, 2000])
def test_a_change_of_sign_alone(size, scope):
    w, buffer, ys = scope.constant(1.0), np.zeros(size, np.float32), []
    with ow.GradientTape() as tape:
        for zero in (0.0, -0.0):
            buffer[...] = zero
            ys.append(Ops(scope).math.sum(w / buffer, 0))
    assert [float(y) for y in ys] == [np.inf, -np.inf]
    assert [float(tape.gradient(y, w)) for y in ys] == [np.inf, -np.inf]


@pytest.mark.parametrize("array_of", [lambda y: y.numpy(), np.asarray, np.from_dlpack])
def test_a_write_into_a_source_or_a_result(array_of, scope):
    x = scope.constant(np.float32([0, 0]))
    with ow.GradientTape() as tape:
        y = Ops(scope).math.exp(x)
        z = y * x
    for each in (x, y, z):
        array_of(each)[:] = 5
    assert tape.gradient(z, x).numpy().tolist() == [1, 1]


def test_a_write_into_a_gradient(scope):
    x, weight = scope.constant([2.0]), np.float32([1])
    with ow.GradientTape() as tape:
        y = Ops(scope).math.exp(x - 2.0)
    tape.gradient(y, x, [weight]).numpy()[:] = 5
    assert tape.gradient(y, x).numpy().tolist() == [1]


def test_a_variable_that_is_assigned_later(scope):
    ops = Ops(scope)
    v = ops.variable([3.0])
    with ow.GradientTape() as tape:
        y = v * v
    ops.core.assign_add_variable_op(v, [10.0])
    assert tape.gradient(y, v).numpy().tolist() == [6]


def test_a_tensor_attr_that_changes(scope):
    w, buffer = scope.constant([1.0]), np.float32([2])
    with ow.GradientTape() as tape:
        y = w * ow.generated.Const(scope, buffer, np.float32)
    buffer[:] = 0
    assert tape.gradient(y, w).numpy().tolist() == [2]
