"""Gradients through ragged tensors that are packed into variants."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.testing.gradient import check_orders, gradient_function
from opwright.runtime.testing.modes import Mode, run
from opwright.runtime.values.boxed import RaggedValue
from opwright.runtime.values.literals import to_array

LEVELS = [[0, 2, 2, 3], [0, 2, 3, 5], [0, 1, 4, 4, 5, 6]]
VALUES = np.linspace(0.5, 2, 12).reshape(6, 2)


def check(function, *inputs):
    """Checks the first input's gradient, to second order, in every mode."""
    check_orders(function, list(map(to_array, inputs)), {0: "the values"}, 2, Mode)


def decoded(ops, encoded, input_ragged_rank, output_ragged_rank):
    _, values = ops.ragged.ragged_tensor_from_variant(
        encoded, input_ragged_rank, output_ragged_rank, np.float64
    )
    return values


@pytest.mark.parametrize("mode", Mode)
def test_the_gradient_of_a_nested_row_lands_on_that_row(mode):
    def doubled_row(scope, values):
        ops = Ops(scope)
        splits = [[0, 2, 3], [0, 1, 4, 6]]
        rows = ops.ragged.ragged_tensor_to_variant(splits, values, True)
        return decoded(ops, ops.array.gather(rows, 1, 0), 1, 1) * 2.0

    inputs = [to_array(np.arange(6.0)), to_array(np.ones(2))]
    (grad,) = run(gradient_function(doubled_row, 1, [0]), inputs, mode)
    assert grad.array.tolist() == [0, 0, 0, 0, 2, 2]


@pytest.mark.parametrize("ragged_rank", [1, 2, 3])
@pytest.mark.parametrize("indices", [2, [2, 0, 2], [[0, 1], [2, 0]]], ids=str)
@pytest.mark.parametrize("inferred", [False, True])
def test_gathered_rows(ragged_rank, indices, inferred):
    def squared_rows(scope, values, picks):
        ops, inner = Ops(scope), ragged_rank - 1
        rows = ops.ragged.ragged_tensor_to_variant(LEVELS[-ragged_rank:], values, True)
        picked = ops.array.gather(rows, picks, 0)
        flat = decoded(ops, picked, -1 if inferred else inner, inner + np.ndim(indices))
        return flat * flat

    check(squared_rows, VALUES, indices)


@pytest.mark.parametrize("ragged_rank", [0, 1, 3])
def test_a_whole_tensor_used_twice(ragged_rank):
    def squared(scope, values):
        ops, splits = Ops(scope), LEVELS[3 - ragged_rank :]
        whole = ops.ragged.ragged_tensor_to_variant(splits, values, False)
        once, again = (
            decoded(ops, whole, rank, ragged_rank) for rank in (ragged_rank, -1)
        )
        return once * again

    check(squared, VALUES)


@pytest.mark.parametrize("shape", [(12,), (6, 2)])
def test_rows_of_a_dense_tensor(shape):
    def squared_rows(scope, values, picks):
        ops = Ops(scope)
        rows = ops.ragged.ragged_tensor_to_variant([], values, True)
        flat = decoded(ops, ops.array.gather(rows, picks, 0), 0, 0)
        return flat * flat

    check(squared_rows, VALUES.reshape(shape), [4, 1, 4])


def test_the_gradient_op_beside_another_reader():
    def squared(scope, values):
        ops = Ops(scope)
        rows = ops.ragged.ragged_tensor_to_variant(LEVELS, values, True)
        joined = ops.ragged.ragged_tensor_to_variant_gradient(
            rows, [0, 4, 4, 6], [6, 2], np.float64
        )
        return joined * decoded(ops, rows, 2, 3)

    check(squared, VALUES)


def test_the_gradient_of_an_element_has_its_rows():
    ops = Ops(ow.Scope())
    rows = ops.constant([RaggedValue([1.0, 2.0], ([0, 0, 2],))])
    with ow.GradientTape() as tape:
        joined = ops.ragged.ragged_tensor_to_variant_gradient(
            rows, [0, 2], [2], np.float64
        )
    (grad,) = tape.gradient([joined], [rows])
    assert grad.numpy().tolist() == [RaggedValue([1.0, 1.0], ([0, 0, 2],))]


@pytest.mark.parametrize("mode", Mode)
def test_no_rows_with_narrow_splits(mode):
    def no_rows(scope, values):
        ops, splits = Ops(scope), [np.array(level, np.int32) for level in LEVELS]
        rows = ops.ragged.ragged_tensor_to_variant(splits, values, True)
        _, flat = ops.ragged.ragged_tensor_from_variant(
            ops.array.gather(rows, np.zeros(0, int), 0),
            2,
            3,
            np.float64,
            Tsplits=np.int32,
        )
        return flat

    inputs = [to_array(VALUES), to_array(np.ones(0))]
    (grad,) = run(gradient_function(no_rows, 1, [0]), inputs, mode)
    assert np.array_equal(grad.array, np.zeros_like(VALUES))
