"""A 3 x 3 convolution by Winograd's transform, with 16 multiplications in place of 36.

Each 2 x 2 block of the output comes from a 4 x 4 patch of the input. Sums and
differences turn the patch into 16 numbers, each meets its own matrix of weights, and
sums and differences of those products give the block.

A difference of infinities would be NaN where the direct sum is infinite, so a block
that is not finite is computed again as a direct convolution.
"""

from collections.abc import Callable, Sequence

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
    bind_epilogue,
)
from opwright.runtime.jit.loops.packing import Panels
from opwright.runtime.jit.loops.tasks import (
    Arguments,
    Task,
    even_part,
    new_counter,
    repeated,
)
from opwright.runtime.jit.sizes import ceil_div, deferred
from opwright.runtime.jit.values import Pointer, Value, Width
from opwright.runtime.jit.views import Sizes, View

_SIDE = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.float32) / 2
_OF_TAPS = np.kron(_SIDE, _SIDE)  # each of the 16 weights, from the filter's 9
# Each thread has a share of the blocks, and takes it in bands whose patches and
# products stay in its cache. A band reads all the weights, so it may not be too short.
_BAND_FLOATS, _SHORTEST_BAND = 2**17, 48
_CHUNK = 2**14  # floats


def transformed_filter(filter: View) -> tuple[View, list[Task]]:
    """The 16 matrices of weights, and the tasks that make them."""
    operands, terms = [], [Term(OPERAND, (number,)) for number in range(18)]
    for tap, (row, column) in enumerate(np.ndindex(3, 3)):
        matrix = filter.sliced(0, row, 1).sliced(1, column, 1)
        operands += [matrix, View.of(_OF_TAPS[:, tap].reshape(1, 16, 1, 1))]
        terms.append(Term("multiply", (2 * tap, 2 * tap + 1)))
        if tap:
            terms.append(Term("add", (len(terms) - 2, len(terms) - 1)))
    made = View.new((16, *filter.shape[2:]))
    return made, elementwise.compute(tuple(terms), operands, made, (1, *made.shape))


def convolve(
    images: View,
    filter: View,
    panels: Panels,
    before: Sizes,
    lengths: Sizes,
    epilogue: BoundEpilogue,
) -> list[Task]:
    """Three tasks, repeated for each band. `panels` is the transformed filter, packed.

    The channels of `images` are contiguous. The output has `lengths` on its sides.
    """
    channels, columns = map(int, filter.shape[2:])
    down, across = (ceil_div(length, 2) for length in lengths)
    blocks = images.shape[0] * down * across
    shares, bands, band, part, chunks = _bands(
        blocks, channels, columns, thread_count()
    )
    microkernel = gemm.best_microkernel(band, columns, panels.view.shape[-1])
    patches, products = (View.new((shares, 16, band, n)) for n in (channels, columns))
    plain = bind_epilogue(AS_PRODUCED, [], products, (shares * 16 * band, columns))
    assert plain and microkernel
    panels = panels._replace(view=panels.view.broadcast((1, *panels.view.shape)))
    counter, zeros = new_counter(), View.of(np.zeros(channels, np.float32))
    common: list[View | int] = [images.checked(), zeros, counter, *images.strides[:3]]
    common += [*images.shape[1:3], *before, down, across, channels, blocks]
    common += [bands, band, part]
    output: list[View | int] = [products, columns, *lengths, filter.checked()]
    output += filter.strides
    store = _blocks(epilogue.epilogue, filter.buffer.dtype.name, microkernel.lanes)
    tasks = [
        Task(_patches(microkernel.lanes), chunks, [*common, patches]),
        gemm.multiply(patches, panels, 1, columns, microkernel, plain),
        Task(store, chunks, [*common, *output, *epilogue.arguments]),
    ]
    return repeated(tasks, counter, bands)


@deferred
def _bands(blocks: int, channels: int, columns: int, threads: int) -> tuple[int, ...]:
    """The shares, the bands in each, the blocks in a band and a chunk, the chunks."""
    shares = max(min(threads, blocks // _SHORTEST_BAND), 1)
    share, most = -(-blocks // shares), _BAND_FLOATS // (16 * (channels + columns))
    band = even_part(share, max(most, 2 * _SHORTEST_BAND))
    part = even_part(band, _CHUNK // (16 * max(channels, columns)))
    return shares, -(-share // band), band, part, shares * -(-band // part)


class _Band:
    """Reads the arguments that both loops take first."""

    def __init__(self, code: Code, words: Arguments) -> None:
        self._images, self._zeros = map(code.elements_at, words.take(2))
        number = code.words_at(next(words)).load_word()
        self._strides, self._sides, self._before = map(words.take, (3, 2, 2))
        self._down, self._across, self.channels, self._blocks = words.take(4)
        bands, self._count, part = words.take(3)
        chunk, chunks = code.parameters[1], (self._count + part - 1) // part
        self._share, start = chunk // chunks, chunk % chunks * part
        self._first = (self._share * bands + number) * self._count
        self.chunk = start, (start + part).at_most(self._count)

    def row(self, block: Value, number: int) -> Value:
        """Where one of a block's 16 vectors lies, among the patches or the products."""
        return (16 * self._share + number) * self._count + block

    def place(self, block: Value) -> tuple[Value, Value, Value]:
        """The image, row and column. The last block stands in for any beyond it."""
        number = (self._first + block).at_most(self._blocks - 1)
        row, column = number // self._across, number % self._across
        return row // self._down, row % self._down, column

    def pixel(self, place: Sequence[Value], y: Value | int, x: Value | int) -> Pointer:
        """The channels of one pixel of a block's patch."""
        (image, row, column), (height, width) = place, self._sides
        y, x = 2 * row + y - self._before[0], 2 * column + x - self._before[1]
        offset = image * self._strides[0] + y * self._strides[1] + x * self._strides[2]
        is_outside = ~(y.is_index(height) & x.is_index(width))
        return (self._images + offset).unless(is_outside, self._zeros)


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
    words = Arguments(code)
    band, output = _Band(code, words), code.elements_at(next(words))
    with code.range(*band.chunk) as block:
        place = band.place(block)
        pixels = [band.pixel(place, y, x) for y, x in np.ndindex(4, 4)]
        for channel, part in code.vectors(0, band.channels, lanes):
            patch = [(pixel + channel).load(part) for pixel in pixels]
            made = _both_ways(patch, lambda a, b, c, d: (a - c, b + c, c - b, b - d))
            for number, value in enumerate(made):
                row = band.row(block, number)
                (output + row * band.channels + channel).store(value, part)
    return code


@machine_code
def _blocks(epilogue: Epilogue, filter_dtype: str, lanes: int) -> Code:
    code = Code()
    words = Arguments(code)
    band, products = _Band(code, words), code.elements_at(next(words))
    columns, height, width = words.take(3)
    filter, strides = code.elements_at(next(words), filter_dtype), words.take(4)
    store = Store(code, epilogue, words)
    sums = code.on_stack(4 * lanes)
    with code.range(*band.chunk) as block:
        image, row, column = place = band.place(block)
        for channel, part in code.vectors(0, columns, lanes):
            rows = (band.row(block, number) for number in range(16))
            square = [(products + r * columns + channel).load(part) for r in rows]
            made = _both_ways(square, lambda a, b, c, d: (a + b + c, b - c - d))
            for pixel, value in enumerate(made):
                (sums + pixel * lanes).store(value)
            total = made[0] + made[1] + (made[2] + made[3])
            with code.when((~(total - total).equals(0)).any()):
                weights = filter + channel * strides[3]
                with code.range(0, 4) as each:
                    value = _direct_sum(code, band, place, each, weights, strides, part)
                    (sums + each * lanes).store(value)
            with code.range(0, 4) as each:
                y, x = 2 * row + (each >> 1), 2 * column + (each & 1)
                with code.when((y < height) & (x < width)):
                    value = (sums + each * lanes).load(lanes, is_invariant=False)
                    store((image * height + y) * width + x, channel, value, part)
    return code


def _direct_sum(
    code: Code,
    band: _Band,
    place: Sequence[Value],
    pixel: Value,
    weights: Pointer,
    strides: Sequence[Value],
    width: Width,
) -> Value:
    lanes = width.lanes
    total = Variable(code, code.vector(0, lanes))
    with code.range(0, 3) as y, code.range(0, 3) as x:
        inputs = band.pixel(place, (pixel >> 1) + y, (pixel & 1) + x)
        tap = weights + y * strides[0] + x * strides[1]
        with code.range(0, band.channels) as channel:
            row = (tap + channel * strides[2]).gather(width, strides[3])
            total.value = (inputs + channel).splat(lanes).fma(row, total.value)
    return total.value
