"""Integers as rows of bits, in two's complement."""

import numpy as np

from opwright.authoring import Array, elementwise
from opwright.runtime.jit.tensors import applying
from opwright.runtime.kernels.common.lowering import lowering

_WORDS = np.int32, np.uint32


def _distance(y: Array) -> Array:
    """Clamps a shift to the range that the hardware defines."""
    return y.clip(0, 8 * y.itemsize - 1)


elementwise("BitwiseAnd", np.bitwise_and)
lowering("BitwiseAnd", raw_dtypes=_WORDS)(applying("bitwise_and"))
elementwise("BitwiseOr", np.bitwise_or)
lowering("BitwiseOr", raw_dtypes=_WORDS)(applying("bitwise_or"))
elementwise("BitwiseXor", np.bitwise_xor)
lowering("BitwiseXor", raw_dtypes=_WORDS)(applying("bitwise_xor"))
elementwise("Invert", np.invert)
elementwise("LeftShift", lambda x, y: x << _distance(y))
elementwise("RightShift", lambda x, y: x >> _distance(y))
# NumPy would count the bits of a negative number's magnitude.
elementwise("PopulationCount", lambda x: np.bitwise_count(x.view(f"u{x.itemsize}")))
