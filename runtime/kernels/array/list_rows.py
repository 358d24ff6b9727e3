"""Ops that move many items of a tensor list at once."""

from dataclasses import replace

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import (
    Array,
    DType,
    Gradients,
    Ops,
    Shape,
    Tensor,
)
from opwright.runtime.authoring.symbolic import shape_input, shape_of
from opwright.runtime.kernels.array import _lists as lists
from opwright.runtime.kernels.array._items import Items
from opwright.runtime.kernels.array._lists import TensorList
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values.errors import require


@shape_rule("TensorListConcatV2")
def _concat_shapes(
    input_handle: Spec, element_shape: Spec, leading_dims: Spec
) -> tuple[Shape, Shape]:
    leading_dims.with_rank(1)
    item = lists.item_shape(input_handle, element_shape)
    require(item != (), "the items must have rank 1 or more")
    return item and (None, *item[1:]), (None,)


@kernel("TensorListConcatV2")
def _concat(
    input_handle: Array,
    element_shape: Array,
    leading_dims: Array,
    *,
    element_dtype: DType,
) -> tuple[Array, list[int]]:
    source = lists.list_in(input_handle, element_dtype)
    declared = source.shape[0] if source.shape else None
    lengths = dict(enumerate(leading_dims.tolist()))
    items = [
        source.zeros(element_shape, lengths.get(place, declared)) if x is None else x
        for place, x in enumerate(source.items)
    ]
    require(
        all(x.ndim and x.shape[1:] == items[0].shape[1:] for x in items),
        "the items must have rank 1 or more, and differ only in their first size",
    )
    joined = np.concatenate(items) if items else source.zeros(element_shape, 0)
    return joined, list(map(len, items))


@shape_rule("TensorListSplit")
def _split_shape(tensor: Spec, element_shape: Spec, lengths: Spec) -> Spec:
    lengths.with_rank(1)
    if tensor.shape == ():
        tensor.refuse("have rank 1 or more")
    return lists.handle_spec(lists.static_shape(element_shape), tensor.dtype)


@kernel("TensorListSplit")
def _split(
    tensor: Array, element_shape: Array, lengths: Array, *, element_dtype: DType
) -> Array:
    require_in_range(lengths, len(tensor) + 1, "lengths")
    require(
        lengths.sum() == len(tensor),
        f"lengths must add up to the {len(tensor)} rows, got {lengths.sum()}",
    )
    empty = TensorList(element_dtype, lists.described(element_shape))
    parts = np.split(tensor, lengths.cumsum())[:-1]
    return empty.holding(Items.of(map(empty.accepted, parts)))


def _require_row_each(tensor: Spec, indices: Spec) -> None:
    (count,) = indices.with_rank(1)
    if tensor.shape is not None:
        tensor.with_shape((count, *tensor.shape[1:]))


@shape_rule("TensorListScatterV2")
def _scatter_shape(
    tensor: Spec, indices: Spec, element_shape: Spec, num_elements: Spec
) -> Spec:
    _require_row_each(tensor, indices)
    num_elements.with_rank(0)
    return lists.handle_spec(lists.static_shape(element_shape), tensor.dtype)


@kernel("TensorListScatterV2")
def _scatter(
    tensor: Array,
    indices: Array,
    element_shape: Array,
    num_elements: Array,
    *,
    element_dtype: DType,
) -> Array:
    source = TensorList(element_dtype, lists.described(element_shape))
    if (count := int(num_elements)) != -1:
        source = replace(source, items=source.resized(count, "num_elements"))
        require_in_range(indices, count)
    return source.scattered(tensor, indices)


@shape_rule("TensorListScatterIntoExistingList")
def _scatter_into_shape(input_handle: Spec, tensor: Spec, indices: Spec) -> Spec:
    _require_row_each(tensor, indices)
    return lists.edited(input_handle)


@kernel("TensorListScatterIntoExistingList")
def _scatter_into(
    input_handle: Array, tensor: Array, indices: Array, *, element_dtype: DType
) -> Array:
    return lists.list_in(input_handle, element_dtype).scattered(tensor, indices)


@shape_rule("TensorListResize")
def _resize_shape(input_handle: Spec, size: Spec) -> Spec:
    size.with_rank(0)
    return lists.edited(input_handle)


@kernel("TensorListResize")
def _resize(input_handle: Array, size: Array) -> Array:
    source = lists.list_in(input_handle)
    return source.holding(source.resized(int(size)))


@shape_rule("TensorListConcat")
def _older_concat_shapes(
    input_handle: Spec, *, element_shape: Shape
) -> tuple[Shape, Shape]:
    given = shape_input(element_shape)
    described = Spec(np.int32, given.shape, peek=lambda: given)
    return _concat_shapes(input_handle, described, Spec(np.int64, (0,)))


@kernel("TensorListConcat")
def _older_concat(
    input_handle: Array, *, element_dtype: DType, element_shape: Shape
) -> tuple[Array, list[int]]:
    given = shape_input(element_shape)
    return _concat(
        input_handle, given, np.zeros(0, np.int64), element_dtype=element_dtype
    )


@shape_rule("TensorListScatter")
def _older_scatter_shape(tensor: Spec, indices: Spec, element_shape: Spec) -> Spec:
    return _scatter_shape(tensor, indices, element_shape, Spec(np.int32, ()))


@kernel("TensorListScatter")
def _older_scatter(
    tensor: Array, indices: Array, element_shape: Array, *, element_dtype: DType
) -> Array:
    empty = TensorList(element_dtype, lists.described(element_shape))
    return empty.scattered(tensor, indices)


@register_gradient("TensorListConcat", "TensorListConcatV2")
def _concat_gradient(ops: Ops, op: Operation, grad: Tensor, _: None) -> Gradients:
    shape = ops.array.concat([[-1], shape_of(ops, grad)[1:]], 0)
    parts = ops.array.tensor_list_split(grad, shape, op.outputs[1])
    return parts, *[None] * (len(op.inputs) - 1)


@register_gradient("TensorListSplit")
def _split_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    tensor, _, lengths = op.inputs
    shape = ops.array.concat([[-1], shape_of(ops, tensor)[1:]], 0)
    joined = ops.array.tensor_list_concat_v2(grad, shape, lengths, tensor.dtype)
    return joined.tensor, None, None


def _of_rows(ops: Ops, grad: Tensor, tensor: Tensor, indices: Tensor) -> Tensor:
    """The gradient of scattered rows. Of a repeated index, only the last has one."""
    shape = shape_of(ops, tensor)
    rows = ops.array.tensor_list_gather(grad, indices, shape[1:], tensor.dtype)
    distinct, places = ops.array.unique_v1(indices)
    order = ops.math.range(0, shape[0], 1)
    lasts = ops.math.unsorted_segment_max(order, places, ops.array.size(distinct))
    kept = ops.array.gather(rows, lasts, 0)
    return ops.math.unsorted_segment_sum(kept, lasts, shape[0])


@register_gradient("TensorListScatter", "TensorListScatterV2")
def _scatter_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return _of_rows(ops, grad, *op.inputs[:2]), *[None] * (len(op.inputs) - 1)


@register_gradient("TensorListScatterIntoExistingList")
def _scatter_into_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    handle, tensor, indices = op.inputs
    zeros = ops.array.zeros_like(tensor)
    rest = ops.array.tensor_list_scatter_into_existing_list(grad, zeros, indices)
    rest_only = ops.array.tensor_list_resize(rest, ops.array.tensor_list_length(handle))
    return rest_only, lambda: _of_rows(ops, grad, tensor, indices), None


@register_gradient("TensorListResize")
def _resize_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    length = ops.array.tensor_list_length(op.inputs[0])
    return ops.array.tensor_list_resize(grad, length), None
