"""The arithmetic of reductions. Each function drops `axes`, which are in order."""

import math
from typing import Any, TypeAlias

import numpy as np

from opwright.authoring import Array
from opwright.runtime.compute.splitting import along_rows
from opwright.runtime.kernels.common.quotient import truncated_quotient
from opwright.runtime.kernels.math._parts import squared_magnitude
from opwright.runtime.values import dtypes

Axes: TypeAlias = tuple[int, ...]

# NumPy pays for each row that it folds. From LARGE elements on, that is worth avoiding,
# above all where the rows are SHORT.
LARGE = 2**13
SHORT = 32
# Along a longer row than this, a running sum drifts from NumPy's pairwise one.
LONG = 2**10


def _as_slabs(x: Array, axes: Axes) -> Array | None:
    """A large `x` viewed with three axes, of which the middle one is to be folded."""
    if x.size < LARGE or not (axes and x.flags.c_contiguous):
        return None
    start, stop = axes[0], axes[-1] + 1
    if stop - start != len(axes):
        return None
    return x.reshape(math.prod(x.shape[:start]), -1, math.prod(x.shape[stop:]))


def _remaining(x: Array, axes: Axes) -> list[int]:
    return [size for axis, size in enumerate(x.shape) if axis not in axes]


def total(x: Array, axes: Axes) -> Any:
    """A product with ones, except along a long row, where NumPy adds more exactly."""
    slabs = _as_slabs(x, axes) if x.dtype.kind == "f" else None
    if slabs is None or (slabs.shape[2] == 1 and slabs.shape[1] > LONG):
        return np.add.reduce(x, axes, x.dtype)
    ones = np.ones(slabs.shape[1], x.dtype)
    if slabs.shape[2] > 1:
        sums = ones @ slabs
    elif slabs.shape[1] <= SHORT:
        sums = slabs[:, :, 0] @ ones
    else:
        matrix = slabs[:, :, 0]
        sums = along_rows(lambda rows: np.vecdot(rows, ones), matrix, one_pass=True)
    return sums.reshape(_remaining(x, axes))


def mean(x: Array, axes: Axes) -> Any:
    """Over no elements this is NaN for real floats, and 0 for the other dtypes."""
    count = math.prod([x.shape[axis] for axis in axes])
    if x.dtype.kind in "iu":
        wide_total = np.add.reduce(x, axes, f"{x.dtype.kind}8")
        return truncated_quotient(wide_total, max(count, 1))
    return total(x, axes) / (count if x.dtype.kind == "f" else max(count, 1))


def product(x: Array, axes: Axes) -> Any:
    """In the dtype of `x`, where NumPy would widen integers."""
    return np.multiply.reduce(x, axes, x.dtype)


def extreme(ufunc: np.ufunc, x: Array, axes: Axes) -> Any:
    """Over no elements this is the value that any other would beat."""
    if x.size == 0:
        low, high = -np.inf, np.inf
        if dtypes.is_integer(x.dtype):
            low, high = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
        return ufunc.reduce(x, axes, initial=low if ufunc is np.maximum else high)
    slabs = _as_slabs(x, axes)
    if slabs is not None and slabs.shape[2] == 1 and slabs.shape[1] <= SHORT:
        return ufunc.reduce(slabs[:, :, 0].T.copy(), 0).reshape(_remaining(x, axes))
    return ufunc.reduce(x, axes)


def norm(x: Array, axes: Axes) -> Any:
    """The root of the sum of squared magnitudes, rounded down for integers."""
    squares = total(squared_magnitude(x), axes)
    if dtypes.is_integer(x.dtype):
        return np.sqrt(squares, dtype=np.float64).astype(x.dtype)
    return np.sqrt(squares)
