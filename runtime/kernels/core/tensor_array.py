"""The arrays in which TensorFlow 1's loops collect tensors.

A `flow` has no meaning as a value. It orders the ops, and carries the gradient's order.
"""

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
from opwright.runtime.autodiff.backward import request
from opwright.runtime.kernels.core._tensor_array import TensorArray, array_in
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

_GRADIENT_ARRAYS = ("TensorArrayGradV3", "TensorArrayGradWithShape")
_HANDLE = (2,)  # the shape that TensorFlow gives these handles
_FLOW = np.float32(0)

no_gradient("TensorArraySizeV3", "TensorArrayCloseV3")
stops_gradient("TensorArrayV3", *_GRADIENT_ARRAYS)


def _handle(array: TensorArray) -> Array:
    return object_array([array, array], _HANDLE)


def _gradient_array(ops: Ops, op: Operation, flow: Tensor) -> tuple[Tensor, Tensor]:
    found = ops.core.tensor_array_grad_v3(op.inputs[0], flow, request().name)
    return found.grad_handle, found.flow_out


@shape_rule("TensorArrayV3")
def _new_shapes(size: Spec) -> tuple[Shape, Shape]:
    size.as_size()
    return _HANDLE, ()


@kernel("TensorArrayV3")
def _new(
    size: Array,
    *,
    dtype: DType,
    element_shape: Shape,
    dynamic_size: bool,
    clear_after_read: bool,
    identical_element_shapes: bool,
) -> tuple[Array, np.float32]:
    array = TensorArray(
        dtype,
        element_shape,
        int(size),
        grows=dynamic_size,
        clears=clear_after_read,
        is_uniform=identical_element_shapes,
    )
    return _handle(array), _FLOW


shape_rule(*_GRADIENT_ARRAYS)(lambda *_: (_HANDLE, ()))


@kernel(*_GRADIENT_ARRAYS)
def _gradient_of(
    handle: Array, flow_in: Array, *leading: Array, source: str
) -> tuple[Array, Array]:
    sizes = tuple(size for each in leading for size in each.reshape(-1).tolist())
    return _handle(array_in(handle).gradient(source, sizes)), flow_in


shape_rule("TensorArraySizeV3")(lambda handle, flow_in: ())
kernel("TensorArraySizeV3")(lambda handle, flow_in: array_in(handle).size)
shape_rule("TensorArrayCloseV3")(lambda handle: None)
kernel("TensorArrayCloseV3")(lambda handle: array_in(handle).close())


@shape_rule("TensorArrayWriteV3")
def _write_shape(handle: Spec, index: Spec, value: Spec, flow_in: Spec) -> Shape:
    return index.with_rank(0)


@kernel("TensorArrayWriteV3")
def _write(
    handle: Array, index: Array, value: Array, flow_in: Array, *, T: DType
) -> Array:
    array_in(handle, T).write(int(index), value)
    return flow_in


@register_gradient("TensorArrayWriteV3")
def _write_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, index, value, _ = op.inputs
    handle, flow = _gradient_array(ops, op, grad + op.outputs[0])
    return (
        None,
        None,
        ops.core.tensor_array_read_v3(handle, index, flow, value.dtype),
        flow,
    )


@shape_rule("TensorArrayReadV3")
def _read_shape(handle: Spec, index: Spec, flow_in: Spec) -> None:
    index.with_rank(0)


@kernel("TensorArrayReadV3")
def _read(handle: Array, index: Array, flow_in: Array, *, dtype: DType) -> Array:
    return array_in(handle, dtype).read(int(index))


@register_gradient("TensorArrayReadV3")
def _read_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    handle, flow = _gradient_array(ops, op, op.inputs[2])
    return None, None, ops.core.tensor_array_write_v3(handle, op.inputs[1], grad, flow)


@shape_rule("TensorArrayScatterV3")
def _scatter_shape(handle: Spec, indices: Spec, value: Spec, flow_in: Spec) -> Shape:
    (count,) = indices.with_rank(1)
    if value.shape is not None:
        value.with_shape((count, *value.shape[1:]))
    return ()


@kernel("TensorArrayScatterV3")
def _scatter(
    handle: Array, indices: Array, value: Array, flow_in: Array, *, T: DType
) -> Array:
    array_in(handle, T).write_rows(indices.tolist(), value)
    return flow_in


def _peek(handle: Array, indices: Array, flow_in: Array, *, dtype: DType) -> Array:
    return array_in(handle, dtype).peek_rows(indices.tolist())


interfaces("TensorArrayReadV3", reads_item=_peek)
interfaces("TensorArrayWriteV3", writes_item=_scatter)


@register_gradient("TensorArrayScatterV3")
def _scatter_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, indices, value, _ = op.inputs
    handle, flow = _gradient_array(ops, op, grad + op.outputs[0])
    rows = ops.core.tensor_array_gather_v3(handle, indices, flow, value.dtype)
    return None, None, rows, flow


@shape_rule("TensorArrayGatherV3")
def _gather_shape(
    handle: Spec, indices: Spec, flow_in: Spec, *, element_shape: Shape
) -> Shape:
    (count,) = indices.with_rank(1)
    return None if element_shape is None else (count, *element_shape)


@kernel("TensorArrayGatherV3")
def _gather(
    handle: Array, indices: Array, flow_in: Array, *, dtype: DType, element_shape: Shape
) -> Array:
    array = array_in(handle, dtype)
    array.narrow(element_shape)
    items = array.read_all(indices.tolist())
    if not items:
        return array.zeros(array.shape, "there are no items")[np.newaxis][:0]
    found = dict.fromkeys(x.shape for x in items)
    shapes.same_shape(*(Spec(dtype, dims, name="each item") for dims in found))
    require_fits((len(items), *items[0].shape), dtype)
    return np.stack(items) if items[0].dtype.hasobject else np.array(items)


@register_gradient("TensorArrayGatherV3")
def _gather_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    handle, flow = _gradient_array(ops, op, op.inputs[2])
    return (
        None,
        None,
        ops.core.tensor_array_scatter_v3(handle, op.inputs[1], grad, flow),
    )


@shape_rule("TensorArraySplitV3")
def _split_shape(handle: Spec, value: Spec, lengths: Spec, flow_in: Spec) -> Shape:
    lengths.with_rank(1)
    if value.shape == ():
        value.refuse("have rank 1 or more")
    return ()


@kernel("TensorArraySplitV3")
def _split(
    handle: Array, value: Array, lengths: Array, flow_in: Array, *, T: DType
) -> Array:
    array = array_in(handle, T)
    require(
        lengths.min(initial=0) >= 0 and sum(lengths.tolist()) == len(value),
        f"lengths must add up to the {len(value)} rows, and none may be negative",
    )
    require(len(lengths) >= array.size, f"lengths must hold {array.size} sizes")
    for index, part in enumerate(np.split(value, lengths.cumsum())[:-1]):
        array.write(index, part)
    return flow_in


@register_gradient("TensorArraySplitV3")
def _split_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    handle, flow = _gradient_array(ops, op, grad + op.outputs[0])
    joined = ops.core.tensor_array_concat_v3(handle, flow, op.inputs[1].dtype)
    return None, joined.value, None, flow


@shape_rule("TensorArrayConcatV3")
def _concat_shapes(
    handle: Spec, flow_in: Spec, *, element_shape_except0: Shape
) -> tuple[Shape, Shape]:
    rest = element_shape_except0
    return None if rest is None else (None, *rest), (None,)


@kernel("TensorArrayConcatV3")
def _concat(
    handle: Array, flow_in: Array, *, dtype: DType, element_shape_except0: Shape
) -> tuple[Array, list[int]]:
    array, rest = array_in(handle, dtype), element_shape_except0
    require_fits((array.size,), "V128")  # each item is an array object of its own
    items = array.read_all(range(array.size))
    if not items:
        return (
            array.zeros(None if rest is None else (0, *rest), "there are no items"),
            [],
        )
    require(
        all(x.ndim and x.shape[1:] == items[0].shape[1:] for x in items)
        and shapes.compatible(items[0].shape[1:], rest),
        "the items must have rank 1 or more, and differ only in their first size",
    )
    return np.concatenate(items), list(map(len, items))


@register_gradient("TensorArrayConcatV3")
def _concat_gradient(ops: Ops, op: Operation, grad: Tensor, _: None) -> Gradients:
    handle, flow = _gradient_array(ops, op, op.inputs[1])
    return None, ops.core.tensor_array_split_v3(handle, grad, op.outputs[1], flow)
