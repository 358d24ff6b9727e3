"""A window that slides over each channel: depthwise convolution and pooling."""

import itertools

import numpy as np

from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.formulas import BoundEpilogue, Epilogue, Store
from opwright.runtime.jit.loops.tasks import (
    Task,
    ceil_div,
    even_part,
    read_arguments,
)
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.tensors import Stencil
from opwright.runtime.jit.views import View
from opwright.runtime.values.dtypes import Array

_CHUNK = 2**16  # elements read
_OUTSIDE = -(2**60)  # so negative that no offset added to it makes it an offset
_LOWEST = float(np.finfo(np.float32).min)


def slide(x: View, stencil: Stencil, weights: View, ending: BoundEpilogue) -> Task:
    """The channels of `x` are adjacent, and `weights` is `(taps, channels)`."""
    images, _, _, channels = x.shape
    tables = offset_table(x, 1, stencil.rows), offset_table(x, 2, stencil.columns)
    (height, tall), (width, wide) = stencil.rows.shape, stencil.columns.shape
    padding = View.of(np.full(channels, stencil.padding, np.float32))
    rows = images * height
    block = even_part(rows, _CHUNK // (width * channels * tall * wide))
    loop = _stencils(stencil.combining, tall, wide, ending.epilogue, processor().lanes)
    arguments = [x.checked(), weights.checked(), padding, *tables]
    sizes = [x.strides[0], rows, block, height, width, channels]
    return Task(loop, ceil_div(rows, block), [*arguments, *sizes, *ending.arguments])


def offset_table(x: View, axis: int, reads: Array) -> View:
    """The offset of each index in `reads`. A sum with that of padding is negative."""
    if reads.max() >= x.shape[axis] or x.strides[axis] < 0:
        raise IndexError(f"a window leaves {x}")
    offsets = reads.astype(np.int64) * x.strides[axis]
    return View.of(np.where(reads < 0, _OUTSIDE, offsets))


@machine_code
def _stencils(
    combining: str, tall: int, wide: int, epilogue: Epilogue, lanes: int
) -> Code:
    code = Code()
    words, chunk = read_arguments(code), code.parameters[1]
    x, weights, padding = map(code.floats_at, itertools.islice(words, 3))
    ys, xs = map(code.words_at, itertools.islice(words, 2))
    image_stride, rows, block, height, width, channels = itertools.islice(words, 6)
    store = Store(code, epilogue, words)
    with code.range(chunk * block, (chunk * block + block).at_most(rows)) as row:
        image = x + row // height * image_stride
        downs = [ys[row % height * tall + i] for i in range(tall)]
        with code.range(0, width) as column:
            acrosses = [xs[column * wide + j] for j in range(wide)]
            places = [down + across for down in downs for across in acrosses]
            taps = [(image + place).unless(place < 0, padding) for place in places]
            for channel, count in code.covering(code.word(0), channels, lanes, 4):
                total = code.vector(_LOWEST if combining == "max" else 0, count)
                for number, tap in enumerate(taps):
                    value = (tap + channel).load(count)
                    if combining == "weigh":
                        weight = (weights + channels * number + channel).load(count)
                        total = value.fma(weight, total)
                    else:
                        total = (
                            total.at_least(value)
                            if combining == "max"
                            else total + value
                        )
                store(row * width + column, channel, total)
    return code
