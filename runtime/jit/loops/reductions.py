"""Reductions over a middle axis, or over rows too long for one thread.

Sums accumulate in float64, so they neither drift nor overflow on the way.
"""

import math

import numpy as np

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops.tasks import Arguments, Task, even_part
from opwright.runtime.jit.primitives import maximum
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div, deferred, same, typical
from opwright.runtime.jit.values import Value, Width
from opwright.runtime.jit.views import FLOAT32, View

_CHUNK = 2**15  # elements
_WIDEST, _SHORTEST = 512, 64  # the columns and the terms of a part
_TOGETHER = 4  # vectors
_IN_TWO_STAGES = {"mean": ("sum", "mean"), "rms": ("squares", "root of mean")}
_ROOTS = "rms", "root of mean"


class Accumulator:
    """Emits a running reduction in each of so many lanes."""

    def __init__(self, code: Code, function: str, lanes: int) -> None:
        self._function = function
        self._start = -math.inf if function == "max" else 0.0
        self._total = Variable(code, self._widened(code.vector(self._start, lanes)))

    def add(self, value: Value, width: Width | None = None) -> None:
        if width and width.used:
            value = width.mask().select(value, self._start)
        total, value = self._total.value, self._widened(value)
        if self._function in ("rms", "squares"):
            value *= value
        self._total.value = self._combined(total, self._folded(value, total.lanes))

    def result(self, terms: Value, lanes: int) -> Value:
        """The reduction, folded to `lanes`. It is in float64, unless a maximum."""
        total = self._folded(self._total.value, lanes)
        if self._function in ("mean", "rms", "root of mean"):
            total /= terms.splat_as_float64(lanes)
        return total.intrinsic("sqrt") if self._function in _ROOTS else total

    def _widened(self, value: Value) -> Value:
        return value if self._function == "max" else value.as_float64()

    def _combined(self, first: Value, second: Value) -> Value:
        return maximum(first, second) if self._function == "max" else first + second

    def _folded(self, value: Value, lanes: int) -> Value:
        while (half := value.lanes // 2) >= lanes:
            halves = (list(range(first, first + half)) for first in (0, half))
            value = self._combined(*map(value.shuffled, halves))
        return value


def reduce(function: str, x: View, output: View) -> list[Task]:
    """Reduces `(batch, terms, columns)`, whose innermost long axis is contiguous."""
    batch, terms, columns = x.shape
    (length,) = _part_length(terms, columns)
    parts = ceil_div(terms, length)
    if same(parts, 1):
        return [_task(function, x, output, terms, terms)]
    dtype = FLOAT32 if function == "max" else np.dtype(np.float64)
    partial = View.new((batch, parts, columns), dtype=dtype)
    first, second = _IN_TWO_STAGES.get(function, (function, function))
    return [
        _task(first, x, partial, length, terms),
        _task(second, partial, output, parts, terms),
    ]


@deferred
def _part_length(terms: int, columns: int) -> tuple[int]:
    return (even_part(terms, max(_CHUNK // min(columns, _WIDEST), _SHORTEST)),)


@deferred
def _chunks(batch: int, terms: int, length: int, columns: int) -> tuple[int, int, int]:
    """How many blocks there are, how many make a chunk, and how many chunks."""
    blocks = batch * ceil_div(terms, length) * ceil_div(columns, _WIDEST)
    together = even_part(blocks, _CHUNK // (length * min(columns, _WIDEST)))
    return blocks, together, ceil_div(blocks, together)


def _task(function: str, x: View, output: View, length: int, divisor: int) -> Task:
    batch, terms, columns = x.shape
    is_row = same(columns, 1)
    if not (x.strides[1 if is_row else 2] == 1 or (is_row and terms == 1)):
        raise IndexError(f"the rows of {x} are not contiguous")
    blocks, together, chunks = _chunks(batch, terms, length, columns)
    dtypes = x.buffer.dtype.name, output.buffer.dtype.name
    sizes = *x.strides[:2], terms, length, columns, divisor, blocks, together
    is_narrow = not is_row and typical(columns, 5) <= 4
    loop = _reduce(function, is_row, *dtypes, 4 if is_narrow else processor().lanes)
    return Task(loop, chunks, [x.checked(), output.checked(), *sizes])


@machine_code
def _reduce(function: str, is_row: bool, source: str, target: str, lanes: int) -> Code:
    code = Code()
    words, chunk = Arguments(code), code.parameters[1]
    x, output = (code.elements_at(next(words), dtype) for dtype in (source, target))
    batch_stride, term_stride, terms, length, columns = words.take(5)
    divisor, blocks, together = words.take(3)
    parts, across = (terms + length - 1) // length, (columns + _WIDEST - 1) // _WIDEST
    with code.range(
        chunk * together, ((chunk + 1) * together).at_most(blocks)
    ) as block:
        part, left = block // across, block % across * _WIDEST
        matrix, first = x + part // parts * batch_stride, part % parts * length
        last, written = (first + length).at_most(terms), output + part * columns
        if is_row:
            total = Accumulator(code, function, lanes)
            for term, width in code.vectors(first, last, lanes, _TOGETHER):
                total.add((matrix + term).load(width), width)
            written.store(total.result(divisor, 1))
        else:
            right = (left + _WIDEST).at_most(columns)
            for column, width in code.vectors(left, right, lanes, _TOGETHER):
                total = Accumulator(code, function, width.lanes)
                with code.range(first, last) as term:
                    total.add((matrix + term * term_stride + column).load(width))
                (written + column).store(total.result(divisor, width.lanes), width)
    return code
