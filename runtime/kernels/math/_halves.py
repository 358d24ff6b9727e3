"""Converts between float32 and float16, with NumPy's results but much faster."""

import functools

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.compiled import compiled

_INFINITY, _HALF_INFINITY = 0x7F800000, 0x7C00
_SMALLEST_NORMAL = 113 << 23  # that of float16, as the bits of a float32
_EXPONENT_GAP = 112 << 23


def convert(x: Array, out: Array) -> None:
    """Writes contiguous `x`, of one of the two dtypes, into `out`, of the other."""
    if x.dtype == np.float16:
        _every_half().take(x.view(np.uint16), out=out, mode="clip")
    else:
        values = x.reshape(-1)
        _narrow(values, values.view(np.int32), out.reshape(-1).view(np.uint16))


@functools.cache
def _every_half() -> Array:
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


@compiled()
def _narrow(values: Array, bits: Array, halves: Array) -> None:
    for i in range(len(values)):
        magnitude = bits[i] & 0x7FFFFFFF
        if magnitude > _INFINITY:  # a NaN keeps some bit of its mantissa
            half = _HALF_INFINITY | max(magnitude >> 13 & 0x3FF, 1)
        elif magnitude < _SMALLEST_NORMAL:
            half = int(np.rint(abs(values[i]) * np.float32(2**24)))
        else:
            to_even = 0xFFF + (magnitude >> 13 & 1)
            half = min((magnitude - _EXPONENT_GAP + to_even) >> 13, _HALF_INFINITY)
        halves[i] = half | bits[i] >> 16 & 0x8000
