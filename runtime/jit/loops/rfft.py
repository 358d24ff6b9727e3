"""The Fourier transform of many real rows, with a row in each lane of the vectors.

A row of `2 * half` floats is read as `half` complex numbers. Their transform is made
in place by halving, and then unfolded into the row's `half + 1` frequencies.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops.tasks import (
    Task,
    ceil_div,
    even_part,
    read_arguments,
)
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.values import Pointer, Value
from opwright.runtime.jit.views import View

_CHUNKS = 16  # each has memory of its own to work in


def transform(rows: View, output: View) -> Task:
    """Each row of `output` gets the real and imaginary part of each frequency."""
    (count, length), lanes = rows.shape, processor().lanes
    if length & (length - 1) or length < lanes or rows.strides[1] != 1:
        raise IndexError(f"the rows of {rows} cannot be halved")
    if output.shape != (count, length + 2) or not output.is_whole:
        raise IndexError(f"{output} does not hold the spectra of {rows}")
    bits = (2,) * (length.bit_length() - 2)
    reversed_bits = np.arange(length // 2).reshape(bits).T.reshape(-1, 1)
    places = (2 * reversed_bits + [0, 1]).astype(np.int64)
    turns = np.exp(-2j * np.pi * np.arange(length // 2) / length).astype(np.complex64)
    groups = ceil_div(count, lanes)
    height = lanes * even_part(groups, ceil_div(groups, _CHUNKS))
    chunks = ceil_div(count, height)
    work = View.new((chunks, length + 2, lanes))
    views = rows.checked(), output, work, View.of(turns.view(np.float32))
    sizes = rows.strides[0], count, height, length
    return Task(_spectra(lanes), chunks, [*views, View.of(places), *sizes])


@machine_code
def _spectra(lanes: int) -> Code:
    code = Code()
    words, chunk = read_arguments(code), code.parameters[1]
    source, output, memory, turns = map(code.floats_at, itertools.islice(words, 4))
    places = code.words_at(next(words))
    stride, count, height, length = itertools.islice(words, 4)
    work = memory + chunk * (length + 2) * lanes
    numbers, bottom = _Numbers(work, turns, lanes), ((chunk + 1) * height).at_most(
        count
    )
    with code.range(chunk * height, bottom, lanes) as top:
        rows = [(top + lane).at_most(bottom - 1) for lane in range(lanes)]
        with code.range(0, length, lanes) as column:
            square = [(source + row * stride + column).load(lanes) for row in rows]
            for offset, vector in enumerate(_transposed(square)):
                (work + places[column + offset] * lanes).store(vector)
        _halve(code, numbers, length >> 1)
        _unfold(code, numbers, length >> 1)
        with code.range(0, length + 2, lanes) as start:
            column = start.at_most(length + 2 - lanes)
            square = [numbers.part(column + offset) for offset in range(lanes)]
            for row, vector in zip(rows, _transposed(square), strict=True):
                (output + row * (length + 2) + column).store(vector)
    return code


class _Numbers:
    """Complex vectors in memory, as a real part and then an imaginary one."""

    def __init__(self, memory: Pointer, turns: Pointer, lanes: int) -> None:
        self._memory, self._turns, self._lanes = memory, turns, lanes

    def part(self, place: Value) -> Value:
        return (self._memory + place * self._lanes).load(self._lanes, is_fixed=False)

    def __getitem__(self, index: Value) -> tuple[Value, Value]:
        return self.part(2 * index), self.part(2 * index + 1)

    def __setitem__(self, index: Value, parts: tuple[Value, Value]) -> None:
        for offset, part in enumerate(parts):
            (self._memory + (2 * index + offset) * self._lanes).store(part)

    def turned(self, real: Value, imaginary: Value, turn: Value) -> tuple[Value, Value]:
        """A number times that root of unity."""
        cos, sin = ((self._turns + 2 * turn + i).splat(self._lanes) for i in (0, 1))
        return real.fma(cos, -imaginary * sin), real.fma(sin, imaginary * cos)


def _halve(code: Code, numbers: _Numbers, half: Value) -> None:
    spans = Variable(code, code.word(1))
    with code.repeat() as leave_if:
        span = spans.value
        leave_if(span >= half)
        with code.range(0, span) as offset:
            turn = half // span * offset
            with code.range(offset, half, 2 * span) as index:
                (a, b), (c, d) = numbers[index], numbers.turned(
                    *numbers[index + span], turn
                )
                numbers[index], numbers[index + span] = (a + c, b + d), (a - c, b - d)
        spans.value = 2 * span


def _unfold(code: Code, numbers: _Numbers, half: Value) -> None:
    """Tells apart the transforms of the even and the odd floats, and joins them."""
    numbers[half] = numbers[code.word(0)]
    with code.range(0, (half >> 1) + 1) as index:
        a, b, c, d = (x * 0.5 for x in (*numbers[index], *numbers[half - index]))
        even, odd = (a + c, b - d), numbers.turned(b + d, c - a, index)
        numbers[half - index] = even[0] - odd[0], odd[1] - even[1]
        numbers[index] = even[0] + odd[0], even[1] + odd[1]


def _transposed(square: Sequence[Value]) -> Sequence[Value]:
    size, half = len(square), len(square) // 2
    low = [lane + side for lane in range(half) for side in (0, size)]
    high = [lane + half for lane in low]
    for _ in range(half.bit_length()):
        pairs = zip(square[:half], square[half:], strict=True)
        square = [x.shuffled(lanes, y) for x, y in pairs for lanes in (low, high)]
    return square
