"""Joining tensors along an axis, and cutting them apart again."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient
from opwright.runtime.authoring.symbolic import cast_to, known_int, size_of, with_zeros
from opwright.runtime.compute.copying import PARALLEL_FROM, copied, copy_into
from opwright.runtime.compute.splitting import in_blocks
from opwright.runtime.jit.tensors import Concatenated, Lazy
from opwright.runtime.kernels.array._values import known_integers
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.ops.registry import value_rule
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims


def _axis_in(axis: Spec, rank: int) -> int | None:
    """The axis that a scalar, or a vector of one element, names."""
    if not shapes.compatible(axis.shape, (1,)):
        axis.with_rank(0)
    value = axis.value
    return None if value is None else shapes.axis_index(value.item(), rank, axis.name)


def _resized(dims: Dims, axis: int, size: Dim) -> Dims:
    return *dims[:axis], size, *dims[axis + 1 :]


@shape_rule("ConcatV2")
def _concatenated(values: list[Spec], axis: Spec) -> Shape:
    first = next((each for each in values if each.shape is not None), values[0])
    rank = len(first.with_rank_at_least(1))
    lengths = [each.with_rank(rank) for each in values]
    along = _axis_in(axis, rank)
    common: Dims = (None,) * rank
    if along is None:
        return common
    for each in values:
        common = _resized(each.with_shape(common), along, None)
    return _resized(common, along, shapes.total(dims[along] for dims in lengths))


@kernel("ConcatV2")
def _concat(values: list[Array], axis: Array) -> Array:
    along = axis.item()
    if values[0].nbytes < PARALLEL_FROM:
        return np.concatenate(values, along)
    sizes = [each.shape[along] for each in values]
    shape = list(values[0].shape)
    shape[along] = sum(sizes)
    output = np.empty(shape, values[0].dtype)

    def join(part: slice) -> None:
        np.concatenate([each[part] for each in values], along, out=output[part])

    if along % output.ndim and len(output) > 1 and output.dtype.kind != "O":
        in_blocks(join, len(output), output.size)  # filled while they are in the cache
    else:
        for place, each in zip(_views(output, along, sizes), values, strict=True):
            copy_into(place, each)
    return output


lowering("ConcatV2", work=lambda values, axis: values[0].size)(
    lambda values, axis: Concatenated(values, axis.item())
)


def _views(value: Array, axis: int, sizes: list[int]) -> list[Array]:
    before = (slice(None),) * (axis % value.ndim)
    bounds = pairwise(accumulate(sizes, initial=0))
    return [value[(*before, slice(start, stop))] for start, stop in bounds]


@value_rule("ConcatV2")
def _concatenated_value(values: list[Spec], axis: Spec) -> Array:
    return _concat(list(map(known_integers, values)), axis.constant)


shape_rule("Concat")(lambda concat_dim, values: _concatenated(values, concat_dim))
kernel("Concat")(lambda concat_dim, values: _concat(values, concat_dim))
value_rule("Concat")(lambda concat_dim, values: _concatenated_value(values, concat_dim))


@register_gradient("ConcatV2")
def _concat_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return *_split_like(ops, grad, op.inputs[:-1], op.inputs[-1]), None


@register_gradient("Concat")
def _concat_v1_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return None, *_split_like(ops, grad, op.inputs[1:], op.inputs[0])


def _split_like(
    ops: Ops, grad: Tensor, values: Sequence[Tensor], axis: Tensor
) -> list[Tensor]:
    along = known_int(ops, cast_to(ops, axis, np.int32))
    sizes = [size_of(ops, each, along) for each in values]
    return list(ops.array.split_v(grad, sizes, along, len(values)))


no_gradient("ConcatOffset")


@shape_rule("ConcatOffset")
def _offset_shapes(concat_dim: Spec, shape: list[Spec]) -> list[Shape]:
    concat_dim.with_rank(0)
    for each in shape:
        each.with_rank(1)
    return [shapes.same_shape(*shape) or (None,)] * len(shape)


@kernel("ConcatOffset")
def _offsets(concat_dim: Array, shape: list[Array]) -> list[Array]:
    table = np.stack(shape)
    axis = shapes.axis_index(int(concat_dim), table.shape[1], "concat_dim")
    others = np.delete(table, axis, 1)
    require(
        (others == others[0]).all(),
        f"the shapes must be equal but for axis {axis}, got {table.tolist()}",
    )
    offsets = np.zeros_like(table)
    offsets[1:, axis] = np.cumsum(table[:-1, axis])
    return list(offsets)


@shape_rule("Pack")
def _packed(values: list[Spec], *, axis: int) -> Shape:
    dims = shapes.same_shape(*values)
    if dims is None:
        return None
    place = shapes.axis_index(axis, len(dims) + 1)
    return *dims[:place], len(values), *dims[place:]


@kernel("Pack")
def _pack(values: list[Array], *, axis: int) -> Array:
    return np.stack(values, axis)


@value_rule("Pack")
def _packed_value(values: list[Spec], *, axis: int) -> Array:
    return _pack(list(map(known_integers, values)), axis=axis)


@register_gradient("Pack")
def _pack_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return list(ops.array.unpack(grad, len(op.inputs), axis=op.attrs["axis"]))


@shape_rule("Unpack")
def _unpacked(value: Spec, *, num: int, axis: int) -> list[Shape]:
    dims = value.with_rank_at_least(1)
    place = shapes.axis_index(axis, len(dims))
    if dims[place] not in (num, None):
        value.refuse(f"have size num = {num} along axis {axis}")
    return [dims[:place] + dims[place + 1 :]] * num


@kernel("Unpack")
def _unpack(value: Array, *, axis: int) -> list[Array]:
    rows = np.moveaxis(value, axis, 0)
    return [copied(rows[index, ...]) for index in range(len(rows))]


@value_rule("Unpack")
def _unpacked_value(value: Spec, *, axis: int) -> list[Array]:
    return _unpack(known_integers(value), axis=axis)


@register_gradient("Unpack")
def _unpack_gradient(ops: Ops, op: Operation, *grads: Tensor | None) -> Gradients:
    return [ops.array.pack(with_zeros(ops, op, grads), axis=op.attrs["axis"])]


@shape_rule("Split")
def _split_shapes(split_dim: Spec, value: Spec, *, num_split: int) -> list[Shape]:
    split_dim.with_rank(0)
    dims = value.with_rank_at_least(1)
    axis = _axis_in(split_dim, len(dims))
    if axis is None:
        return [dims if num_split == 1 else (None,) * len(dims)] * num_split
    size = dims[axis]
    if size is not None and size % num_split:
        value.refuse(f"have a size along axis {axis} that {num_split} divides")
    return [_resized(dims, axis, size and size // num_split)] * num_split


@kernel("Split")
def _split(split_dim: Array, value: Array, *, num_split: int) -> list[Array]:
    axis = int(split_dim)
    sizes = [value.shape[axis] // num_split] * num_split
    return list(map(copied, _views(value, axis, sizes)))


@shape_rule("SplitV")
def _split_v_shapes(
    value: Spec, size_splits: Spec, split_dim: Spec, *, num_split: int
) -> list[Shape]:
    size_splits.with_shape((num_split,))
    dims = value.with_rank_at_least(1)
    axis = _axis_in(split_dim, len(dims))
    if axis is None:
        return [dims if num_split == 1 else (None,) * len(dims)] * num_split
    sizes: Sequence[Dim] = (None,) * num_split
    if size_splits.value is not None:
        sizes = size_splits.constant.tolist()
        require(sizes != [-1], "size_splits must hold a size beside a -1, got [-1]")
    elif size_splits.shape == (num_split,) and num_split <= shapes.SMALL:
        sizes = size_splits.as_ints()
    return [_resized(dims, axis, size) for size in _shares(sizes, dims[axis])]


def _shares(sizes: Sequence[Dim], whole: Dim) -> list[Dim]:
    """Replaces a -1 in `sizes` by what the other sizes leave of `whole`."""
    if sizes.count(-1) > 1 or any(size is not None and size < -1 for size in sizes):
        raise InvalidArgumentError(
            f"size_splits must hold sizes and at most one -1, got {list(sizes)}"
        )
    taken = shapes.total(size for size in sizes if size != -1)
    rest = None if taken is None or whole is None else whole - taken
    if rest is not None and (rest < 0 or (rest and -1 not in sizes)):
        raise InvalidArgumentError(
            f"size_splits must add up to the axis's size, {whole}, got {list(sizes)}"
        )
    return [rest if size == -1 else size for size in sizes]


@kernel("SplitV")
def _split_v(value: Array, size_splits: Array, split_dim: Array) -> list[Array]:
    axis, sizes = int(split_dim.item()), size_splits.tolist()
    if -1 in sizes:
        sizes = _shares(sizes, value.shape[axis])
    return list(map(copied, _views(value, axis, sizes)))


@register_gradient("Split")
def _split_gradient(ops: Ops, op: Operation, *grads: Tensor | None) -> Gradients:
    return None, _joined(ops, with_zeros(ops, op, grads), op.inputs[0])


@register_gradient("SplitV")
def _split_v_gradient(ops: Ops, op: Operation, *grads: Tensor | None) -> Gradients:
    return _joined(ops, with_zeros(ops, op, grads), op.inputs[2]), None, None


def _joined(ops: Ops, pieces: list[Tensor], axis: Tensor) -> Tensor:
    return pieces[0] if len(pieces) == 1 else ops.array.concat(pieces, axis)


@shape_rule("ParallelConcat")
def _parallel_shape(values: list[Spec], *, shape: Shape) -> Shape:
    require(
        shape and shapes.is_known(shape) and shape[0] == len(values),
        f"shape must be fully known and start with {len(values)}, the number of "
        f"values, got {shapes.show(shape)}",
    )
    for each in values:
        each.with_shape(_resized(shape or (), 0, 1))
    return shape


kernel("ParallelConcat")(lambda values: np.concatenate(values))


@register_gradient("ParallelConcat")
def _parallel_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return list(ops.array.split(0, grad, len(op.inputs)))


@lowering("SplitV", threshold=ONLY_FUSED)
def _lowered_split_v(value: Lazy, size_splits: Array, split_dim: Array) -> list[Lazy]:
    axis, sizes = int(split_dim.item()), size_splits.tolist()
    if -1 in sizes:
        sizes = _shares(sizes, value.shape[axis])
    starts = accumulate([0, *sizes])
    return [value.sliced(axis, *each) for each in zip(starts, sizes, strict=False)]


@lowering("Split", threshold=ONLY_FUSED)
def _lowered_split(split_dim: Array, value: Lazy, *, num_split: int) -> list[Lazy]:
    size = value.shape[split_dim.item()] // num_split
    sizes = object_array([size] * num_split, (num_split,))
    return _lowered_split_v(value, sizes, split_dim)


@lowering("Unpack", threshold=ONLY_FUSED)
def _lowered_unpack(value: Lazy, *, axis: int, num: int) -> list[Lazy]:
    rest = [n for place, n in enumerate(value.shape) if place != axis % value.ndim]
    return [value.sliced(axis, i, 1).reshape(rest) for i in range(num)]


@lowering("Pack", threshold=ONLY_FUSED)
def _lowered_pack(values: list[Lazy], *, axis: int) -> Lazy:
    shape, axis = values[0].shape, axis % (values[0].ndim + 1)
    return Concatenated(
        [x.reshape((*shape[:axis], 1, *shape[axis:])) for x in values], axis
    )
