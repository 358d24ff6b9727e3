"""The matrix tile, which keeps a few rows and columns of a product in registers.

The left factor is read where it lies, through tables of offsets, so it may be any view:
a transpose, or the windows of a convolution. The right one is read in panels as wide
as the tile. Each sum is added up in order, whatever the tile's shape.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops import elementwise
from opwright.runtime.jit.loops.formulas import BoundEpilogue, Epilogue, Store
from opwright.runtime.jit.loops.tasks import (
    Task,
    ceil_div,
    even_part,
    read_arguments,
)
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.values import FLOAT, Pointer, Value
from opwright.runtime.jit.views import View, merged, offsets

# Rows and vectors by the number of registers: the sums, a panel's row and a factor fit.
_FEW_ROWS = (2, 4), (1, 8), (1, 4), (1, 2), (1, 1)
_SHAPES = {
    16: ((6, 2), (5, 2), (4, 3), (8, 1), *_FEW_ROWS),
    32: ((6, 4), (5, 4), (8, 3), (8, 2), (8, 1), *_FEW_ROWS),
}
# A longer sum is added up in runs, so that it does not drift.
_LONG_SUM, _RUN = 1024, 512
_CHUNK_WORK = 2**20  # multiplications
_CACHED = 2**16  # floats of the left factor that stay in the cache from panel to panel
_UNROLLED = 4  # terms
_LINE = 16  # floats in a cache line


class Microkernel(NamedTuple):
    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes

    def cycles(self, rows: int, columns: int) -> float:
        """An estimate for each term of a product's sums."""
        multiplying = max(self.rows * self.vectors, 9)  # fewer wait on each other
        loading = self.rows + 2 * self.vectors
        tiles = ceil_div(rows, self.rows) * ceil_div(columns, self.columns)
        return tiles * (max(multiplying, loading) + loading / 16)


def best_microkernel(
    rows: int, columns: int, whole_panels: bool = False
) -> Microkernel:
    """The fastest for a product: of those that divide its columns, if that is asked."""
    target = processor()
    tiles = [Microkernel(*shape, target.lanes) for shape in _SHAPES[target.registers]]
    whole = [each for each in tiles if whole_panels and not columns % each.columns]
    return min(whole or tiles, key=lambda each: each.cycles(rows, columns))


class Panels(NamedTuple):
    """The right factor, as `(*batch, panel, term, column)`."""

    view: View
    is_packed: bool


def in_place(right: View, tile: Microkernel) -> Panels | None:
    """A factor of `(*batch, terms, columns)` as it lies, if the tile can read it."""
    *batch, terms, columns = right.shape
    if right.strides[-1] != 1 or columns % tile.columns:
        return None
    shape = (*batch, columns // tile.columns, terms, tile.columns)
    strides = (*right.strides[:-2], tile.columns, *right.strides[-2:])
    is_packed = right.strides[-2] == tile.columns
    return Panels(right._replace(shape=shape, strides=strides), is_packed)


def pack(right: View, tile: Microkernel) -> tuple[View, list[Task]]:
    """Copies such a factor so that each panel is in one piece, filled up with 0."""
    *batch, terms, columns = right.shape
    whole, rest = divmod(columns, tile.columns)
    packed = View.new((*batch, whole + bool(rest), terms, tile.columns))
    strides = (
        *right.strides[:-2],
        tile.columns * right.strides[-1],
        *right.strides[-2:],
    )
    source = right._replace(shape=packed.shape, strides=strides)
    tasks = []
    if whole:
        tasks += elementwise.copy(*(x.sliced(-3, 0, whole) for x in (source, packed)))
    if rest:
        source, last = (x.sliced(-3, whole, 1) for x in (source, packed))
        tasks += elementwise.copy(View.of(np.zeros((), np.float32)), last)
        tasks += elementwise.copy(*(x.sliced(-1, 0, rest) for x in (source, last)))
    return packed, tasks


def in_strips(left: View, summed: int) -> tuple[View, list[Task]]:
    """Copies a transposed left factor so that successive terms are in successive lines.

    Far apart, they would crowd each other out of the cache.
    """
    axis = len(left.shape) - summed - 1
    rows = left.shape[axis] if axis >= 0 else 1
    if left.strides[-1] <= 4 * _LINE or rows % _LINE or left.strides[axis] != 1:
        return left, []
    split = left.reshaped(
        (*left.shape[:axis], rows // _LINE, _LINE, *left.shape[axis + 1 :])
    )
    assert split is not None
    order = [*range(axis + 1), *range(axis + 2, len(split.shape)), axis + 1]
    strips = View.new(split.transposed(order).shape)
    tasks = elementwise.copy(split.transposed(order), strips)
    return strips.transposed(np.argsort(order).tolist()), tasks


class _Arguments(NamedTuple):
    left: Any
    batch_offsets: Any  # for each product of the batch, into the left and the right
    row_offsets: Any
    tap_offsets: Any  # a sum's terms lie in `taps` runs of `depth`, `step` apart
    taps: Any
    depth: Any
    step: Any
    right: Any
    panel_stride: Any
    term_stride: Any
    rows: Any
    columns: Any
    block_rows: Any
    block_columns: Any
    columns_first: Any
    fetch_stride: Any


def multiply(
    left: View,
    right: Panels,
    summed: int,
    columns: int,
    tile: Microkernel,
    ending: BoundEpilogue,
) -> Task:
    """`left` is `(*batch, *rows, *terms)`, with `summed` axes of terms."""
    panels, rank = right.view.checked(), len(right.view.shape) - 3
    batch, row_axes = left.shape[:rank], slice(rank, len(left.shape) - summed)
    panels = panels.broadcast((*batch, *panels.shape[rank:]))
    sizes, (steps,) = merged(
        left.shape[row_axes.stop :], [left.strides[row_axes.stop :]]
    )
    rows, terms = math.prod(left.shape[row_axes]), math.prod(sizes)
    block_rows, block_columns = _block(math.prod(batch), rows, terms, columns, tile)
    starts = [offsets(batch, each.strides[:rank]) for each in (left, panels)]
    tiles_down = ceil_div(block_rows, tile.rows)
    arguments = _Arguments(
        left=left.checked(),
        batch_offsets=View.of(np.stack(starts, 1)),
        row_offsets=View.of(offsets(left.shape[row_axes], left.strides[row_axes])),
        tap_offsets=View.of(offsets(sizes[:-1], steps[:-1])),
        taps=terms // sizes[-1],
        depth=sizes[-1],
        step=steps[-1],
        right=panels,
        panel_stride=panels.strides[-3],
        term_stride=panels.strides[-2],
        rows=rows,
        columns=columns,
        block_rows=block_rows,
        block_columns=block_columns,
        # Each thread then has its own part of the larger factor.
        columns_first=int(columns > rows),
        fetch_stride=min(ceil_div(_UNROLLED * tile.columns, tiles_down), _LINE),
    )
    step = steps[-1] if steps[-1] in (0, 1, _LINE) else None  # worth code of its own
    loop = _tiles(tile, ending.epilogue, right.is_packed, step, terms > _LONG_SUM)
    blocks = ceil_div(rows, block_rows) * ceil_div(columns, block_columns)
    return Task(loop, math.prod(batch) * blocks, [*arguments, *ending.arguments])


def _block(
    products: int, rows: int, terms: int, columns: int, tile: Microkernel
) -> tuple[int, int]:
    """The rows and columns of a chunk."""
    down, across = ceil_div(rows, tile.rows), ceil_div(columns, tile.columns)
    # A chunk with few rows takes as long to read its panels as to multiply.
    work = (terms + 16) * max(tile.rows, 4) * tile.columns
    total = products * down * across * work
    tiles = max(min(_CHUNK_WORK, max(total // 16, 2**16)) // work, 1)
    tall = max(_CACHED // (terms * tile.rows), 12)
    if columns <= rows:
        tall = min(tall, max(tiles // across, 8))
    height = even_part(down, tall)
    width = even_part(across, tiles // height)
    if products * ceil_div(down, height) * ceil_div(across, width) in (3, 5, 7):
        height = ceil_div(height, 2)  # or one thread would wait for the other's last
    return height * tile.rows, width * tile.columns


@machine_code
def _tiles(
    tile: Microkernel,
    epilogue: Epilogue,
    is_packed: bool,
    step: int | None,
    is_long: bool,
) -> Code:
    code = Code()
    words, chunk = read_arguments(code), code.parameters[1]
    given = _Arguments(*itertools.islice(words, len(_Arguments._fields)))
    if is_packed:
        given = given._replace(term_stride=tile.columns)
    if step is not None:
        given = given._replace(step=step)
    store = Store(code, epilogue, words)
    down = (given.rows + given.block_rows - 1) // given.block_rows
    across = (given.columns + given.block_columns - 1) // given.block_columns
    product, block = chunk // (down * across), chunk % (down * across)
    by_columns = given.columns_first > 0
    top = by_columns.select(block % down, block // across) * given.block_rows
    first = by_columns.select(block // down, block % across) * given.block_columns
    bottom = (top + given.block_rows).at_most(given.rows)
    last = (first + given.block_columns).at_most(given.columns)
    starts = code.words_at(given.batch_offsets) + product * 2
    left = code.floats_at(given.left) + starts[0]
    right = code.floats_at(given.right) + starts[1]
    row_offsets = code.words_at(given.row_offsets)
    sums = Pointer(code.builder, code.reserve(FLOAT, tile.rows * tile.columns))
    vectors = tile.lanes, min(tile.vectors, 4)
    with code.range(first, last, tile.columns) as column:
        panel = right + column // tile.columns * given.panel_stride
        # The tiles of one panel fetch the next between them, a little with each term.
        fetched = Variable(code, given.panel_stride)
        with code.range(top, bottom, tile.rows) as row:
            rows = [
                left + row_offsets[(row + each).at_most(bottom - 1)]
                for each in range(tile.rows)
            ]
            with code.range(row, (row + tile.rows).at_most(bottom)) as each:
                for line in range(0, tile.columns, _LINE):
                    store.prefetch(product * given.rows + each, column + line)
            _add_up(code, tile, given, rows, panel, fetched, sums, is_long)
            width = (last - column).at_most(tile.columns)
            for place, count in code.covering(code.word(0), width, *vectors):
                with code.range(0, (bottom - row).at_most(tile.rows)) as each:
                    total = (sums + each * tile.columns + place).load(count, False)
                    store(product * given.rows + row + each, column + place, total)
    return code


def _add_up(
    code: Code,
    tile: Microkernel,
    given: _Arguments,
    rows: Sequence[Pointer],
    panel: Pointer,
    fetched: Variable,
    sums: Pointer,
    is_long: bool,
) -> None:
    """Writes one tile of the product into `sums`."""
    lanes, zero = tile.lanes, code.vector(0, tile.lanes)
    totals = [Variable(code, zero) for _ in range(tile.rows * tile.vectors)]
    places = [sums + index * lanes for index in range(len(totals))]

    def add_terms(tap: Value, start: Value, stop: Value) -> None:
        offset = code.words_at(given.tap_offsets)[tap]
        starts = [row + offset for row in rows]
        lines = panel + tap * given.depth * given.term_stride
        for first, count in code.across(start, stop, _UNROLLED, 1):
            (panel + fetched.value).prefetch()
            fetched.value += given.fetch_stride
            for term in (first + each for each in range(count)):
                line = lines + term * given.term_stride
                vectors = [(line + v * lanes).load(lanes) for v in range(tile.vectors)]
                remaining = iter(totals)
                for row in starts:
                    factor = (row + term * given.step).splat(lanes)
                    for vector, total in zip(vectors, remaining, strict=False):
                        total.value = factor.fma(vector, total.value)

    if not is_long:
        with code.range(0, given.taps) as tap:
            add_terms(tap, code.word(0), given.depth)
        for place, total in zip(places, totals, strict=True):
            place.store(total.value)
        return
    for place in places:
        place.store(zero)
    with code.range(0, given.taps) as tap, code.range(0, given.depth, _RUN) as start:
        for total in totals:
            total.value = zero
        add_terms(tap, start, (start + _RUN).at_most(given.depth))
        for place, total in zip(places, totals, strict=True):
            place.store(place.load(lanes, is_fixed=False) + total.value)
