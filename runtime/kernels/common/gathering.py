"""Taking slices by their position along one axis, for tensors and for variables."""

import math
from typing import Any

import numpy as np

from opwright import Spec
from opwright.authoring import Array, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import (
    cast_to,
    rank_of,
    reshape_like,
    shape_of,
    size_of,
)
from opwright.runtime.compute.compiled import may_run_generated_code
from opwright.runtime.compute.splitting import SPLIT_FROM, in_blocks
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require

_WIDE_ROW = 256  # bytes; NumPy takes narrower ones as fast as compiled code


def gathered_shape(
    params: Spec, indices: Spec, axis: int | None, batch_dims: int = 0
) -> Shape:
    """The shape that `gather` gives; `axis` is None while it is unknown."""
    dims = params.with_rank_at_least(1)
    along = None if axis is None else shapes.axis_index(axis, len(dims))
    require(
        abs(batch_dims) <= indices.rank,
        f"batch_dims must be in [{-indices.rank}, {indices.rank}], got {batch_dims}",
    )
    batch = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    params.with_rank_at_least(batch + 1)
    index_dims = indices.with_shape(dims[:batch] + (None,) * (indices.rank - batch))
    if along is None:
        return index_dims[:batch] + (None,) * (len(dims) + indices.rank - 2 * batch - 1)
    require(
        along >= batch, f"axis must not be among the {batch} batch_dims, got {axis}"
    )
    return (
        index_dims[:batch] + dims[batch:along] + index_dims[batch:] + dims[along + 1 :]
    )


def gather(params: Array, indices: Array, axis: int, batch_dims: int = 0) -> Array:
    """The slices of `params` at `indices`, for shapes that `gathered_shape` accepts."""
    axis %= params.ndim
    batch = batch_dims + indices.ndim if batch_dims < 0 else batch_dims
    before, size, after = (
        params.shape[:axis],
        params.shape[axis],
        params.shape[axis + 1 :],
    )
    shape = before + indices.shape[batch:] + after
    if 0 in shape:
        return np.empty(shape, params.dtype)
    require_in_range(indices, size)
    if not batch and math.prod(before) == 1:
        return _take_rows(params.reshape(size, *after), indices).reshape(shape)
    if not batch:
        return params.take(indices.reshape(-1), axis).reshape(shape)
    count = math.prod(before[:batch])
    starts = np.arange(0, math.prod(before) * size, size).reshape(count, -1, 1)
    rows = starts + indices.reshape(count, 1, -1)
    return _take_rows(params.reshape(-1, math.prod(after)), rows).reshape(shape)


def _take_rows(table: Array, indices: Array) -> Array:
    """The rows at `indices`, which have been checked."""
    rows = indices.reshape(-1)
    if table.dtype.kind == "O" or not table.flags.c_contiguous:
        return table.take(rows, 0)
    shape, row = (len(rows), *table.shape[1:]), table[:1]
    is_wide = row.nbytes >= _WIDE_ROW and row.nbytes % 4 == 0
    if is_wide and math.prod(shape) >= SPLIT_FROM and may_run_generated_code():
        from opwright.runtime.jit.gather import look_up  # loads LLVM

        # A copy keeps every bit, so any dtype can travel as floats.
        floats = table.reshape(len(table), -1).view(np.float32)
        return look_up(floats, rows).view(table.dtype).reshape(shape)
    output = np.empty(shape, table.dtype)
    # Asked to check the indices, NumPy would write to a buffer first.
    in_blocks(
        lambda part: table.take(rows[part], 0, output[part], "clip"),
        len(rows),
        output.size,
        one_pass=True,
    )
    return output


def gather_gradient(
    ops: Ops,
    grad: Tensor,
    params: Tensor,
    indices: Tensor,
    axis: Any,
    batch_dims: int = 0,
) -> Tensor:
    """Adds each slice of `grad` to the place in `params` that it was gathered from.

    `axis` is an int or a scalar operand. The values of `params` are not read, unless
    they are variants.
    """
    is_variant = params.dtype is dtypes.variant
    if isinstance(axis, int) and axis == 0 and not is_variant:
        rows = indices if indices.dtype is np.int32 else cast_to(ops, indices, np.int64)
        return ops.math.unsorted_segment_sum(grad, rows, size_of(ops, params, 0))

    # As a matrix with a row for each slice, `params` is gathered along axis 0.
    axis = axis if isinstance(axis, int) else cast_to(ops, axis, np.int32)
    axis %= rank_of(ops, params)
    batch = batch_dims + rank_of(ops, indices) if batch_dims < 0 else batch_dims
    dims, index_dims = (shape_of(ops, x, np.int64) for x in (params, indices))
    count, outer, picks, width = (
        ops.math.prod(sizes, 0)
        for sizes in (
            dims[:batch],
            dims[batch:axis],
            index_dims[batch:],
            dims[axis + 1 :],
        )
    )
    size, blocks = dims[axis], count * outer
    starts = ops.array.reshape(ops.math.range(0, blocks, 1) * size, [count, outer, 1])
    rows = starts + ops.array.reshape(
        cast_to(ops, indices, np.int64), [count, 1, picks]
    )
    slices = ops.array.reshape(grad, [count, outer, picks, width])
    total: Tensor
    if is_variant:
        blank = ops.array.reshape(ops.array.zeros_like(params), [blocks * size, width])
        total = ops.array.tensor_scatter_add(blank, rows[..., None], slices)
    else:
        total = ops.math.unsorted_segment_sum(slices, rows, blocks * size)
    return reshape_like(ops, total, params)
