"""The Fourier transform of many real rows, with a row in each lane of the vectors.

A row of `2 * half` floats is read as `half` complex numbers. They get a radix-2 FFT
in place, which is then unfolded into the row's `half + 1` frequencies.
"""

import numpy as np

from opwright.runtime.jit.code import Code, Variable, machine_code
from opwright.runtime.jit.loops.tasks import (
    Arguments,
    Task,
)
from opwright.runtime.jit.loops.transposes import transposed
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div
from opwright.runtime.jit.values import Pointer, Value
from opwright.runtime.jit.views import View

_CHUNKS = 16  # each has a workspace of its own


def transform(rows: View, output: View) -> Task:
    """Each row of `output` gets the real and imaginary part of each frequency."""
    count, length, lanes = rows.shape[0], int(rows.shape[1]), processor().lanes
    if length & (length - 1) or length < lanes or rows.strides[1] != 1:
        raise IndexError(
            f"the rows of {rows} are not contiguous, with a power of 2 as length"
        )
    if output.shape != (count, length + 2) or not output.is_whole:
        raise IndexError(f"{output} does not hold the spectra of {rows}")
    bits = (2,) * (length.bit_length() - 2)
    reversed_bits = np.arange(length // 2).reshape(bits).T.reshape(-1, 1)
    places = (2 * reversed_bits + [0, 1]).astype(np.int64)
    twiddles = np.exp(-2j * np.pi * np.arange(length // 2) / length).astype(
        np.complex64
    )
    groups = ceil_div(count, lanes)
    height = lanes * ceil_div(groups, _CHUNKS)
    chunks = ceil_div(count, height)
    work = View.new((chunks, length + 2, lanes))
    views = rows.checked(), output, work, View.of(twiddles.view(np.float32))
    sizes = rows.strides[0], count, height, length
    return Task(_rfft(lanes), chunks, [*views, View.of(places), *sizes])


@machine_code
def _rfft(lanes: int) -> Code:
    code = Code()
    words, chunk = Arguments(code), code.parameters[1]
    source, output, memory, twiddles = map(code.elements_at, words.take(4))
    places = code.words_at(next(words))
    stride, count, height, length = words.take(4)
    work = memory + chunk * (length + 2) * lanes
    numbers, bottom = _Numbers(work, twiddles, lanes), ((chunk + 1) * height).at_most(
        count
    )
    with code.range(chunk * height, bottom, lanes) as top:
        rows = [(top + lane).at_most(bottom - 1) for lane in range(lanes)]
        with code.range(0, length, lanes) as column:
            square = [(source + row * stride + column).load(lanes) for row in rows]
            for offset, vector in enumerate(transposed(square)):
                (work + places[column + offset] * lanes).store(vector)
        _radix_2(code, numbers, length >> 1)
        _unfold(code, numbers, length >> 1)
        with code.range(0, length + 2, lanes) as start:
            column = start.at_most(length + 2 - lanes)
            square = [numbers.part(column + offset) for offset in range(lanes)]
            for row, vector in zip(rows, transposed(square), strict=True):
                (output + row * (length + 2) + column).store(vector)
    return code


class _Numbers:
    """Complex vectors in memory, as a real part and then an imaginary one."""

    def __init__(self, memory: Pointer, twiddles: Pointer, lanes: int) -> None:
        self._memory, self._twiddles, self._lanes = memory, twiddles, lanes

    def part(self, place: Value) -> Value:
        return (self._memory + place * self._lanes).load(
            self._lanes, is_invariant=False
        )

    def __getitem__(self, index: Value) -> tuple[Value, Value]:
        return self.part(2 * index), self.part(2 * index + 1)

    def __setitem__(self, index: Value, parts: tuple[Value, Value]) -> None:
        for offset, part in enumerate(parts):
            (self._memory + (2 * index + offset) * self._lanes).store(part)

    def twiddled(
        self, real: Value, imaginary: Value, turn: Value
    ) -> tuple[Value, Value]:
        """A complex number times the twiddle factor of this index."""
        cos, sin = ((self._twiddles + 2 * turn + i).splat(self._lanes) for i in (0, 1))
        return real.fma(cos, -imaginary * sin), real.fma(sin, imaginary * cos)


def _radix_2(code: Code, numbers: _Numbers, half: Value) -> None:
    spans = Variable(code, code.word(1))
    with code.repeat() as leave_if:
        span = spans.value
        leave_if(span >= half)
        # The first root of unity is 1, and multiplying by it would spoil infinities.
        with code.range(0, half, 2 * span) as index:
            _butterfly(numbers, index, span, numbers[index + span])
        with code.range(1, span) as offset:
            turn = half // span * offset
            with code.range(offset, half, 2 * span) as index:
                twiddled = numbers.twiddled(*numbers[index + span], turn)
                _butterfly(numbers, index, span, twiddled)
        spans.value = 2 * span


def _butterfly(
    numbers: _Numbers, index: Value, span: Value, twiddled: tuple[Value, Value]
) -> None:
    (a, b), (c, d) = numbers[index], twiddled
    numbers[index], numbers[index + span] = (a + c, b + d), (a - c, b - d)


def _unfold(code: Code, numbers: _Numbers, half: Value) -> None:
    """Separates the transforms of the even and the odd floats, and combines them."""
    a, b = numbers[code.word(0)]
    numbers[code.word(0)], numbers[half] = (a + b, a.like(0)), (a - b, a.like(0))
    with code.range(1, (half >> 1) + 1) as index:
        a, b, c, d = (x * 0.5 for x in (*numbers[index], *numbers[half - index]))
        even, odd = (a + c, b - d), numbers.twiddled(b + d, c - a, index)
        numbers[half - index] = even[0] - odd[0], odd[1] - even[1]
        numbers[index] = even[0] + odd[0], even[1] + odd[1]
