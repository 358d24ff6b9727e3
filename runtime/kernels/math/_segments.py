"""Combining the rows that share a segment id, and sending rows back to their ids."""

import math
from functools import partial
from typing import Any

import numpy as np

from opwright import InvalidArgumentError
from opwright.authoring import Array, Ops, Tensor
from opwright.runtime.authoring.symbolic import shape_of
from opwright.runtime.compute import sums
from opwright.runtime.compute.buffer_pool import CACHE_LINE, aligned_empty
from opwright.runtime.compute.compiled import compiled, may_run_generated_code
from opwright.runtime.compute.precision import widened
from opwright.runtime.compute.prefetching import LEADING_BYTES, prefetch
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.values.memory import require_fits

SUM, PRODUCT, MAXIMUM, MINIMUM = range(4)
_UFUNCS: tuple[np.ufunc, ...] = (np.add, np.multiply, np.maximum, np.minimum)

# Elements of the data from which the compiled loop is used; see docs/compiler.md.
COMPILED_FROM = 100_000
# A batch of rows has a table of its own, which only this much work makes worthwhile.
_ROWS_PER_SEGMENT = 32
_ELEMENTS_PER_BATCH = 500_000
_MAX_BATCHES = 8
_ROWS_AHEAD = 32


def combine(how: int, data: Array, ids: Array, count: int, initial: Any) -> Array:
    """A row per segment: `initial` combined with the rows of `data` that have its id.

    Rows with a negative id are dropped. 16-bit floats are combined in float32, and
    long float32 sums in float64.
    """
    data, row_shape = widened(data), data.shape[ids.ndim :]
    require_fits((count, *row_shape), data.dtype)
    rows, ids = data.reshape(ids.size, math.prod(row_shape)), ids.reshape(-1)
    is_compiled = data.size >= COMPILED_FROM and may_run_generated_code()
    method = _combine_compiled if is_compiled else _combine_plainly
    dtype = sums.accumulator_at(data.dtype, ids) if how == SUM else data.dtype
    underflows: list[object] = []
    with np.errstate(under="call", call=lambda *_: underflows.append(True)):
        table = method(how, rows, ids, count, dtype.type(initial))
    table = table.reshape(count, rows.shape[1])
    if how == PRODUCT and dtype.kind in "fc" and table.size:
        _redo_out_of_range(table, rows, ids, bool(underflows))
    return table.reshape(count, *row_shape)


def _redo_out_of_range(
    table: Array, rows: Array, ids: Array, underflowed: bool
) -> None:
    """Recomputes each product in which a partial product may have left the range."""
    sizes, limits = abs(table), np.finfo(table.dtype)
    if sizes.min() >= limits.tiny and sizes.max() <= limits.max and not underflowed:
        return
    is_suspect = ~((sizes >= limits.tiny) & (sizes <= limits.max)) | underflowed
    matters = (ids >= 0) & is_suspect.any(1)[ids.clip(0)]
    add = partial(combine, SUM, ids=ids[matters], count=len(table), initial=0)
    redone = sums.product_by_logarithms(add, rows[matters])
    # Logarithms round more, so a product that they confirm is kept.
    is_wrong = is_suspect & ~np.isclose(table, redone, rtol=64 * limits.eps, atol=0)
    if table.dtype.kind == "c":  # an infinite one has no phase
        is_wrong &= ~np.isnan(redone)
    table[is_wrong] = redone[is_wrong]


def segment_totals(data: Array, ids: Array, count: int, power: float = 0) -> Any:
    """Each segment's sum of floats, divided by its number of rows to the `power`."""

    def add(data: Array) -> Array:
        return scaled(power, combine(SUM, data, ids, count, 0), ids)

    return sums.without_overflow(add, widened(data), ids.size)


def scaled(power: float, table: Array, ids: Array) -> Array:
    """Each row of `table` divided by the size of its segment to the `power`."""
    if not power:
        return table
    sizes = segment_sizes(ids, len(table), table.ndim).clip(1)
    quotients: Array = table / (sizes**power).astype(table.dtype)
    return quotients


def _combine_plainly(
    how: int, rows: Array, ids: Array, count: int, initial: Any
) -> Array:
    _require_below(ids, count)
    if ids.size and ids.min() < 0:
        rows, ids = rows[ids >= 0], ids[ids >= 0]
    width = rows.shape[1]
    table = np.full(count * width, initial)
    if rows.size:
        # `ufunc.at` is quick only on vectors.
        cells = ids.astype(np.intp)[:, None] * width + np.arange(width)
        _UFUNCS[how].at(
            table, cells.reshape(-1), rows.astype(table.dtype, copy=False).reshape(-1)
        )
    return table


def _combine_compiled(
    how: int, rows: Array, ids: Array, count: int, initial: Any
) -> Array:
    # The sizes alone fix the batches, so no bit depends on the number of threads.
    worthwhile = min(
        len(rows) // (_ROWS_PER_SEGMENT * count + 1), rows.size // _ELEMENTS_PER_BATCH
    )
    batches = min(max(worthwhile // 2 * 2, 1), _MAX_BATCHES)
    tables = aligned_empty((batches, count, rows.shape[1]), initial.dtype)
    rows, ids = np.ascontiguousarray(rows), np.ascontiguousarray(ids)
    accumulate = _accumulate_scalars if rows.shape[1] == 1 else _accumulate_rows
    loop = _order_rows if how in (MAXIMUM, MINIMUM) else accumulate

    def combine_batches(start: int, stop: int) -> None:
        for batch in range(start, stop):
            part = slice(len(ids) * batch // batches, len(ids) * (batch + 1) // batches)
            tables[batch].fill(initial)
            if not loop(how, tables[batch], rows[part], ids[part]):
                _require_below(ids, count)

    in_parallel(combine_batches, batches)
    total: Array = (
        _UFUNCS[how].reduce(tables, 0, tables.dtype) if batches > 1 else tables
    )
    return total


@compiled()
def _accumulate_rows(how: int, table: Array, rows: Array, ids: Array) -> bool:
    """Adds or multiplies rows into `table`; false at the first id past its end."""
    count, width = np.uint64(len(table)), table.shape[1]
    targets, sources = np.intp(table.ctypes.data), np.intp(rows.ctypes.data)
    row_bytes, target_bytes = width * rows.itemsize, width * table.itemsize
    ahead = min(row_bytes, LEADING_BYTES) // CACHE_LINE * CACHE_LINE
    for row in range(len(ids)):
        coming = row + _ROWS_AHEAD
        if coming < len(ids):
            for offset in range(0, ahead, CACHE_LINE):
                prefetch(targets + np.intp(ids[coming]) * target_bytes + offset)
                prefetch(sources + coming * row_bytes + offset)
        segment = np.uint64(ids[row])  # unsigned, so that one test covers both ends
        if segment >= count:
            if ids[row] >= 0:
                return False
        elif how == SUM:
            for column in range(width):
                table[segment, column] += rows[row, column]
        else:
            for column in range(width):
                table[segment, column] *= rows[row, column]
    return True


@compiled()
def _accumulate_scalars(how: int, table: Array, rows: Array, ids: Array) -> bool:
    """As `_accumulate_rows`, for rows of one element."""
    count, cells, values = np.uint64(len(table)), table.reshape(-1), rows.reshape(-1)
    for row in range(len(ids)):
        segment = np.uint64(ids[row])
        if segment < count:
            total, value = cells[segment], values[row]
            cells[segment] = total + value if how == SUM else total * value
        elif ids[row] >= 0:
            return False
    return True


@compiled()
def _order_rows(how: int, table: Array, rows: Array, ids: Array) -> bool:
    """As `_accumulate_rows`, for maxima and minima, which complex numbers lack."""
    count, width = table.shape
    for row in range(len(ids)):
        segment = ids[row]
        if segment >= count:
            return False
        if segment >= 0:
            for column in range(width):
                best, value = table[segment, column], rows[row, column]
                wins = value > best if how == MAXIMUM else value < best
                table[segment, column] = value if wins | (value != value) else best
    return True


def _require_below(ids: Array, count: int) -> None:
    if ids.size and int(ids.max()) >= count:
        raise InvalidArgumentError(
            f"segment_ids must be below num_segments, {count}, "
            f"got {ids[ids >= count][0]}"
        )


def sorted_count(ids: Array) -> int:
    """The number of segments that `ids` implies; they must be sorted."""
    if not ids.size:
        return 0
    falls = np.flatnonzero(ids[1:] < ids[:-1])
    if falls.size:
        at = falls[0]
        raise InvalidArgumentError(
            f"segment_ids must be sorted, got {ids[at + 1]} after {ids[at]}"
        )
    if ids[0] < 0:
        raise InvalidArgumentError(f"segment_ids must not be negative, got {ids[0]}")
    return int(ids[-1]) + 1


def segment_sizes(ids: Array, count: int, rank: int) -> Array:
    """The rows in each segment, shaped to broadcast with a result of this rank."""
    require_fits((count,), np.intp)
    return np.bincount(ids, minlength=count).reshape(count, *[1] * (rank - 1))


def filled_row(ops: Ops, table: Tensor, value: int) -> Tensor:
    """A table of one row, shaped like those of `table` and holding `value`."""
    shape = ops.array.concat([[1], shape_of(ops, table)[1:]], 0)
    return ops.array.fill(shape, np.array(value, table.dtype))


def rows_or(ops: Ops, table: Tensor, ids: Tensor, default: Tensor) -> Tensor:
    """The rows `ids` of `table`, and the row of `default` where an id is -1."""
    return ops.array.gather(ops.array.concat([default, table], 0), ids + 1, 0)
