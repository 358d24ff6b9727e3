"""TensorArrays, stacks and optionals."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.testing import check_gradient

F = np.float64


@pytest.fixture
def core(scope):
    return Ops(scope).core


def through_an_array(scope, x):
    ops = Ops(scope)
    array, flow = ops.tensor_array_v3(3, F, clear_after_read=False)
    flow = ops.tensor_array_scatter_v3(array, [2, 0], x * x, flow)
    flow = ops.tensor_array_write_v3(array, 1, x[0], flow)
    item = ops.tensor_array_read_v3(array, 2, flow, F)
    rows = ops.tensor_array_gather_v3(array, [2, 1, 2], flow, F) * item
    parts, flow = ops.tensor_array_v3(2, F)
    flow = ops.tensor_array_split_v3(parts, rows, np.int64([1, 2]), flow)
    return ops.tensor_array_concat_v3(parts, flow, F).value


def test_values_and_gradients_pass_through_an_array(scope):
    x = np.array([[1.0, 2.0], [3.0, 4.0]])
    found = through_an_array(scope, scope.constant(x))
    assert found.numpy().tolist() == [[1, 16], [1, 8], [1, 16]]
    check_gradient(through_an_array, x)


def test_an_array_grows_and_reads_zeros(core):
    array, flow = core.tensor_array_v3(0, F, element_shape=[2], dynamic_size=True)
    flow = core.tensor_array_write_v3(array, 2, np.ones(2), flow)
    assert int(core.tensor_array_size_v3(array, flow)) == 3
    assert core.tensor_array_read_v3(array, 0, flow, F).numpy().tolist() == [0, 0]
    many, flow = core.tensor_array_grad_with_shape(array, flow, [4], "many")
    assert core.tensor_array_read_v3(many, 2, flow, F).shape == (4, 2)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda c, a: c.tensor_array_write_v3(a, 0, 1.0, 0.0), "written already"),
        (lambda c, a: c.tensor_array_write_v3(a, 2, 1.0, 0.0), r"in \[0, 2\), got 2"),
        (
            lambda c, a: c.tensor_array_write_v3(a, 1, 1, 0.0),
            "holds float32, not int32",
        ),
        (lambda c, a: c.tensor_array_read_v3(a, 1, 0.0, np.float32), "1 is unset"),
        (
            lambda c, a: [c.tensor_array_read_v3(a, 0, 0.0, "float32") for _ in "12"],
            "cleared",
        ),
        (lambda c, a: [c.tensor_array_close_v3(a) for _ in "12"], "is closed"),
        (lambda c, a: c.stack_pop_v2(a, np.float32), "must hold a stack"),
    ],
)
def test_misuse_of_an_array(core, misuse, message):
    array, flow = core.tensor_array_v3(2, np.float32)
    core.tensor_array_write_v3(array, 0, 1.0, flow)
    with pytest.raises(ow.InvalidArgumentError, match=message):
        misuse(core, array)


def test_a_stack(core):
    stack, item = core.stack_v2(2, F), np.zeros(1)
    for value in (1, 2):
        item[:] = value
        core.stack_push_v2(stack, item)
    with pytest.raises(ow.InvalidArgumentError, match="full"):
        core.stack_push_v2(stack, item)
    assert [float(core.stack_pop_v2(stack, F)) for _ in range(2)] == [2, 1]
    with pytest.raises(ow.InvalidArgumentError, match="empty"):
        core.stack_pop_v2(stack, F)
    core.stack_close_v2(stack)
    with pytest.raises(ow.InvalidArgumentError, match="closed"):
        core.stack_push_v2(stack, item)


def test_optionals(core):
    some, none = core.optional_from_value([1.5, "a"]), core.optional_none()
    assert [bool(core.optional_has_value(x)) for x in (some, none)] == [True, False]
    found = core.optional_get_value(some, [np.float32, ow.string], [[], None])
    assert [x.numpy().item() for x in found] == [1.5, b"a"]
    for optional, message in ((none, "has no value"), (some, "other tensors")):
        with pytest.raises(ow.InvalidArgumentError, match=message):
            core.optional_get_value(optional, [np.int32], [[]])
    assert core.fake_param(np.int32, [2, None]).shape == (2, 0)
