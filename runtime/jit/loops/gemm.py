"""Matmuls on a GEMM microkernel, which keeps a tile of the result in registers.

The left matrix is read in place, so it may be any view: a transpose, or the windows of
a convolution. The right one is read in panels of a few vectors' width. Each sum is
added up in the same order, whatever the microkernel's shape.
"""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops import elementwise
from opwright.runtime.jit.loops.formulas import BoundEpilogue, Epilogue, Store
from opwright.runtime.jit.loops.packing import Panels
from opwright.runtime.jit.loops.tasks import (
    Arguments,
    Index,
    Task,
    even_part,
    index_arguments,
)
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div, deferred, same, typical
from opwright.runtime.jit.values import Pointer, Value
from opwright.runtime.jit.views import View, merged

# Rows and vectors, by the number of registers. The tile and a panel's row must fit.
_FEW_ROWS = (2, 4), (2, 3), (2, 2), (1, 8), (1, 6), (1, 4), (1, 3), (1, 2), (1, 1)
_SHAPES = {
    16: ((6, 2), (5, 2), (4, 3), (8, 1), *_FEW_ROWS),
    32: ((6, 4), (5, 4), (8, 3), (8, 2), (8, 1), *_FEW_ROWS),
}
_MANY_ROWS = 240  # what a symbolic number of rows is taken to be
# A longer sum is added up in runs, so that it does not drift.
_LONG_SUM, _RUN = 1024, 512
_CHUNK_WORK = 2**20  # multiplications
_CHUNK_ROWS = 256  # at most, since their offsets are kept on the stack
_CACHED = 2**16  # floats of the left matrix that stay in the cache from panel to panel
_UNROLLED = 4  # terms
_SHALLOW = 10  # a shorter run of terms, as in a model's first layer, is unrolled whole
_LINE = 16  # floats in a cache line


class Microkernel(NamedTuple):
    """The shape of a tile: `rows` by `vectors` of so many `lanes`."""

    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes

    def cycles(self, rows: int, columns: int) -> float:
        """An estimate of a matmul's time, for each term of its sums."""
        multiplying = max(self.rows * self.vectors, 9)  # fewer wait on each other
        loading = self.rows + 2 * self.vectors
        tiles = ceil_div(rows, self.rows) * ceil_div(columns, self.columns)
        return tiles * (max(multiplying, loading) + loading / 16)


def panel_width(columns: int) -> int:
    """The width in which to pack a matrix. One packed copy serves any left matrix."""
    columns = typical(columns, 2 * processor().lanes)
    return min(_microkernels(), key=lambda x: x.cycles(_MANY_ROWS, columns)).columns


def best_microkernel(rows: int, columns: int, panel: int | None) -> Microkernel | None:
    """The fastest that reads whole panels of this width, or else rows in place."""
    rows = typical(rows, _MANY_ROWS)
    if panel is None:
        columns = typical(columns, 1)
        fitting = [x for x in _microkernels() if not columns % x.columns]
    else:
        columns = ceil_div(typical(columns, 1), panel) * panel
        fitting = [
            x for x in _microkernels() if not (x.columns % panel or columns % x.columns)
        ]
    return min(fitting, key=lambda x: x.cycles(rows, columns), default=None)


def _microkernels() -> list[Microkernel]:
    target = processor()
    return [Microkernel(*shape, target.lanes) for shape in _SHAPES[target.registers]]


def in_strips(left: View, summed: int) -> tuple[View, list[Task]]:
    """Copies a transposed left matrix so that successive terms are in successive lines.

    Far apart, they would evict each other from the cache.
    """
    axis = len(left.shape) - summed - 1
    rows = typical(left.shape[axis], 1) if axis >= 0 else 1
    is_far = typical(left.strides[-1], 0) > 4 * _LINE
    if not is_far or rows % _LINE or not same(left.strides[axis], 1):
        return left, []
    split = left.reshaped(
        (*left.shape[:axis], rows // _LINE, _LINE, *left.shape[axis + 1 :])
    )
    if split is None:
        return left, []
    order = [*range(axis + 1), *range(axis + 2, len(split.shape)), axis + 1]
    strips = View.new(split.transposed(order).shape)
    tasks = elementwise.copy(split.transposed(order), strips)
    return strips.transposed(np.argsort(order).tolist()), tasks


class _Given(NamedTuple):
    """The first arguments. The terms of a sum lie in runs of `depth`, `step` apart."""

    left: Any
    depth: Any
    step: Any
    right: Any
    panel_stride: Any
    term_stride: Any
    rows: Any
    columns: Any
    block_rows: Any
    block_columns: Any
    order: Any  # 2 to go through the blocks column by column, and else 1
    fetch_stride: Any


class _Kind(NamedTuple):
    """What a loop's code depends on."""

    microkernel: Microkernel
    panel: int
    is_packed: bool
    step: int | None  # if it is worth code of its own
    depth: int | None  # likewise
    tap_axes: int  # the axes of the terms, apart from the last
    is_long: bool


def multiply(
    left: View,
    right: Panels,
    summed: int,
    columns: int,
    microkernel: Microkernel,
    epilogue: BoundEpilogue,
) -> Task:
    """`left` is `(*batch, *rows, *terms)`, with `summed` axes of terms."""
    panels, rank = right.view.checked(), len(right.view.shape) - 3
    batch, end = left.shape[:rank], len(left.shape) - summed
    panels = panels.broadcast((*batch, *panels.shape[rank:]))
    sizes, (steps,) = merged(left.shape[end:], [left.strides[end:]])
    row_sizes, row_steps = merged(left.shape[rank:end], [left.strides[rank:end]])
    batch, starts = merged(batch, [left.strides[:rank], panels.strides[:rank]])
    rows, terms = math.prod(row_sizes), math.prod(sizes)
    *blocks, chunks = _blocks(math.prod(batch), rows, terms, columns, microkernel)
    panel_stride, term_stride = panels.strides[-3:-1]
    given = left.checked(), sizes[-1], steps[-1], panels, panel_stride, term_stride
    arguments = [
        *_Given(*given, rows, columns, *blocks),
        *(n for axis in zip(sizes[:-1], steps[:-1], strict=True) for n in axis),
        *epilogue.arguments,
        *index_arguments(batch, *starts),
        *index_arguments(row_sizes, *row_steps),
    ]
    step = steps[-1] if typical(steps[-1], -1) in (0, 1, _LINE) else None
    is_long = typical(terms, _LONG_SUM + 1) > _LONG_SUM
    width, tap_axes = panels.shape[-1], len(sizes) - 1
    depth = sizes[-1] if tap_axes and typical(sizes[-1], _SHALLOW) < _SHALLOW else None
    kind = _Kind(microkernel, width, right.is_packed, step, depth, tap_axes, is_long)
    return Task(_gemm(kind, epilogue.epilogue), chunks, arguments)


@deferred
def _blocks(
    products: int, rows: int, terms: int, columns: int, tile: Microkernel
) -> tuple[int, ...]:
    """The last four fields of `_Given`, and the number of chunks."""
    down, across = -(-rows // tile.rows), -(-columns // tile.columns)
    # A chunk with few rows takes as long to read its panels as to multiply.
    work = (terms + 16) * max(tile.rows, 4) * tile.columns
    total = products * down * across * work
    tiles = max(min(_CHUNK_WORK, max(total // 16, 2**16)) // work, 1)
    tall = min(max(_CACHED // (terms * tile.rows), 12), _CHUNK_ROWS // tile.rows)
    if columns <= rows:
        tall = min(tall, max(tiles // across, 8))
    height = even_part(down, tall)
    width = even_part(across, tiles // height)
    if products * -(-down // height) * -(-across // width) in (3, 5, 7):
        height = -(-height // 2)  # or one thread would wait for the other's last
    return (
        height * tile.rows,
        width * tile.columns,
        2 if columns > rows else 1,  # each thread has its own part of the larger matrix
        min(-(-_UNROLLED * tile.columns // height), _LINE),
        products * -(-down // height) * -(-across // width),
    )


@machine_code
def _gemm(kind: _Kind, epilogue: Epilogue) -> Code:
    code, tile = Code(), kind.microkernel
    words, chunk = Arguments(code), code.parameters[1]
    given = _Given(*words.take(len(_Given._fields)))
    if kind.is_packed:
        given = given._replace(term_stride=kind.panel)
    if kind.step is not None:
        given = given._replace(step=kind.step)
    taps = [words.take(2) for _ in range(kind.tap_axes)]
    store = Store(code, epilogue, words)
    batch_index, row_index = Index(code, words, 2), Index(code, words, 1)
    down = (given.rows + given.block_rows - 1) // given.block_rows
    across = (given.columns + given.block_columns - 1) // given.block_columns
    product, block = chunk // (down * across), chunk % (down * across)
    by_columns = given.order > 1
    top = by_columns.select(block % down, block // across) * given.block_rows
    first = by_columns.select(block // down, block % across) * given.block_columns
    bottom = (top + given.block_rows).at_most(given.rows)
    last = (first + given.block_columns).at_most(given.columns)
    left_start, right_start = batch_index.offsets(product)
    left = code.elements_at(given.left) + left_start
    right = code.elements_at(given.right) + right_start
    row_offsets = _row_offsets(code, row_index, top, bottom)
    sums = code.on_stack(tile.rows * tile.columns)
    with code.range(first, last, tile.columns) as column:
        panel = right + column // kind.panel * given.panel_stride
        # The tiles of one panel prefetch the next between them, a little for each term.
        fetched = Variable(code, given.panel_stride * (tile.columns // kind.panel))
        with code.range(top, bottom, tile.rows) as row:
            rows = [
                left + (row_offsets + (row + each).at_most(bottom - 1)).load_word()
                for each in range(tile.rows)
            ]
            with code.range(row, (row + tile.rows).at_most(bottom)) as each:
                for line in range(0, tile.columns, _LINE):
                    store.prefetch(product * given.rows + each, column + line)
            _add_up(code, kind, given, taps, rows, panel, fetched, sums)
            stop = (last - column).at_most(tile.columns)
            for place, width in code.vectors(0, stop, tile.lanes, min(tile.vectors, 4)):
                with code.range(0, (bottom - row).at_most(tile.rows)) as each:
                    total = (sums + each * tile.columns + place).load(
                        width.lanes, False
                    )
                    store(
                        product * given.rows + row + each, column + place, total, width
                    )
    return code


def _row_offsets(code: Code, index: Index, top: Value, bottom: Value) -> Pointer:
    """A table of the offsets of a chunk's rows, indexed from `top`."""
    table = code.on_stack(_CHUNK_ROWS, "int64") + (0 - top)
    size, stride = index.axes[0], index.axes[1]
    with code.range(top // size * size, bottom, size) as first:
        (start,) = index.offsets(first)
        with code.range(first.at_least(top), (first + size).at_most(bottom)) as row:
            (table + row).store_word(start + (row - first) * stride)
    return table


def _add_up(
    code: Code,
    kind: _Kind,
    given: _Given,
    taps: Sequence[Sequence[Value]],
    rows: Sequence[Pointer],
    panel: Pointer,
    fetched: Variable,
    sums: Pointer,
) -> None:
    """Emits the microkernel itself, which writes one tile of the result into `sums`."""
    tile, lanes = kind.microkernel, kind.microkernel.lanes
    totals = [
        Variable(code, code.vector(0, lanes)) for _ in rows for _ in range(tile.vectors)
    ]
    places = [sums + index * lanes for index in range(len(totals))]
    columns = [
        given.panel_stride * (column // kind.panel) + column % kind.panel
        for column in range(0, tile.columns, lanes)
    ]
    with contextlib.ExitStack() as loops:
        tap, offset = code.word(0), code.word(0)
        for size, stride in taps:
            index = loops.enter_context(code.range(0, size))
            tap, offset = tap * size + index, offset + index * stride
        start, stop = code.word(0), given.depth
        if kind.is_long:
            start = loops.enter_context(code.range(0, given.depth, _RUN))
            stop = (start + _RUN).at_most(given.depth)
        starts = [row + offset for row in rows]
        lines = panel + tap * given.depth * given.term_stride
        runs = code.unrolled(start, stop, _UNROLLED, 1)
        for first, count in [(start, kind.depth)] if kind.depth else runs:
            (panel + fetched.value).prefetch()
            fetched.value += given.fetch_stride
            for term in (first + each for each in range(count)):
                line = lines + term * given.term_stride
                vectors = [(line + column).load(lanes) for column in columns]
                remaining = iter(totals)
                for row in starts:
                    factor = (row + term * given.step).splat(lanes)
                    for vector, total in zip(vectors, remaining, strict=False):
                        total.value = factor.fma(vector, total.value)
        if kind.is_long:
            with code.when(tap + start > 0):
                for place, total in zip(places, totals, strict=True):
                    total.value += place.load(lanes, is_invariant=False)
            for place, total in zip(places, totals, strict=True):
                place.store(total.value)
                total.value = code.vector(0, lanes)
    if not kind.is_long:
        for place, total in zip(places, totals, strict=True):
            place.store(total.value)
