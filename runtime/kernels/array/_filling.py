"""Padding and fill values, and their gradients."""

from collections.abc import Sequence

import numpy as np

from opwright import UnimplementedError
from opwright.authoring import Array, DType, Ops, Tensor
from opwright.runtime.values import dtypes


def zeros(shape: Sequence[int], dtype: DType) -> Array:
    """Zeros, False or empty strings."""
    if dtype in (dtypes.variant, dtypes.resource):
        raise UnimplementedError(f"a {dtypes.name_of(dtype)} has no zero to fill with")
    if dtype is dtypes.string:
        return np.full(shape, b"", object)
    return np.zeros(shape, dtype)


def sum_where(ops: Ops, filled: Tensor, grad: Tensor) -> Tensor:
    """The gradient of a scalar that was copied to the places where `filled` is true."""
    return sum_all(ops, ops.math.select(filled, grad, 0))


def sum_all(ops: Ops, x: Tensor) -> Tensor:
    """The sum of every element, whatever the rank."""
    return ops.math.sum(ops.array.reshape(x, [-1]), 0)


def falses_like(ops: Ops, x: Tensor) -> Tensor:
    """False in the shape of `x`. Padding it with True marks where an op pads."""
    return ops.array.fill(ops.array.shape(x), False)
