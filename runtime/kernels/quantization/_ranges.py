"""Ranges of real numbers, one for a tensor or one for each slice along an axis."""

from typing import Any

import numpy as np

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array, Shape
from opwright.runtime.values.errors import require


def range_shape(input: Spec, bounds: tuple[Spec, ...], axis: int) -> Shape:
    """Checks the bounds of `input`, and gives their shape."""
    require(axis >= -1, f"axis must be -1 or an axis of {input.name}, got {axis}")
    shape: Shape = ()
    if axis >= 0:
        known = input.shape is not None
        shape = (input.with_rank_at_least(axis + 1)[axis] if known else None,)
    for bound in bounds:
        shape = bound.with_shape(shape or ())
    return shape


def along(axis: int, input: Array, *bounds: Array) -> list[Array]:
    """The bounds in a shape that broadcasts against `input`."""
    shape = () if axis < 0 else (input.shape[axis], *[1] * (input.ndim - axis - 1))
    return [bound.reshape(shape) for bound in bounds]


def require_ordered(low: Array, high: Array) -> None:
    """Refuses a range that ends before it starts."""
    if (crossed := np.flatnonzero(low > high)).size:
        start, end = low.flat[crossed[0]], high.flat[crossed[0]]
        raise InvalidArgumentError(
            f"a minimum must not exceed its maximum, got {start} and {end}"
        )


def levels(bits: int, signed: bool, narrow_range: bool = False) -> tuple[int, int]:
    """The lowest and the highest integer of so many bits."""
    if signed:
        return -(1 << bits - 1) + narrow_range, (1 << bits - 1) - 1
    return 0, (1 << bits) - 1


def scale_to(level: Array | int, bound: Array, largest: Any) -> Array:
    """The factor that maps `bound` to `level`, or `largest` if no positive one does."""
    return np.where(level * bound > 0, level / bound, largest)
