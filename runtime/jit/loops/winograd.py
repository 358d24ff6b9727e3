"""A 3 x 3 convolution by Winograd's transform, with 16 multiplications in place of 36.

Each 2 x 2 block of the output comes from a 4 x 4 patch of the input. Sums and
differences turn the patch into 16 numbers, each meets its own matrix of weights, and
sums and differences of those products give the block.

A difference of infinities would be NaN where the plain sum is infinite, so a block
that is not finite is computed again in the plain way.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from opwright.runtime.compute.threads import thread_count
from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops import elementwise, gemm
from opwright.runtime.jit.loops.formulas import (
    AS_PRODUCED,
    OPERAND,
    BoundEpilogue,
    Epilogue,
    Store,
    Term,
    ending,
)
from opwright.runtime.jit.loops.stencils import offset_table
from opwright.runtime.jit.loops.tasks import (
    Task,
    ceil_div,
    even_part,
    read_arguments,
)
from opwright.runtime.jit.values import FLOAT, Pointer, Value
from opwright.runtime.jit.views import Sizes, View

_SIDE = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.float32) / 2
_OF_TAPS = np.kron(_SIDE, _SIDE)  # each of the 16 weights, from the filter's 9
# Each thread has a stretch of the blocks, and takes it in bands whose patches and
# products stay in its cache. A band reads all the weights, so it may not be too short.
_BAND_FLOATS, _SHORTEST_BAND = 2**17, 48
_CHUNK = 2**14  # floats


class Layer:
    """The channels of `images` are adjacent. The output has `lengths` on its sides."""

    def __init__(
        self, images: View, filter: View, before: Sizes, lengths: Sizes
    ) -> None:
        self._images, self._filter = images.checked(), filter.checked()
        self._before, self._lengths = before, lengths
        self._down, self._across = (ceil_div(length, 2) for length in lengths)
        self._blocks = images.shape[0] * self._down * self._across
        most = _BAND_FLOATS // (16 * sum(filter.shape[2:]))
        self._stretches = max(min(thread_count(), self._blocks // _SHORTEST_BAND), 1)
        self._stretch = ceil_div(self._blocks, self._stretches)
        self._band = even_part(self._stretch, max(most, 2 * _SHORTEST_BAND))
        self.tile = gemm.best_microkernel(self._band, filter.shape[3])

    def weights(self) -> tuple[View, list[Task]]:
        """The 16 matrices, and the tasks that make them."""
        operands, terms = [], [Term(OPERAND, (number,)) for number in range(18)]
        for tap, (row, column) in enumerate(np.ndindex(3, 3)):
            matrix = self._filter.sliced(0, row, 1).sliced(1, column, 1)
            operands += [matrix, View.of(_OF_TAPS[:, tap].reshape(1, 16, 1, 1))]
            terms.append(Term("multiply", (2 * tap, 2 * tap + 1)))
            if tap:
                terms.append(Term("add", (len(terms) - 2, len(terms) - 1)))
        made = View.new((16, *self._filter.shape[2:]))
        return made, elementwise.compute(tuple(terms), operands, made, (1, *made.shape))

    def tasks(self, panels: gemm.Panels, end: BoundEpilogue) -> list[Task]:
        """Three for each band. `panels` are the packed `weights`."""
        images, filter, lanes = self._images, self._filter, self.tile.lanes
        channels, columns = filter.shape[2:]
        tables = []
        for axis, count in (1, self._down), (2, self._across):
            starts = 2 * np.arange(count) - self._before[axis - 1]
            reads = np.add.outer(starts, np.arange(4))
            reads[reads >= images.shape[axis]] = -1
            tables.append(offset_table(images, axis, reads))
        zeros = View.of(np.zeros(channels, np.float32))
        source: list[View | int] = [images, zeros, *tables, images.strides[0]]
        source += self._down, self._across, channels, self._blocks, self._stretch
        output: list[View | int] = [columns, *self._lengths, filter, *filter.strides]
        output += end.arguments
        tasks, stretches = [], self._stretches
        panels = panels._replace(view=panels.view.broadcast((1, *panels.view.shape)))
        for first in range(0, self._stretch, self._band):
            count = min(self._band, self._stretch - first)
            shape = stretches, 16, count
            patches, products = (View.new((*shape, n)) for n in (channels, columns))
            plain = ending(AS_PRODUCED, [], products, (math.prod(shape), columns))
            assert plain is not None
            part = even_part(count, _CHUNK // (16 * max(channels, columns)))
            chunks = stretches * ceil_div(count, part)
            band = [*source, first, count, part]
            tasks += [
                Task(_patches(lanes), chunks, [*band, patches]),
                gemm.multiply(patches, panels, 1, columns, self.tile, plain),
                Task(_blocks(end.epilogue, lanes), chunks, [*band, products, *output]),
            ]
        return tasks


class _Band:
    """Reads the arguments that both loops take first."""

    def __init__(self, code: Code, words: Iterator[Value]) -> None:
        self._images, self._zeros = map(code.floats_at, itertools.islice(words, 2))
        self._ys, self._xs = map(code.words_at, itertools.islice(words, 2))
        self._image_stride, self._down, self._across = itertools.islice(words, 3)
        self.channels, self._blocks, length = itertools.islice(words, 3)
        first, self._count, part = itertools.islice(words, 3)
        chunk, chunks = code.parameters[1], (self._count + part - 1) // part
        self._stretch, start = chunk // chunks, chunk % chunks * part
        self._first = self._stretch * length + first
        self.chunk = start, (start + part).at_most(self._count)

    def row(self, block: Value, number: int) -> Value:
        """Where one of a block's 16 vectors lies, among the patches or the products."""
        return (16 * self._stretch + number) * self._count + block

    def place(self, block: Value) -> tuple[Value, Value, Value]:
        """The image, row and column. Past the last block, that is done again."""
        number = (self._first + block).at_most(self._blocks - 1)
        row, column = number // self._across, number % self._across
        return row // self._down, row % self._down, column

    def pixel(self, place: Sequence[Value], y: Value | int, x: Value | int) -> Pointer:
        """The channels of one pixel of a block's patch."""
        image, row, column = place
        offset = self._ys[4 * row + y] + self._xs[4 * column + x]
        inside = self._images + image * self._image_stride + offset
        return inside.unless(offset < 0, self._zeros)


def _both_ways(
    square: Sequence[Value], transform: Callable[..., Sequence[Value]]
) -> list[Value]:
    """Transforms each row of 4 x 4 values, and then each column."""
    rows = [transform(*square[start : start + 4]) for start in range(0, 16, 4)]
    columns = [transform(*column) for column in zip(*rows, strict=True)]
    return [value for row in zip(*columns, strict=True) for value in row]


@machine_code
def _patches(lanes: int) -> Code:
    code = Code()
    words = read_arguments(code)
    band, output = _Band(code, words), code.floats_at(next(words))
    with code.range(*band.chunk) as block:
        place = band.place(block)
        pixels = [band.pixel(place, y, x) for y, x in np.ndindex(4, 4)]
        for channel, count in code.covering(code.word(0), band.channels, lanes):
            patch = [(pixel + channel).load(count) for pixel in pixels]
            made = _both_ways(patch, lambda a, b, c, d: (a - c, b + c, c - b, b - d))
            for number, value in enumerate(made):
                row = band.row(block, number)
                (output + row * band.channels + channel).store(value)
    return code


@machine_code
def _blocks(epilogue: Epilogue, lanes: int) -> Code:
    code = Code()
    words = read_arguments(code)
    band, products = _Band(code, words), code.floats_at(next(words))
    columns, height, width = itertools.islice(words, 3)
    filter, strides = code.floats_at(next(words)), list(itertools.islice(words, 4))
    store = Store(code, epilogue, words)
    sums = Pointer(code.builder, code.reserve(FLOAT, 4 * lanes))
    with code.range(*band.chunk) as block:
        image, row, column = place = band.place(block)
        for channel, count in code.covering(code.word(0), columns, lanes):
            rows = (band.row(block, number) for number in range(16))
            square = [(products + r * columns + channel).load(count) for r in rows]
            made = _both_ways(square, lambda a, b, c, d: (a + b + c, b - c - d))
            for pixel, value in enumerate(made):
                (sums + pixel * lanes).store(value)
            total = made[0] + made[1] + (made[2] + made[3])
            with code.when((~(total - total).equals(0)).any()):
                weights = filter + channel * strides[3]
                with code.range(0, 4) as each:
                    value = _plain_sum(code, band, place, each, weights, strides, count)
                    (sums + each * lanes).store(value)
            with code.range(0, 4) as each:
                y, x = 2 * row + (each >> 1), 2 * column + (each & 1)
                with code.when((y < height) & (x < width)):
                    value = (sums + each * lanes).load(count, is_fixed=False)
                    store((image * height + y) * width + x, channel, value)
    return code


def _plain_sum(
    code: Code,
    band: _Band,
    place: Sequence[Value],
    pixel: Value,
    weights: Pointer,
    strides: Sequence[Value],
    lanes: int,
) -> Value:
    total = Variable(code, code.vector(0, lanes))
    with code.range(0, 3) as y, code.range(0, 3) as x:
        inputs = band.pixel(place, (pixel >> 1) + y, (pixel & 1) + x)
        tap = weights + y * strides[0] + x * strides[1]
        with code.range(0, band.channels) as channel:
            row = (tap + channel * strides[2]).gather(lanes, strides[3])
            total.value = (inputs + channel).splat(lanes).fma(row, total.value)
    return total.value
