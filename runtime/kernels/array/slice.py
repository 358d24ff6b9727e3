"""Taking a box or a strided grid out of a tensor, and putting one back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import (
    Array,
    DType,
    Gradients,
    Ops,
    Shape,
    Tensor,
    unbroadcast,
)
from opwright.runtime.authoring.symbolic import cast_to, shape_of
from opwright.runtime.compute.copying import copied
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.kernels.array._filling import zeros
from opwright.runtime.kernels.array._strides import (
    check_update,
    equal_vectors,
    lowered_slice,
    sliced_dims,
    strided_view,
)
from opwright.runtime.kernels.array._values import known_integers
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.ops.registry import value_rule
from opwright.runtime.values import dtypes
from opwright.runtime.values.shapes import Dim


@shape_rule("Slice")
def _slice_shape(input: Spec, begin: Spec, size: Spec) -> Shape:
    rank = None if input.shape is None else input.rank
    starts, lengths = equal_vectors(begin, size, length=rank)
    dims = input.with_rank(len(starts))
    return tuple(map(_box_side, range(len(dims)), dims, starts, lengths))


def _box_side(axis: int, whole: Dim, start: Dim, length: Dim) -> Dim:
    end = (start or 0) + max(length or 0, 0)
    if (start or 0) < 0 or (length or 0) < -1 or (whole is not None and end > whole):
        raise InvalidArgumentError(
            f"begin and size must stay within axis {axis}, of size {whole}; "
            f"got begin {start} and size {length}"
        )
    if length != -1:
        return length
    return None if whole is None or start is None else whole - start


@kernel("Slice")
def _slice(input: Array, begin: Array, size: Array) -> Array:
    sides = zip(begin.tolist(), size.tolist(), strict=True)
    box: list[Any] = [slice(at, None if n == -1 else at + n) for at, n in sides]
    return copied(input[(*box, ...)])


@lowering("Slice", threshold=ONLY_FUSED)
def _lowered_box(input: Lazy, begin: Array, size: Array) -> Lazy:
    for axis, (at, n) in enumerate(zip(begin.tolist(), size.tolist(), strict=True)):
        input = input.sliced(axis, at, input.shape[axis] - at if n == -1 else n)
    return input


@value_rule("Slice")
def _slice_value(input: Spec, begin: Spec, size: Spec) -> Array:
    return _slice(known_integers(input), begin.constant, size.constant)


@register_gradient("Slice")
def _slice_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, begin, _ = op.inputs
    end = begin + shape_of(ops, grad, begin.dtype)
    return _embedded(ops, grad, x, [begin, end, ops.array.ones_like(begin)]), None, None


@shape_rule("StridedSlice")
def _strided_shape(input: Spec, *bounds: Spec, **masks: Any) -> Shape:
    return sliced_dims(input.dims, bounds, masks)


@kernel("StridedSlice")
def _strided_slice(input: Array, *bounds: Array, **masks: Any) -> Array:
    return copied(strided_view(input, bounds, masks))


@value_rule("StridedSlice")
def _strided_value(input: Spec, *bounds: Spec, **masks: Any) -> Array:
    return strided_view(
        known_integers(input), [each.constant for each in bounds], masks
    )


def _masks_of(op: Operation) -> dict[str, Any]:
    return {name: bits for name, bits in op.attrs.items() if name.endswith("_mask")}


@register_gradient("StridedSlice")
def _strided_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, *bounds = op.inputs
    return _embedded(ops, grad, x, bounds, **_masks_of(op)), None, None, None


def _embedded(
    ops: Ops, grad: Tensor, x: Tensor, bounds: Sequence[Tensor], **masks: int
) -> Tensor:
    """Zeros like `x`, with `grad` in the slice."""
    index = np.int64 if bounds[0].dtype is np.int64 else np.int32
    begin, end, strides = (cast_to(ops, each, index) for each in bounds)
    if x.dtype is dtypes.variant:
        blank = ops.array.zeros_like(x)
        update = ops.array.tensor_strided_slice_update
        return update(blank, begin, end, strides, grad, **masks)
    shape = shape_of(ops, x, index)
    return ops.array.strided_slice_grad(shape, begin, end, strides, grad, **masks)


@shape_rule("StridedSliceGrad")
def _grad_shape(shape: Spec, *inputs: Spec, **masks: Any) -> Shape:
    *bounds, dy = inputs
    shape.with_rank(1)
    dims = shape.as_shape()
    if all(each.size is not None for each in bounds):
        dy.with_shape(sliced_dims(dims, bounds, masks))
    return dims


@kernel("StridedSliceGrad")
def _grad(shape: Array, *inputs: Array, T: DType, **masks: Any) -> Array:
    *bounds, dy = inputs
    output = zeros(shape.tolist(), T)
    strided_view(output, bounds, masks)[...] = dy
    return output


@register_gradient("StridedSliceGrad")
def _grad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, begin, end, strides, _ = op.inputs
    of_dy = ops.array.strided_slice(grad, begin, end, strides, **_masks_of(op))
    return None, None, None, None, of_dy


@shape_rule("TensorStridedSliceUpdate")
def _update_shape(input: Spec, *inputs: Spec, **masks: Any) -> Shape:
    *bounds, value = inputs
    check_update(input, bounds, value, masks)
    return input.shape


@kernel("TensorStridedSliceUpdate")
def _update(input: Array, *inputs: Array, **masks: Any) -> Array:
    *bounds, value = inputs
    output = input.copy()
    np.copyto(strided_view(output, bounds, masks), value)
    return output


@register_gradient("TensorStridedSliceUpdate")
def _update_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, begin, end, strides, value = op.inputs
    masks, blank = _masks_of(op), ops.array.zeros_like(value)

    def of_input() -> Tensor:
        update = ops.array.tensor_strided_slice_update
        return update(grad, begin, end, strides, blank, **masks)

    def of_value() -> Tensor:
        part = ops.array.strided_slice(grad, begin, end, strides, **masks)
        if value.dtype is dtypes.variant:
            return part
        # `value` may have more axes than the slice, which adding `blank` supplies.
        return unbroadcast(ops, part + blank, value)

    return of_input, None, None, None, of_value


@lowering("StridedSlice", threshold=ONLY_FUSED)
def _lowered(input: Lazy, *bounds: Array, **masks: Any) -> Lazy:
    return lowered_slice(input, bounds, masks)


@shape_rule("XlaDynamicUpdateSlice")
def _dynamic_update_shape(input: Spec, update: Spec, indices: Spec) -> Shape:
    indices.with_shape((input.rank,))
    for part, whole in zip(update.with_rank(input.rank), input.dims, strict=True):
        if part is not None and whole is not None and part > whole:
            update.refuse(f"fit into input, of shape {input.shape}")
    return input.shape


@kernel("XlaDynamicUpdateSlice")
def _dynamic_update(input: Array, update: Array, indices: Array) -> Array:
    sizes = np.array(update.shape, int)
    starts = np.clip(indices, 0, np.array(input.shape, int) - sizes)
    output = input.copy()
    window: tuple[Any, ...] = (*map(slice, starts, starts + sizes), ...)
    output[window] = update
    return output


@register_gradient("XlaDynamicUpdateSlice")
def _dynamic_update_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, update, indices = op.inputs
    size = shape_of(ops, update, indices.dtype)
    last = shape_of(ops, x, indices.dtype) - size
    starts = ops.math.minimum(ops.math.maximum(indices, 0), last)
    blank = ops.array.zeros_like(update)
    of_x = ops.array.xla_dynamic_update_slice(grad, blank, starts)
    return of_x, ops.array.slice(grad, starts, size), None
