"""Lists of tensors inside a variant, in which loops collect their results."""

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
from opwright.runtime.authoring.symbolic import shape_input, shape_of, with_zeros
from opwright.runtime.kernels.array import _lists as lists
from opwright.runtime.kernels.array._items import Items, Rows
from opwright.runtime.kernels.array._lists import ANY_SHAPE, TensorList
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import kept
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

stops_gradient("EmptyTensorList", "TensorListReserve")
no_gradient("TensorListLength", "TensorListElementShape")


@shape_rule("EmptyTensorList", "TensorListReserve")
def _new_shape(element_shape: Spec, count: Spec, *, element_dtype: DType) -> Spec:
    count.with_rank(0)
    return lists.handle_spec(lists.static_shape(element_shape), element_dtype)


@kernel("EmptyTensorList")
def _empty(
    element_shape: Array, max_num_elements: Array, *, element_dtype: DType
) -> Array:
    shape, limit = lists.described(element_shape), int(max_num_elements)
    return TensorList(element_dtype, shape, limit=limit).holding(Items())


@kernel("TensorListReserve")
def _reserve(
    element_shape: Array, num_elements: Array, *, element_dtype: DType
) -> Array:
    empty = TensorList(element_dtype, lists.described(element_shape))
    return empty.holding(empty.resized(int(num_elements), "num_elements"))


@shape_rule("TensorListFromTensor")
def _from_tensor_shape(tensor: Spec, element_shape: Spec) -> Spec:
    shape = lists.static_shape(element_shape)
    if tensor.shape == () or not shapes.compatible(
        tensor.shape, lists.stacked(shape, None)
    ):
        tensor.refuse(f"have rows of shape {shapes.show(shape)}")
    return lists.handle_spec(shape, tensor.dtype)


@kernel("TensorListFromTensor")
def _from_tensor(tensor: Array, element_shape: Array, *, element_dtype: DType) -> Array:
    rows = kept(tensor)
    require_fits((len(rows),), "V128")  # an edit makes an object of each row
    empty = TensorList(element_dtype, lists.described(element_shape))
    return empty.holding(Rows(rows))


@shape_rule("TensorListStack")
def _stack_shape(
    input_handle: Spec, element_shape: Spec, *, num_elements: int
) -> Shape:
    count = None if num_elements < 0 else num_elements
    return lists.stacked(lists.item_shape(input_handle, element_shape), count)


@kernel("TensorListStack")
def _stack(
    input_handle: Array,
    element_shape: Array,
    *,
    element_dtype: DType,
    num_elements: int,
) -> Array:
    count = len(lists.list_in(input_handle).items)
    require(
        num_elements in (-1, count),
        f"the list must have {num_elements} items, and has {count}",
    )
    every = np.arange(count)
    return _gather(input_handle, every, element_shape, element_dtype=element_dtype)


@shape_rule("TensorListGather")
def _gather_shape(input_handle: Spec, indices: Spec, element_shape: Spec) -> Shape:
    return lists.stacked(
        lists.item_shape(input_handle, element_shape), *indices.with_rank(1)
    )


@kernel("TensorListGather")
def _gather(
    input_handle: Array, indices: Array, element_shape: Array, *, element_dtype: DType
) -> Array:
    source = lists.list_in(input_handle, element_dtype)
    require_in_range(indices, len(source.items))
    if isinstance(source.items, Rows) and indices.size:
        return source.items.array.take(indices, 0)
    items = source.read(indices.tolist(), element_shape)
    if not items:
        return source.zeros(element_shape)[np.newaxis][:0]
    found = dict.fromkeys(x.shape for x in items)
    shapes.same_shape(*(Spec(source.dtype, dims, name="each item") for dims in found))
    return np.stack(items) if items[0].dtype.hasobject else np.array(items)


@shape_rule("TensorListGetItem")
def _get_shape(input_handle: Spec, index: Spec, element_shape: Spec) -> Shape:
    index.with_rank(0)
    return lists.item_shape(input_handle, element_shape)


@kernel("TensorListGetItem")
def _get(
    input_handle: Array, index: Array, element_shape: Array, *, element_dtype: DType
) -> Array:
    source = lists.list_in(input_handle, element_dtype)
    require_in_range(index, len(source.items), "index")
    return source.read([int(index)], element_shape)[0]


@shape_rule("TensorListSetItem")
def _set_shape(input_handle: Spec, index: Spec, item: Spec) -> Spec:
    index.with_rank(0)
    return lists.edited(input_handle)


@kernel("TensorListSetItem")
def _set(
    input_handle: Array,
    index: Array,
    item: Array,
    *,
    element_dtype: DType,
    resize_if_index_out_of_bounds: bool,
) -> Array:
    source = lists.list_in(input_handle, element_dtype)
    needed = int(index) + 1 if resize_if_index_out_of_bounds else 0
    items = source.resized(max(len(source.items), needed))
    require_in_range(index, len(items), "index")
    return source.holding(items.with_item(int(index), source.accepted(item)))


def _set_all(
    input_handle: Array,
    indices: Array,
    items: Array,
    *,
    element_dtype: DType,
    resize_if_index_out_of_bounds: bool,
) -> Array:
    source = lists.list_in(input_handle, element_dtype)
    limit = 2**31 if resize_if_index_out_of_bounds else len(source.items)
    require_in_range(indices, limit, "index")
    return source.scattered(items, indices)


interfaces("TensorListGetItem", reads_item=_gather)
interfaces("TensorListSetItem", writes_item=_set_all)
shape_rule("TensorListPushBack")(lists.edited)


@kernel("TensorListPushBack")
def _push(input_handle: Array, tensor: Array, *, element_dtype: DType) -> Array:
    source = lists.list_in(input_handle, element_dtype)
    require(
        not 0 <= source.limit <= len(source.items),
        f"the list is full: its max_num_elements is {source.limit}",
    )
    return source.holding(
        source.items.with_item(len(source.items), source.accepted(tensor))
    )


@shape_rule("TensorListPopBack")
def _pop_shapes(input_handle: Spec, element_shape: Spec) -> tuple[Spec, Shape]:
    item = lists.item_shape(input_handle, element_shape)
    return lists.edited(input_handle), item


@kernel("TensorListPopBack")
def _pop(
    input_handle: Array, element_shape: Array, *, element_dtype: DType
) -> tuple[Array, Array]:
    source = lists.list_in(input_handle, element_dtype)
    require(source.items, "the list is empty")
    last = len(source.items) - 1
    return source.holding(source.resized(last)), source.read([last], element_shape)[0]


shape_rule("TensorListLength")(lambda input_handle: input_handle.with_rank(0))
kernel("TensorListLength")(lambda input_handle: len(lists.list_in(input_handle).items))


@shape_rule("TensorListElementShape")
def _element_shape_shape(input_handle: Spec) -> None:
    input_handle.with_rank(0)


@kernel("TensorListElementShape")
def _element_shape(input_handle: Array) -> Array:
    return shape_input(lists.list_in(input_handle).shape)


@register_gradient("TensorListFromTensor")
def _from_tensor_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    tensor = op.inputs[0]
    return (
        ops.array.tensor_list_stack(grad, shape_of(ops, tensor)[1:], tensor.dtype),
        None,
    )


@register_gradient("TensorListStack")
def _stack_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return ops.array.tensor_list_from_tensor(grad, ANY_SHAPE), None


@register_gradient("TensorListGather")
def _gather_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    handle, indices, _ = op.inputs
    distinct, places = ops.array.unique_v1(indices)  # an item may be read twice
    sums = ops.math.unsorted_segment_sum(grad, places, ops.array.size(distinct))
    length = ops.array.tensor_list_length(handle)
    return (
        ops.array.tensor_list_scatter_v2(sums, distinct, ANY_SHAPE, length),
        None,
        None,
    )


@register_gradient("TensorListGetItem")
def _get_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    handle, index, _ = op.inputs
    length = ops.array.tensor_list_length(handle)
    unset = ops.array.tensor_list_reserve(ANY_SHAPE, length, grad.dtype)
    return ops.array.tensor_list_set_item(unset, index, grad), None, None


@register_gradient("TensorListSetItem")
def _set_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    handle, index, item = op.inputs
    if not dtypes.carries_gradient(item.dtype):
        return None, None, None
    part = ops.array.tensor_list_get_item(grad, index, shape_of(ops, item), item.dtype)
    found = _whole(ops, part, item)
    rest: Tensor = ops.array.tensor_list_set_item(
        grad, index, ops.array.zeros_like(found)
    )
    if op.attrs["resize_if_index_out_of_bounds"]:
        rest = ops.array.tensor_list_resize(rest, ops.array.tensor_list_length(handle))
    return rest, None, found


@register_gradient("TensorListPushBack")
def _push_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    item = op.inputs[1]
    if not dtypes.carries_gradient(item.dtype):
        return None, None
    rest, found = ops.array.tensor_list_pop_back(grad, shape_of(ops, item), item.dtype)
    return rest, _whole(ops, found, item)


@register_gradient("TensorListPopBack")
def _pop_gradient(ops: Ops, op: Operation, *grads: Tensor | None) -> Gradients:
    rest, item = with_zeros(ops, op, grads)
    return ops.array.tensor_list_push_back(rest, item), None


def _whole(ops: Ops, grad: Tensor, item: Tensor) -> Tensor:
    """Restores the length of a nested list whose gradient was never set."""
    if item.dtype is not dtypes.variant:
        return grad
    return ops.math.add_n([ops.array.zeros_like(item), grad])
