"""Partitions slices among several tensors, and stitches them together again."""

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, DType, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import reshape_like
from opwright.runtime.kernels.array._filling import zeros
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims


def _slice_dims(data: Spec, labels: Spec) -> Dims:
    """The shape of the slice of `data` that belongs to each element of `labels`."""
    if not shapes.compatible(data.dims[: labels.rank], labels.dims):
        data.refuse(f"start with the shape of {labels.name}, {labels.shape}")
    return data.dims[labels.rank :]


def _as_rows(data: Array, labels: Array) -> Array:
    return data.reshape((labels.size, *data.shape[labels.ndim :]))


def _numbered(ops: Ops, x: Tensor, start: Tensor | int = 0) -> Tensor:
    """Consecutive numbers in the shape of `x`."""
    return reshape_like(ops, ops.math.range(start, ops.array.size(x) + start, 1), x)


@shape_rule("DynamicPartition")
def _partition_shapes(
    data: Spec, partitions: Spec, *, num_partitions: int
) -> list[Shape]:
    return [(None, *_slice_dims(data, partitions))] * num_partitions


@kernel("DynamicPartition")
def _partition(data: Array, partitions: Array, *, num_partitions: int) -> list[Array]:
    require_in_range(partitions, num_partitions, "partitions")
    # NumPy sorts narrow integers by radix, in linear time.
    labels = partitions.reshape(-1).astype(np.min_scalar_type(num_partitions))
    rows = _as_rows(data, partitions).take(labels.argsort(kind="stable"), 0)
    return np.split(rows, np.bincount(labels, minlength=num_partitions).cumsum()[:-1])


@register_gradient("DynamicPartition")
def _partition_gradient(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
    data, partitions = op.inputs
    numbers = _numbered(ops, partitions)
    origins = ops.array.dynamic_partition(numbers, partitions, len(grads))
    return reshape_like(ops, ops.array.dynamic_stitch(origins, grads), data), None


@shape_rule("DynamicStitch", "ParallelDynamicStitch")
def _stitched_shape(indices: list[Spec], data: list[Spec]) -> Shape:
    slices = [
        Spec(part.dtype, _slice_dims(part, labels), name=f"the slices of {part.name}")
        for labels, part in zip(indices, data, strict=True)
        if labels.shape is not None and part.shape is not None
    ]
    dims = shapes.same_shape(*slices)
    known = [value for each in indices if (value := each.value) is not None]
    count = _row_count(known) if len(known) == len(indices) else None
    return None if dims is None else (count, *dims)


def _row_count(indices: list[Array]) -> int:
    lowest = min(int(each.min(initial=0)) for each in indices)
    require(lowest >= 0, f"indices must not be negative, got {lowest}")
    return 1 + max(int(each.max(initial=-1)) for each in indices)


@kernel("DynamicStitch", "ParallelDynamicStitch")
def _stitch(indices: list[Array], data: list[Array], *, T: DType) -> Array:
    merged = zeros((_row_count(indices), *data[0].shape[indices[0].ndim :]), T)
    for labels, part in zip(indices, data, strict=True):
        merged[labels.reshape(-1)] = _as_rows(part, labels)
    return merged


@register_gradient("DynamicStitch", "ParallelDynamicStitch")
def _stitch_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    indices = op.inputs[: op.attrs["N"]]
    numbers, start = [], ops.constant(0)
    for labels in indices:
        numbers.append(_numbered(ops, labels, start))
        start = start + ops.array.size(labels)
    # Of the slices sent to one row only the last shows. The others read a row of zeros.
    last = ops.array.dynamic_stitch(indices, numbers)
    blank_row = ops.array.size(last)
    blank = ops.array.fill(ops.array.shape(grad)[1:], ops.constant(0, grad.dtype))
    padded = ops.array.concat([grad, blank[None]], 0)
    grads = []
    for labels, own in zip(indices, numbers, strict=True):
        shows = ops.math.equal(ops.array.gather(last, labels, 0), own)
        rows = ops.math.select(shows, labels, blank_row)
        grads.append(ops.array.gather(padded, rows, 0))
    return *[None] * len(indices), *grads
