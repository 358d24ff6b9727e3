"""Sums and products of many terms, which neither drift nor overflow on the way.

Each uses NumPy's own reduction where that is accurate. `axes` must be sorted, and the
result lacks them.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from opwright.runtime.compute.precision import widened
from opwright.runtime.compute.splitting import along_rows
from opwright.runtime.values.dtypes import Array

Axes: TypeAlias = tuple[int, ...]

# NumPy has an overhead for each row that it reduces. That is worth avoiding from LARGE
# elements on, above all where the rows are SHORT.
LARGE = 2**13
SHORT = 32
# A sequential float32 sum of this many terms drifts by about 1e-5 at most.
LONG = 2**10
_STAGE = 2**8

_DOUBLES = {np.dtype("f4"): np.dtype("f8"), np.dtype("c8"): np.dtype("c16")}
# A place with 4,000 terms, which could drift by 1e-4, is in the sample about 62 times.
_SAMPLED_ONE_IN = 64
_OFTEN = 24
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def accumulator(dtype: np.dtype[Any], terms: int) -> np.dtype[Any]:
    """The dtype in which to add up so many `terms` of float32 or wider, one by one."""
    return _DOUBLES.get(dtype, dtype) if terms > LONG else dtype


def accumulator_at(dtype: np.dtype[Any], places: Array) -> np.dtype[Any]:
    """The dtype for a scatter-add at the indices `places`: wider if any is frequent."""
    dtype = widened(np.empty(0, dtype)).dtype
    if places.size <= LONG or dtype not in _DOUBLES:
        return dtype
    # Counting every index would cost as much as the sums, so they are sampled. The
    # sample is unevenly spaced, so that periodic indices cannot escape it.
    strata = np.arange(places.size // _SAMPLED_ONE_IN)
    offsets = (strata * (_GOLDEN_RATIO * _SAMPLED_ONE_IN)).astype(np.intp)
    picks = strata * _SAMPLED_ONE_IN + (offsets & _SAMPLED_ONE_IN - 1)
    sample = np.sort(places.reshape(-1)[picks])
    return _DOUBLES[dtype] if (sample[_OFTEN:] == sample[:-_OFTEN]).any() else dtype


def combine_at(ufunc: np.ufunc, table: Array, rows: Array, updates: Array) -> None:
    """`ufunc.at` for the rows of `table`, where a sum is rounded only at the end."""
    is_sum = ufunc in (np.add, np.subtract)
    dtype = accumulator_at(table.dtype, rows) if is_sum else table.dtype
    if dtype == table.dtype:
        _at(ufunc, table, rows, updates)
        return
    used: Any = slice(None)
    if len(rows) * SHORT < len(table):
        used, rows = np.unique(rows, return_inverse=True)
    wide = table[used].astype(dtype, order="C")
    _at(ufunc, wide, rows, updates.astype(dtype))
    table[used] = wide


def _at(ufunc: np.ufunc, table: Array, rows: Array, updates: Array) -> None:
    """`ufunc.at` is many times as fast on vectors as on matrices."""
    if not table.flags.c_contiguous:
        ufunc.at(table, rows, updates)
    elif updates.size:
        width = math.prod(table.shape[1:])
        if width > 1:
            rows = rows.astype(np.intp)[:, None] * width + np.arange(width)
        ufunc.at(table.reshape(-1), rows.reshape(-1), updates.reshape(-1))


def without_overflow(linear: Callable[[Array], Any], x: Array, terms: int) -> Any:
    """`linear(x)`, a sum of up to `terms` terms, redone scaled down if it overflows."""
    result = linear(x)
    if x.dtype.kind not in "fc" or np.isfinite(result).all():
        return result
    scale = 2.0 ** terms.bit_length()
    return np.where(np.isfinite(result), result, linear(x / scale) * scale)


def as_slabs(x: Array, axes: Axes) -> Array | None:
    """A large `x` viewed with three axes, of which the middle one is to be reduced."""
    if x.size < LARGE or not (axes and x.flags.c_contiguous):
        return None
    start, stop = axes[0], axes[-1] + 1
    if stop - start != len(axes):
        return None
    return x.reshape(math.prod(x.shape[:start]), -1, math.prod(x.shape[stop:]))


def remaining(x: Array, axes: Axes) -> list[int]:
    """The shape of `x` without `axes`."""
    return [size for axis, size in enumerate(x.shape) if axis not in axes]


def count(x: Array, axes: Axes) -> int:
    """How many elements of `x` are reduced to each result."""
    return math.prod([x.shape[axis] for axis in axes])


def total(x: Array, axes: Axes) -> Any:
    """The sum along `axes`, in the dtype of `x`."""
    if x.size <= LONG or x.dtype.kind not in "fc":
        return np.add.reduce(x, axes, x.dtype)
    slabs = as_slabs(x, axes) if x.dtype.kind == "f" else None
    if slabs is not None:
        return _slab_totals(slabs).reshape(remaining(x, axes))
    dtype = accumulator(x.dtype, count(x, axes))
    if dtype != x.dtype and x.flags.c_contiguous and axes[-1] == x.ndim - 1:
        # NumPy adds pairwise along a contiguous row, and along nothing else.
        rows = np.add.reduce(x, -1)
        return np.add.reduce(rows, axes[:-1], dtype).astype(x.dtype)
    return np.add.reduce(x, axes, dtype).astype(x.dtype, copy=False)


def _slab_totals(slabs: Array) -> Any:
    """Sums over the middle axis as matmuls with ones, in stages if it is long."""
    height, terms, width = slabs.shape
    if terms > LONG and width == 1:
        return np.add.reduce(slabs[:, :, 0], 1)
    if terms > LONG:
        whole = terms - terms % _STAGE
        stage = _slab_totals(slabs[:, :whole].reshape(height, _STAGE, -1))
        sums = _slab_totals(stage.reshape(height, -1, width))
        return sums + _slab_totals(slabs[:, whole:]) if whole < terms else sums
    ones = np.ones(terms, slabs.dtype)
    if width > 1:
        return ones @ slabs
    if terms <= SHORT:
        return slabs[:, :, 0] @ ones
    return along_rows(lambda rows: np.vecdot(rows, ones), slabs[:, :, 0], one_pass=True)


def mean(x: Array, axes: Axes) -> Any:
    """The mean of floats along `axes`."""
    terms = count(x, axes)
    return without_overflow(lambda x: total(x, axes) / terms, x, terms)


def product_by_logarithms(add: Callable[[Array], Any], x: Array) -> Any:
    """Multiplies the numbers that `add` would add, with no overflow on the way.

    This is slow and rounds more, so it is for where the plain product left the range.
    """
    if x.dtype.kind == "c":
        wide = x.astype(np.complex128)
        return product_by_logarithms(add, abs(wide)) * np.exp(1j * add(np.angle(wide)))
    mantissas, exponents = np.frexp(x.astype(np.float64))
    # Centred on 1, the mantissas of factors near 1 have small logarithms.
    is_low = abs(mantissas) < 0.75
    logarithms = add(np.log2(abs(mantissas) * (1 + is_low)))
    whole = np.where(np.isfinite(logarithms), np.rint(logarithms), 0)
    powers = (add(exponents.astype(np.float64) - is_low) + whole).clip(-9999, 9999)
    signs = 1 - 2 * (add(np.signbit(x).astype(np.float64)) % 2)
    return np.ldexp(signs * np.exp2(logarithms - whole), powers.astype(np.int32))


def product(
    multiply: Callable[[Array], Any], add: Callable[[Array], Any], x: Array
) -> Any:
    """`multiply(x)`, a product or cumulative product. `add` is the matching sum."""
    if x.dtype.kind not in "fc":
        return multiply(x)
    try:
        with np.errstate(over="raise", under="raise"):
            return multiply(x)
    except FloatingPointError:
        redone = product_by_logarithms(add, x)
        return np.where(np.isnan(redone), multiply(x), redone)
