"""A window that slides over each channel: depthwise convolution and pooling."""

import functools
import itertools
import math
import operator

import numpy as np

from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.formulas import BoundEpilogue, Epilogue, Store
from opwright.runtime.jit.loops.tasks import Arguments, Task, even_part
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div, deferred
from opwright.runtime.jit.tensors import Stencil
from opwright.runtime.jit.values import Value
from opwright.runtime.jit.views import Sizes, View

_CHUNK = 2**16  # elements read
_OUTSIDE = -(2**60)  # an offset for padding, which stays negative in any sum


def slide(x: View, stencil: Stencil, weights: View, epilogue: BoundEpilogue) -> Task:
    """The channels of `x` are contiguous, and `weights` is `(taps, channels)`."""
    images, *sides, channels = x.shape
    if any(stride < 0 for stride in x.strides):
        raise IndexError(f"{x} has a negative stride")
    window = tuple(int(axis.window) for axis in stencil.axes)
    rows = images * math.prod(axis.length for axis in stencil.axes[:-1])
    row_work = stencil.axes[-1].length * channels * math.prod(window)
    block, chunks = _chunks(rows, row_work)
    padding = View.of(np.full(int(channels), stencil.padding, np.float32))
    arguments: list[View | int] = [x.checked(), weights.checked(), padding]
    arguments += [x.strides[0], rows, block, channels]
    for axis, size, stride in zip(stencil.axes, sides, x.strides[1:-1], strict=True):
        arguments += [
            axis.length,
            axis.stride,
            axis.dilation,
            axis.before,
            size,
            stride,
        ]
    loop = _stencil(stencil.combining, window, epilogue.epilogue, processor().lanes)
    return Task(loop, chunks, [*arguments, *epilogue.arguments])


@deferred
def _chunks(rows: int, row_work: int) -> tuple[int, int]:
    block = even_part(rows, _CHUNK // row_work)
    return block, ceil_div(rows, block)


class _Axis:
    """Reads the arguments for one axis."""

    def __init__(self, words: Arguments, window: int) -> None:
        self.length, self._step, self._dilation, self._before = words.take(4)
        self._size, self._stride = words.take(2)
        self._window = window

    def offsets(self, position: Value) -> list[Value]:
        """The offset of each tap of the window at `position`."""
        start = position * self._step - self._before
        indices = [start + tap * self._dilation for tap in range(self._window)]
        return [
            i.is_index(self._size).select(i * self._stride, _OUTSIDE) for i in indices
        ]


@machine_code
def _stencil(combining: str, window: Sizes, epilogue: Epilogue, lanes: int) -> Code:
    code = Code()
    words, chunk = Arguments(code), code.parameters[1]
    x, weights, padding = map(code.elements_at, words.take(3))
    image_stride, rows, block, channels = words.take(4)
    *outer, inner = (_Axis(words, size) for size in window)
    store = Store(code, epilogue, words)
    with code.range(chunk * block, (chunk * block + block).at_most(rows)) as row:
        image = row
        by_axis: list[list[Value]] = []
        for axis in reversed(outer):
            by_axis.insert(0, axis.offsets(image % axis.length))
            image //= axis.length
        with code.range(0, inner.length) as column:
            offsets = [*by_axis, inner.offsets(column)]
            places = [sum(each, code.word(0)) for each in itertools.product(*offsets)]
            start = x + image * image_stride
            taps = [(start + place).unless(place < 0, padding) for place in places]
            count = functools.reduce(operator.mul, map(_inside, offsets))
            for channel, width in code.vectors(0, channels, lanes, 4):
                total = code.vector(-math.inf if combining == "max" else 0, width.lanes)
                for number, tap in enumerate(taps):
                    value = (tap + channel).load(width)
                    if combining == "weigh":
                        weight = (weights + channels * number + channel).load(width)
                        total = value.fma(weight, total)
                    elif combining == "max":
                        total = total.at_least(value)
                    else:
                        total += value
                if combining == "mean":
                    total /= count.splat_as_float64(width.lanes).as_float32()
                store(row * inner.length + column, channel, total, width)
    return code


def _inside(offsets: list[Value]) -> Value:
    """How many of the taps are not padding."""
    return functools.reduce(
        operator.add, [(x >= 0).select(x.like(1), 0) for x in offsets]
    )
