"""Copies rows of a table by index, prefetching each row well before its turn."""

import numpy as np

from opwright.runtime.compute.buffer_pool import pooled_empty
from opwright.runtime.jit import thread_pool
from opwright.runtime.jit.code import Code, machine_code
from opwright.runtime.jit.loops.tasks import Arguments
from opwright.runtime.jit.processor import processor
from opwright.runtime.jit.sizes import ceil_div
from opwright.runtime.values.dtypes import Array

_CHUNK, _FETCHED = 2**13, 2**12  # floats
_MOST_ROWS_AHEAD = 8


def look_up(table: Array, indices: Array) -> Array:
    """`table[indices]`, of a float32 matrix and a vector, neither of them empty."""
    table, indices = np.ascontiguousarray(table), np.ascontiguousarray(
        indices, np.int64
    )
    count, (height, width) = len(indices), table.shape
    output = pooled_empty((count, width))
    block, ahead = max(_CHUNK // width, 1), min(_FETCHED // width, _MOST_ROWS_AHEAD)
    addresses = [each.ctypes.data for each in (table, output, indices)]
    arguments = [*addresses, count, height, width, block, ahead]
    thread_pool.run_one(_rows(processor().lanes), ceil_div(count, block), arguments)
    return output


@machine_code
def _rows(lanes: int) -> Code:
    code = Code()
    words, chunk = Arguments(code), code.parameters[1]
    table, output = map(code.elements_at, words.take(2))
    indices = code.words_at(next(words))
    count, height, width, block, ahead = words.take(5)
    with code.range(chunk * block, (chunk * block + block).at_most(count)) as row:
        source, coming = (
            table + indices[place].at_least(0).at_most(height - 1) * width
            for place in (row, (row + ahead).at_most(count - 1))
        )
        for column, size in code.vectors(0, width, lanes):
            (coming + column).prefetch()
            (output + row * width + column).store((source + column).load(size), size)
    return code
