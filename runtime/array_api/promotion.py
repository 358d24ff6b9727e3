"""NumPy's rules for dtypes and axes, and conversion of arguments to arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from opwright.runtime.array_api.array import (
    BOOL,
    FLOAT,
    Array,
    Number,
    backend_of,
    constant,
    lifted,
)
from opwright.runtime.array_api.backend import Backend, Dtype
from opwright.runtime.array_api.dispatch import mapped, xp
from opwright.runtime.array_api.selection import Selection
from opwright.runtime.values import dtypes

WEAK = frozenset((int, float, complex))
_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)


def as_array(value: Any) -> Any:
    """`value` as an `Array`: a constant, unless it holds one that is not."""
    if type(value) is Array:
        return value
    if isinstance(value, Number):
        return value.like(value.tensor)
    if isinstance(value, Array):
        return value
    if isinstance(value, list | tuple):
        if backend_of(value) is not None:
            return xp.stack(list(map(as_array, value)))
        value = mapped(lambda x: x.tensor if isinstance(x, Array) else x, value)
    return constant(value)


def kind_of(value: Any) -> Any:
    """What `value` brings to a promotion: a dtype, or a Python number's type."""
    if type(value) in WEAK:
        return type(value)
    if isinstance(value, Number) and value.dtype != BOOL:
        return value.python_type
    return as_array(value).dtype


def resolved(resolve: Any, kinds: Sequence[Any]) -> tuple[Dtype, ...]:
    """`resolve(kinds)`, where bfloat16, which NumPy lacks, behaves as float16 does."""
    brain = next((k for k in kinds if isinstance(k, np.dtype) and k.kind == "V"), None)
    if brain is None:
        return tuple(resolve(kinds))
    is_mixed = any(kind is _HALF for kind in kinds)
    stand_in = _SINGLE if is_mixed else _HALF
    found = resolve([stand_in if kind is brain else kind for kind in kinds])
    return tuple(brain if each == _HALF else each for each in found)


def result_type(*values: Any) -> Dtype:
    """The dtype in which arrays and numbers meet."""

    def resolve(kinds: Sequence[Any]) -> list[Dtype]:
        return [np.result_type(*(k() if isinstance(k, type) else k for k in kinds))]

    return resolved(resolve, list(map(kind_of, values)))[0]


def cast(value: Any, dtype: Any) -> Any:
    """`value` as an array of `dtype`, which is `value` itself if it is one."""
    dtype = np.dtype(dtype)
    if type(value) in WEAK:
        return constant(np.array(value, dtype))  # refuses an int that does not fit
    x = as_array(value)
    if x.dtype == dtype:
        return x
    if isinstance(x, Selection):
        return Selection(cast(x.padded, dtype), x.count)
    if x.backend is None:
        return constant(x.tensor.astype(dtype))
    if x.dtype.kind == "c" and dtype.kind != "c":
        return x != 0 if dtype == BOOL else cast(xp.real(x), dtype)
    dtypes.as_dtype(dtype)
    return x.like(x.backend.cast(x.tensor, dtype), dtype)


def promoted(*values: Any, backend: Backend | None = None) -> list[Any]:
    """Arrays of one dtype and one backend."""
    values = tuple(as_array(x) if isinstance(x, list | tuple) else x for x in values)
    dtype, backend = result_type(*values), backend or backend_of(values)
    arrays = [cast(value, dtype) for value in values]
    return [lifted(x, backend) for x in arrays] if backend else arrays


def promoted_arrays(*values: Any) -> list[Any]:
    """As `promoted`, for functions in which a Python number keeps its 64 bits."""
    return promoted(*map(as_array, values))


def inexact(value: Any) -> Any:
    """`value` as an array, in float64 if it holds integers or bools."""
    x = as_array(value)
    return cast(x, FLOAT) if x.dtype.kind in "biu" else x


def widened(value: Any) -> Any:
    """As `inexact`, and in float32 if it holds 16-bit floats."""
    x = inexact(value)
    return cast(x, _SINGLE) if x.dtype.itemsize == 2 else x


def real_dtype(dtype: Dtype) -> Dtype:
    """The dtype of a complex number's parts; any other as it is."""
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def axis_of(axis: Any, rank: int) -> int:
    """`axis` counted from the front, or NumPy's error."""
    return normalize_axis_index(axis, rank)


def axes_of(axes: Any, rank: int) -> tuple[int, ...]:
    """One axis, several, or None for all, counted from the front."""
    return tuple(range(rank)) if axes is None else normalize_axis_tuple(axes, rank)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The subscript that applies `index` to `axis` alone."""
    if axis < 0:
        return (..., index, *[slice(None)] * (-1 - axis))
    return (*[slice(None)] * axis, index)
