"""Ragged tensors as sparse ones, and as padded dense ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import reshape_like
from opwright.runtime.kernels.common import ragged
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.kernels.common.provenance import of_filled
from opwright.runtime.kernels.ragged._padding import copy_rows
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dims

# Values from which rows are padded through a mask, not by their coordinates.
MASKED_FROM = 1_000


class _Level(NamedTuple):
    """One ragged dimension: the row of each of its items, and the place in that row."""

    rows: Array
    places: Array

    @property
    def width(self) -> int:
        return int(self.places.max(initial=-1)) + 1


def _from_splits(nested: list[Array], values: Array, name: str) -> list[_Level]:
    ragged.require_nested_splits(nested, values, name)
    return [_Level(ragged.row_ids(each), ragged.positions(each)) for each in nested]


def _from_row_ids(count: int, nested: list[Array], values: Array) -> list[_Level]:
    require(count >= 0, f"the number of rows must not be negative, got {count}")
    levels = []
    for index, rows in enumerate(nested, 1):
        name = f"row_partition_tensors[{index}]"
        require_in_range(rows, count, name)
        ragged.require_sorted(rows, name)
        count = len(rows)
        levels.append(_Level(rows, np.arange(count) - np.searchsorted(rows, rows)))
    require(
        count == len(values),
        f"the last row ids must be one for each of the {len(values)} rows of values, "
        f"got {count}",
    )
    return levels


def _coordinates(levels: list[_Level]) -> list[Array]:
    """For each axis, the index along it of each row of the values."""
    items, columns = np.arange(len(levels[-1].rows)), []
    for level in reversed(levels):
        columns.append(level.places[items])
        items = level.rows[items]
    return [items, *reversed(columns)]


@shape_rule("RaggedTensorToSparse")
def _sparse_shape(splits: list[Spec], values: Spec) -> tuple[Shape, Shape, Shape]:
    for level in splits:
        ragged.row_count(level)
    rank = None
    if values.shape is not None:
        rank = len(splits) + len(values.with_rank_at_least(1))
    return (values.size, rank), (values.size,), (rank,)


@kernel("RaggedTensorToSparse")
def _to_sparse(splits: list[Array], values: Array) -> tuple[Array, Array, Array]:
    levels = _from_splits(splits, values, "rt_nested_splits")
    rows, *inner = np.indices(values.shape).reshape(values.ndim, values.size)
    indices = np.stack([*(each[rows] for each in _coordinates(levels)), *inner], 1)
    shape = [len(splits[0]) - 1, *(each.width for each in levels), *values.shape[1:]]
    return indices, values.ravel(), np.array(shape)


@register_gradient("RaggedTensorToSparse")
def _to_sparse_gradient(
    ops: Ops, op: Operation, _indices: None, grad: Tensor, _shape: None
) -> Gradients:
    *splits, values = op.inputs
    return [*[None] * len(splits), reshape_like(ops, grad, values)]


@shape_rule("RaggedTensorToTensor")
def _padded_shape(
    shape: Spec,
    values: Spec,
    default: Spec,
    partitions: list[Spec],
    *,
    row_partition_types: Sequence[str],
) -> Shape:
    ragged_rank = _ragged_rank(partitions, list(row_partition_types))
    asked = _asked_shape(shape)
    if values.shape is None:
        return asked
    inner = values.with_rank_at_least(1)[1:]
    if default.shape is not None and not _broadcasts(default.shape, inner):
        default.refuse(f"broadcast to a row of values, {shapes.show(inner)}")
    implied = (None,) * (1 + ragged_rank) + inner
    require(
        shapes.compatible(asked, implied),
        f"shape must agree with {shapes.show(implied)}, got {shapes.show(asked)}",
    )
    return shapes.merge(asked, implied)


def _ragged_rank(partitions: list[Spec], types: list[str]) -> int:
    count = len(partitions)
    if types == ["ROW_SPLITS"] * count:
        return len([ragged.row_count(splits) for splits in partitions])
    require(
        count > 1 and types == ["FIRST_DIM_SIZE", *["VALUE_ROWIDS"] * (count - 1)],
        f"row_partition_types must name the {count} tensors as all ROW_SPLITS, or as "
        f"FIRST_DIM_SIZE and then one or more VALUE_ROWIDS, got {types}",
    )
    partitions[0].with_rank(0)
    return len([rows.with_rank(1) for rows in partitions[1:]])


def _asked_shape(shape: Spec) -> Shape:
    if shape.shape == ():
        require(shape.as_int() in (-1, None), "a scalar shape must be -1")
    if not shape.shape or shape.size is None:
        return None
    sizes = shape.as_ints()
    require(
        all(size is None or size >= -1 for size in sizes),
        f"shape must hold sizes or -1, got {list(sizes)}",
    )
    return tuple(None if size == -1 else size for size in sizes)


def _broadcasts(source: Dims, target: Dims) -> bool:
    return len(source) <= len(target) and all(
        a in (1, None) or b in (a, None)
        for a, b in zip(source[::-1], target[::-1], strict=False)
    )


@kernel("RaggedTensorToTensor")
def _to_tensor(
    shape: Array,
    values: Array,
    default: Array,
    partitions: list[Array],
    *,
    row_partition_types: Sequence[str],
) -> Array:
    def blank(*sizes: int) -> Array:
        wanted = zip(sizes, [*shape.ravel().tolist(), *[-1] * len(sizes)], strict=False)
        dims = [size if given == -1 else given for size, given in wanted]
        require_fits((*dims, *values.shape[1:]), values.dtype)
        return np.full((*dims, *values.shape[1:]), default, values.dtype)

    if row_partition_types[0] == "ROW_SPLITS":
        count = len(partitions[0]) - 1
        if len(partitions) == 1 and len(values) >= MASKED_FROM:
            ragged.require_nested_splits(partitions, values, "row_partition_tensors")
            padded = blank(count, longest := int(np.diff(partitions[0]).max()))
            if len(padded) >= count and padded.shape[1] >= longest:
                copy_rows(values, partitions[0], padded)
                return padded
        levels = _from_splits(partitions, values, "row_partition_tensors")
    else:
        count = int(partitions[0])
        levels = _from_row_ids(count, partitions[1:], values)
    padded = blank(count, *(level.width for level in levels))
    sizes = padded.shape[: len(levels) + 1]
    columns = _coordinates(levels)
    fits = np.all([each < size for each, size in zip(columns, sizes, strict=True)], 0)
    if not fits.all():
        columns, values = [each[fits] for each in columns], values[fits]
    padded[tuple(columns)] = values
    return padded


@register_gradient("RaggedTensorToTensor")
def _to_tensor_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    shape, values, default, *partitions = op.inputs

    def pad(rows: Tensor, padding: Tensor) -> Tensor:
        types = op.attrs["row_partition_types"]
        return ops.ragged.ragged_tensor_to_tensor(
            shape, rows, padding, partitions, types
        )

    return [
        None,
        *of_filled(ops, grad, pad, values, default),
        *[None] * len(partitions),
    ]
