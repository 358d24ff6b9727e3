"""Softmax of large float32 tensors, finishing each row while it is in the cache."""

import math

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.compiled import aligned_empty, compiled, in_parallel

# Logits from which the loop is used; see docs/speed.md.
COMPILED_FROM = 500_000

# exp(x) = 2**k * exp(r), where |r| <= ln(2) / 2 and eight terms fill a float32.
_TAYLOR = tuple(np.float32(1 / math.factorial(n)) for n in reversed(range(8)))
_LN_2 = np.float32(math.log(2))
_UNDERFLOW = np.float32(-104)
# Weights carry a factor of 2**64, which keeps them normal and cancels in the division.
_EXPONENT_BIAS = 127 + 64
_MAGNITUDE = 0x7FFFFFFF


def suits(logits: Array) -> bool:
    return logits.size >= COMPILED_FROM and logits.dtype == np.float32


def softmax(logits: Array) -> Array:
    rows = np.ascontiguousarray(logits).reshape(-1, logits.shape[-1])
    output = aligned_empty(rows.shape, rows.dtype)
    in_parallel(_softmax_rows, len(rows), rows, rows.view(np.int32), output)
    return output.reshape(logits.shape)


@compiled(fastmath={"reassoc", "contract", "arcp"})
def _softmax_rows(
    start: int, stop: int, rows: Array, bits: Array, output: Array
) -> None:
    columns, zero = rows.shape[1], np.float32(0)
    for row in range(start, stop):
        # A maximum vectorises only over integers. With the magnitudes of the negative
        # ones inverted, the bits of floats are in the floats' order.
        top = np.int32(-_MAGNITUDE - 1)
        for column in range(columns):
            word = bits[row, column]
            top = max(top, np.int32(word ^ (word >> 31 & _MAGNITUDE)))
        peak = np.int32(top ^ (top >> 31 & _MAGNITUDE)).view(np.float32)

        total = 0.0
        for column in range(columns):
            x = rows[row, column] - peak
            k = np.rint((x if x > _UNDERFLOW else _UNDERFLOW) / _LN_2)
            series = zero
            for term in range(len(_TAYLOR)):
                series = series * (x - k * _LN_2) + _TAYLOR[term]
            power = np.int32(np.int32(k) + _EXPONENT_BIAS << 23).view(np.float32)
            output[row, column] = weight = zero if x < _UNDERFLOW else series * power
            total += np.float64(weight)

        share = np.float32(1 / total)
        for column in range(columns):
            output[row, column] *= share
