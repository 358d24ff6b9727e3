"""Composites that fill a shape with one value."""

import numpy as np

from opwright import composite
from opwright.authoring import DType, Ops, Tensor
from opwright.runtime.values import dtypes


@composite("Zeros")
def _zeros(ops: Ops, dims: Tensor, *, dtype: DType) -> Tensor:
    zero = np.array(b"" if dtype is dtypes.string else 0, dtype)
    return ops.array.fill(dims, ops.withName("Zero").constant(zero))


@composite("Ones")
def _ones(ops: Ops, dims: Tensor, *, dtype: DType) -> Tensor:
    return ops.array.fill(dims, ops.withName("One").constant(np.array(1, dtype)))
