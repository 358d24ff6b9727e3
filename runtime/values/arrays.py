"""Arrays that are read-only, hold objects, or are allocated late."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from opwright.runtime.values import dtypes
from opwright.runtime.values.boxed import Boxed
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.weak import WeakIdentityMap


class PaddedTensor:
    """A constant whose last given element repeats. It is allocated only when read."""

    def __init__(self, given: Array, shape: tuple[int, ...]) -> None:
        self.given = given
        self.shape = shape

    def __repr__(self) -> str:
        return f"<PaddedTensor of shape {self.shape} that starts with {self.given}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return PaddedTensor, (self.given, self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype, copy=copy)

    @cached_property
    def array(self) -> Array:
        """The whole tensor, read-only."""
        given = self.given
        blank = b"" if given.dtype == object else 0
        array = np.full(self.shape, given[-1] if given.size else blank, given.dtype)
        array.reshape(-1)[: given.size] = given
        return read_only(array)


def object_array(items: Iterable[Any], shape: tuple[int, ...]) -> Array:
    """An object array of `items`, which NumPy does not look inside."""
    return np.fromiter(items, object).reshape(shape)


def detached(array: Array) -> Array:
    """A writable copy of `array` and of the variants in it."""
    if array.dtype.kind == "O" and array.size and isinstance(array.flat[0], Boxed):
        return object_array((item.copy() for item in array.flat), array.shape)
    return array.copy()


class _Sealed(np.ndarray[Any, Any]):
    """Owns memory that nothing will write to again."""


def sealed(
    shape: tuple[int, ...], storage: np.dtype[Any], fill: Callable[[Array], None]
) -> Array:
    """Allocates an array that only `fill` writes to, so `kept` need not copy it."""
    owner = _Sealed(shape, storage)
    fill(owner.view(np.ndarray))
    owner.flags.writeable = False
    return owner.view(np.ndarray)


_unchanging: WeakIdentityMap[Array, None] = WeakIdentityMap()


def unchanging(array: Array) -> Array:
    """A read-only view of `array`, whose caller promises that nothing writes to it."""
    view = read_only(array)
    _unchanging[view] = None
    return view


def kept(array: Array) -> Array:
    """A read-only snapshot of `array`. It is copied unless nothing can write to it."""
    if array in _unchanging:
        return array
    owner: object = array
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    is_whole = isinstance(owner, _Sealed) and owner.size == array.size
    return array if is_whole else read_only(detached(array))


def has_same_bits(first: Array, second: Array) -> bool:
    """Compares bit patterns: -0.0 differs from 0.0, and a NaN equals itself."""
    if first.dtype != second.dtype or first.dtype == object:
        return False
    if first.nbytes <= 4096:  # where copying costs less than NumPy's calls
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    bits = f"u{first.itemsize}" if first.itemsize <= 8 else f"V{first.itemsize}"
    return np.array_equal(first.view(bits), second.view(bits))


def is_close(actual: Array, expected: Array, tolerance: float = 0.0) -> bool:
    """Compares arrays, allowing for rounding, as when a sum is added in another order.

    `tolerance` may allow more, as a fraction of the largest finite element.
    """
    if actual.shape != expected.shape or not dtypes.is_inexact(actual.dtype):
        return np.array_equal(actual, expected)
    error = max(8 * float(dtypes.finfo(actual.dtype).eps), tolerance)
    actual, expected = actual.astype(np.complex128), expected.astype(np.complex128)
    scale = abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(actual, expected, rtol=0, atol=error * scale, equal_nan=True)


def read_only(array: Array) -> Array:
    """A view of `array` that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view


def zeros_like(array: Array) -> Array:
    """Zeros, empty strings or the zero of each variant, in the shape of `array`."""
    if array.dtype.kind != "O":
        return np.zeros(array.shape, array.dtype)
    blanks = (x.zeros_like() if isinstance(x, Boxed) else b"" for x in array.flat)
    return object_array(blanks, array.shape)
