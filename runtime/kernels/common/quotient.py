"""Integer division as C does it."""

import numpy as np

from opwright.authoring import Array


def truncated_quotient(x: Array, y: Array | int) -> Array:
    """`x / y` for integers, rounded toward zero where `//` would round down."""
    quotient: Array = (x - np.fmod(x, y)) // y
    return quotient
