"""Runs a table of tasks many times, while its addresses move through their arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from opwright.runtime.jit import thread_pool
from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.tasks import HEADER_WORDS, Arguments, jump
from opwright.runtime.values.dtypes import Array

_AT_ONCE = 256  # iterations; between them, Python can be interrupted


class Cursor(NamedTuple):
    """An address that is `first`, and then `start + (i + shift & mask) * stride`."""

    first: int
    start: int
    shift: int
    mask: int
    stride: int

    @classmethod
    def into(cls, array: Array, depth: int, count: int) -> Cursor:
        """Visits the `depth` items of `array`, so as to end at the last.

        There is an item for each of `count` iterations, or two that alternate, or one.
        """
        shift, mask = (0, -1) if depth == count else (count, depth - 1)
        start, stride = array.ctypes.data, array.nbytes // depth
        return cls(start + (shift & mask) * stride, start, shift, mask, stride)

    def delayed(self, first: int) -> Cursor:
        """Starts at `first`, and is then where this one was an iteration before."""
        return self._replace(first=first, shift=self.shift - 1)


def iterate(
    words: Array, places: Array, cursors: Array, count: int, is_shared: bool
) -> None:
    """Runs the table `words`, to whose words at `places` the `cursors` are added."""
    moves = np.concatenate([places[:, None], words[places, None], cursors], 1)
    counter = np.zeros(1, np.int64)
    opening = [_advance(), 1, HEADER_WORDS + 3, counter.ctypes.data]
    opening += [moves.ctypes.data, len(moves)]
    back = len(opening) + len(words) - HEADER_WORDS
    closing = [jump(), 1, 0, counter.ctypes.data, 0, back, *[0] * HEADER_WORDS]
    table = np.concatenate([opening, words[:-HEADER_WORDS], closing], dtype=np.int64)
    for first in range(0, count, _AT_ONCE):
        table[back + HEADER_WORDS + 1] = min(first + _AT_ONCE, count)
        thread_pool.run(table.ctypes.data, is_shared)


@machine_code
def _advance() -> Code:
    """Sets the moving words of the records that follow its own."""
    code = Code()
    arguments = Arguments(code)
    counter, moves = map(code.words_at, arguments.take(2))
    count, iteration, width = (
        next(arguments),
        counter.load_word(),
        2 + len(Cursor._fields),
    )
    with code.range(0, count * width, width) as row:
        place, offset, first, start, shift, mask, stride = (
            moves[row + column] for column in range(width)
        )
        address = iteration.equals(0).select(
            first, start + (iteration + shift & mask) * stride
        )
        (arguments.place + place).store_word(address + offset)
    return code
