"""Ops that change some rows of a tensor without copying the rest."""

from functools import partial

import numpy as np

from opwright import (
    Context,
    Operation,
    Spec,
    UnimplementedError,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor
from opwright.runtime.authoring.symbolic import size_of
from opwright.runtime.compute.buffer_pool import CACHE_LINE
from opwright.runtime.compute.compiled import can_compile, compiled
from opwright.runtime.compute.prefetching import LEADING_BYTES, prefetch
from opwright.runtime.compute.sums import accumulator_at, combine_at
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.ops.registry import interfaces

# Elements of `v` from which the compiled loop is used; see docs/compiler.md.
COMPILED_FROM = 100_000
_ROWS_AHEAD = 16


@shape_rule("InplaceAdd", "InplaceSub", "InplaceUpdate")
def _shape(x: Spec, i: Spec, v: Spec) -> Shape:
    (count,) = i.with_rank(1)
    v.with_shape((count, *x.with_rank_at_least(1)[1:]))
    return x.shape


def _prepared(x: Array, i: Array, v: Array, context: Context) -> tuple[Array, ...]:
    """The array to write into, and rows and values that do not alias it."""
    require_in_range(i, len(x), "i", start=-len(x))
    y = context.writable(x)
    rows = i % len(x) if i.size and i.min() < 0 else i
    return y, *(a.copy() if np.may_share_memory(a, y) else a for a in (rows, v))


@kernel("InplaceUpdate")
def _update(x: Array, i: Array, v: Array, *, context: Context) -> Array:
    y, rows, values = _prepared(x, i, v, context)
    y[rows] = values
    return y


def _accumulate(
    subtract: bool, /, x: Array, i: Array, v: Array, *, context: Context
) -> Array:
    if x.dtype.kind in "bO":
        raise UnimplementedError("x must hold numbers; InplaceUpdate takes any dtype")
    y, rows, values = _prepared(x, i, v, context)
    is_plain = v.size >= COMPILED_FROM and can_compile(y) and y.flags.c_contiguous
    if is_plain and accumulator_at(y.dtype, rows) == y.dtype:
        table, updates = y.reshape(len(y), -1), values.reshape(len(rows), -1)
        _accumulate_compiled(table, rows, updates, subtract)
    else:
        combine_at(np.subtract if subtract else np.add, y, rows, values)
    return y


kernel("InplaceAdd")(partial(_accumulate, False))
kernel("InplaceSub")(partial(_accumulate, True))


def _accumulate_compiled(
    table: Array, rows: Array, updates: Array, subtract: bool
) -> None:
    """Splits the updates among threads or, if a row repeats, splits the table."""

    def by_update(start: int, stop: int) -> None:
        _accumulate_rows(table, rows, updates, np.arange(start, stop), subtract)

    def by_row(start: int, stop: int) -> None:
        positions = np.flatnonzero((start <= rows) & (rows < stop))
        _accumulate_rows(table, rows, updates, positions, subtract)

    # Finding out takes a bit per row of the table, which few updates do not repay.
    if len(table) // 8 <= updates.nbytes and _are_distinct(rows, len(table)):
        in_parallel(by_update, len(rows))
    else:
        in_parallel(by_row, len(table))


@compiled()
def _are_distinct(rows: Array, stop: int) -> bool:
    seen = np.zeros(stop // 8 + 1, np.uint8)
    for row in rows:
        byte, bit = row >> 3, 1 << (row & 7)
        if seen[byte] & bit:
            return False
        seen[byte] |= bit
    return True


@compiled()
def _accumulate_rows(
    table: Array, rows: Array, updates: Array, positions: Array, subtract: bool
) -> None:
    targets, sources = np.intp(table.ctypes.data), np.intp(updates.ctypes.data)
    ahead = min(table.strides[0], LEADING_BYTES) + 1  # a row may straddle one more line
    for step in range(len(positions)):
        if step + _ROWS_AHEAD < len(positions):
            coming = positions[step + _ROWS_AHEAD]
            target = targets + rows[np.uintp(coming)] * table.strides[0]
            source = sources + coming * updates.strides[0]
            for offset in range(0, ahead, CACHE_LINE):
                prefetch(target + offset)
                prefetch(source + offset)
        position = np.uintp(positions[step])  # unsigned, so no test for wrapping
        row = np.uintp(rows[position])
        for column in range(table.shape[1]):
            old, update = table[row, column], updates[position, column]
            table[row, column] = old - update if subtract else old + update


@register_gradient("InplaceAdd", "InplaceSub")
def _accumulate_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    def of_v() -> Tensor:
        rows = ops.array.gather(grad, _rows(ops, op), 0)
        return -rows if op.type == "InplaceSub" else rows

    return grad, None, of_v


@register_gradient("InplaceUpdate")
def _update_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, i, v = op.inputs

    def of_v() -> Tensor:
        # Of the updates to one row only the last shows in the result.
        rows, count = _rows(ops, op), size_of(ops, x, 0)
        order = ops.math.range(0, size_of(ops, i, 0), 1)
        last = ops.math.unsorted_segment_max(order, rows, count)
        shows = ops.math.equal(ops.array.gather(last, rows, 0), order)
        return ops.math.select_v1(
            shows, ops.array.gather(grad, rows, 0), ops.array.zeros_like(v)
        )

    def of_x() -> Tensor:
        copy = ops.array.snapshot(grad)
        return ops.array.inplace_update(copy, i, ops.array.zeros_like(v))

    return of_x, None, of_v


def _rows(ops: Ops, op: Operation) -> Tensor:
    x, i, _ = op.inputs
    rows: Tensor = i % size_of(ops, x, 0)
    return rows


interfaces("InplaceUpdate", "InplaceAdd", "InplaceSub", writes_input=True)
