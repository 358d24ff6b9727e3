"""The arithmetic of reductions. Each function drops `axes`, which are sorted."""

from typing import Any

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute import sums
from opwright.runtime.compute.sums import SHORT, Axes
from opwright.runtime.kernels.common.quotient import truncated_quotient
from opwright.runtime.kernels.math._parts import squared_magnitude
from opwright.runtime.values import dtypes


def total(x: Array, axes: Axes) -> Any:
    """The sum, in the dtype of `x`, where NumPy would widen integers."""
    return sums.without_overflow(lambda x: sums.total(x, axes), x, x.size)


def mean(x: Array, axes: Axes) -> Any:
    """The mean. Over no elements it is NaN for real floats, and 0 for other dtypes."""
    count = sums.count(x, axes)
    if x.dtype.kind in "iu":
        wide_total = np.add.reduce(x, axes, f"{x.dtype.kind}8")
        return truncated_quotient(wide_total, max(count, 1))
    return sums.mean(x, axes) if count or x.dtype.kind == "f" else total(x, axes)


def product(x: Array, axes: Axes) -> Any:
    """The product, in the dtype of `x`, where NumPy would widen integers."""
    return sums.product(
        lambda x: np.multiply.reduce(x, axes, x.dtype), lambda x: sums.total(x, axes), x
    )


def extreme(ufunc: np.ufunc, x: Array, axes: Axes) -> Any:
    """The maximum or minimum. Over no elements it is the identity of `ufunc`."""
    if x.size == 0:
        low, high = -np.inf, np.inf
        if dtypes.is_integer(x.dtype):
            low, high = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
        return ufunc.reduce(x, axes, initial=low if ufunc is np.maximum else high)
    slabs = sums.as_slabs(x, axes)
    if slabs is not None and slabs.shape[2] == 1 and slabs.shape[1] <= SHORT:
        return ufunc.reduce(slabs[:, :, 0].T.copy(), 0).reshape(sums.remaining(x, axes))
    return ufunc.reduce(x, axes)


def norm(x: Array, axes: Axes) -> Any:
    """The root of the sum of squared magnitudes, rounded down for integers."""
    squares = sums.total(squared_magnitude(x), axes)
    if dtypes.is_integer(x.dtype):
        return np.sqrt(squares, dtype=np.float64).astype(x.dtype)
    limits = np.finfo(x.dtype)
    if np.all((squares >= limits.tiny * x.size) & (squares <= limits.max)):
        return np.sqrt(squares)
    # Some square left the range. Powers of two bring them back without rounding.
    magnitudes = abs(x)
    _, exponents = np.frexp(magnitudes.max(axes, keepdims=True, initial=0))
    squares = sums.total(np.square(np.ldexp(magnitudes, -exponents)), axes)
    return np.ldexp(np.sqrt(squares), exponents.squeeze(axes))
