"""Tensors made of one or two values."""

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import (
    Array,
    DType,
    Gradients,
    Ops,
    Shape,
    Tensor,
    no_gradient,
    stops_gradient,
)
from opwright.runtime.authoring.symbolic import reshape_like
from opwright.runtime.compute.copying import copy_into
from opwright.runtime.jit.tensors import number
from opwright.runtime.kernels.array._filling import sum_all, sum_where, zeros
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import object_array

shape_rule("ZerosLike", "OnesLike")(shapes.unchanged)
kernel("OnesLike")(lambda x: np.ones(x.shape, x.dtype))
stops_gradient("ZerosLike", "OnesLike")
lowering("ZerosLike", threshold=ONLY_FUSED)(lambda x: number(0).broadcast(x.shape))
lowering("OnesLike", threshold=ONLY_FUSED)(lambda x: number(1).broadcast(x.shape))


@kernel("ZerosLike")
def _zeros_like(x: Array, *, T: DType) -> Array:
    if T is dtypes.variant:
        return object_array((item.zeros_like() for item in x.flat), x.shape)
    return zeros(x.shape, T)


@shape_rule("Fill")
def _fill_shape(dims: Spec, value: Spec) -> Shape:
    if not shapes.compatible(value.shape, (1,)):
        value.with_rank(0)
    return dims.as_shape()


@kernel("Fill")
def _fill(dims: Array, value: Array) -> Array:
    return copy_into(
        np.empty(dims.reshape(-1).tolist(), value.dtype), value.reshape(())
    )


lowering("Fill", threshold=ONLY_FUSED)(
    lambda dims, value: value.reshape(()).broadcast(tuple(dims.reshape(-1).tolist()))
)


@register_gradient("Fill")
def _fill_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return None, reshape_like(ops, sum_all(ops, grad), op.inputs[1])


@shape_rule("OneHot")
def _one_hot_shape(
    indices: Spec, depth: Spec, on_value: Spec, off_value: Spec, *, axis: int
) -> Shape:
    on_value.with_rank(0)
    off_value.with_rank(0)
    size, dims = depth.as_size(), indices.dims
    if not -1 <= axis <= len(dims):
        indices.refuse(f"have room for axis {axis}, which must be from -1 to its rank")
    place = axis % (len(dims) + 1)
    return *dims[:place], size, *dims[place:]


@kernel("OneHot")
def _one_hot(
    indices: Array, depth: Array, on_value: Array, off_value: Array, *, axis: int
) -> Array:
    place, size = axis % (indices.ndim + 1), int(depth)
    before, after = indices.shape[:place], indices.shape[place:]
    output = copy_into(np.empty((*before, size, *after), off_value.dtype), off_value)
    if output.size:
        table = indices.reshape(int(np.prod(before)), -1)
        rows, columns = np.nonzero((table >= 0) & (table < size))
        cube = output.reshape(len(table), size, -1)
        cube[rows, table[rows, columns], columns] = on_value
    return output


@register_gradient("OneHot")
def _one_hot_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    indices, depth = op.inputs[:2]
    is_on = ops.array.one_hot(indices, depth, True, False, axis=op.attrs["axis"])
    return (
        None,
        None,
        lambda: sum_where(ops, is_on, grad),
        lambda: sum_where(ops, ~is_on, grad),
    )


@shape_rule("Empty")
def _empty_shape(shape: Spec) -> Shape:
    shape.with_rank(1)
    return shape.as_shape()


@kernel("Empty")
def _empty(shape: Array, *, dtype: DType) -> Array:
    return zeros(shape.tolist(), dtype)


no_gradient("Empty")
