"""A sparse matrix times a dense one."""

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.buffer_pool import aligned_empty
from opwright.runtime.compute.compiled import can_compile, compiled
from opwright.runtime.compute.sums import accumulator_at
from opwright.runtime.compute.threads import in_parallel

# Multiplications from which the compiled loop is used; see docs/compiler.md.
COMPILED_FROM = 8_000_000


def product(rows: Array, inner: Array, values: Array, height: int, b: Array) -> Array:
    """`a @ b`, where `a` has `values` at `[rows, inner]`, which have been checked."""
    dtype = accumulator_at(b.dtype, rows)
    values = values.astype(dtype, copy=False)
    if len(values) * b.shape[1] < COMPILED_FROM or not can_compile(b):
        from scipy.sparse import coo_array

        result: Array = coo_array((values, (rows, inner)), (height, len(b))) @ b
        return result
    output = aligned_empty((height, b.shape[1]), dtype)
    arrays = map(np.ascontiguousarray, (rows, inner, values, b))
    in_parallel(_add_terms, height, *arrays, output)
    return output


@compiled()
def _add_terms(
    start: int,
    stop: int,
    rows: Array,
    inner: Array,
    values: Array,
    b: Array,
    output: Array,
) -> None:
    output[start:stop] = 0
    for entry in range(len(rows)):
        row, source, value = rows[entry], inner[entry], values[entry]
        if start <= row < stop:
            for column in range(b.shape[1]):
                output[row, column] += value * b[source, column]
