"""Dtypes are NumPy scalar types, with stand-ins for those that NumPy lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from opwright.opdefs.schema.dtypes import FAMILIES, NAMES, UNSUPPORTED
from opwright.runtime.values import stand_ins
from opwright.runtime.values.errors import InvalidArgumentError, UnimplementedError
from opwright.runtime.values.stand_ins import resource as resource
from opwright.runtime.values.stand_ins import string as string
from opwright.runtime.values.stand_ins import unknown as unknown
from opwright.runtime.values.stand_ins import variant as variant

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
"""A NumPy array of any dtype, as kernels take and return it."""
DType: TypeAlias = type[Any]
"""A dtype, as a scalar type such as `np.float32` or `ow.string`."""
DTypeLike: TypeAlias = type[Any] | np.dtype[Any] | str
"""A dtype as a scalar type, a NumPy dtype or a name."""

_STAND_INS: dict[str, DType] = {
    name: getattr(stand_ins, name)
    for name in ("string", "variant", "resource", "unknown", *UNSUPPORTED)
}
_NATIVE: dict[str, DType] = {
    name: np.dtype(name).type
    for name in NAMES
    if name not in _STAND_INS and name != "bfloat16"
}
_BY_NAME = _NATIVE | _STAND_INS
_NAMES = {dtype: name for name, dtype in _BY_NAME.items()}
QUANTIZED = frozenset(_STAND_INS[name] for name in FAMILIES["quantized"])
_BY_STORAGE: dict[np.dtype[Any], DType] = {
    np.dtype(t): t for t in (*_NATIVE.values(), *QUANTIZED)
}
ALIASES = {"half": "float16", "double": "float64"}


def named(name: str) -> DType:
    """The dtype called `name`."""
    if name == "bfloat16" and name not in _BY_NAME:
        import ml_dtypes

        dtype: DType = ml_dtypes.bfloat16
        _NAMES[dtype] = name
        _BY_STORAGE[np.dtype(dtype)] = dtype
        _BY_NAME[name] = dtype
    return _BY_NAME[name]


def name_of(dtype: DType) -> str:
    """The name of `dtype`, such as "float32"."""
    return _NAMES.get(dtype) or dtype.__name__


def listed(names: Iterable[str]) -> str:
    """Lists dtype names for a message, in their usual order."""
    wanted = set(names)
    return ", ".join(name for name in NAMES if name in wanted)


def as_dtype(value: object) -> DType:
    """The dtype that a scalar type, a `np.dtype` or a name stands for."""
    if isinstance(value, str) and ALIASES.get(value, value) in NAMES:
        return named(ALIASES.get(value, value))
    if isinstance(value, type):
        if value in _NAMES:
            return value
        if value is stand_ins.bfloat16:
            return named("bfloat16")
        if value in (bool, bytes, str) or issubclass(value, np.generic):
            return of_storage(np.dtype(value))
    if isinstance(value, np.dtype):
        return of_storage(value)
    raise InvalidArgumentError(
        f"got {value!r}, which is not a dtype; use one such as np.float32 or ow.string"
    )


def of_storage(storage: np.dtype[Any]) -> DType:
    """The dtype of arrays stored as `storage`; object arrays count as strings."""
    if known := _BY_STORAGE.get(storage):
        return known
    if storage.kind in "OSUT":
        return string
    if storage.name in NAMES:
        return named(storage.name)
    supported = listed(set(NAMES) - set(UNSUPPORTED))
    raise InvalidArgumentError(f"got dtype {storage}; the dtypes are {supported}")


def require_supported(dtype: DType) -> None:
    """Refuses the dtypes that graphs may mention but no kernel computes with."""
    if name_of(dtype) in UNSUPPORTED or dtype is unknown:
        raise UnimplementedError(
            f"{name_of(dtype)} values can be named in a graph but not computed with"
        )


def require_storable(dtype: DType) -> None:
    """Refuses the dtypes that graphs may mention but no tensor holds."""
    if dtype not in QUANTIZED:
        require_supported(dtype)


def is_integer(dtype: DTypeLike) -> bool:
    """Whether `dtype` is a signed or unsigned integer."""
    return np.dtype(dtype).kind in "iu"


def is_floating(dtype: DTypeLike) -> bool:
    """Whether `dtype` is a real floating-point type, bfloat16 included."""
    return np.dtype(dtype).type.__name__ in FAMILIES["floating"]


def is_16_bit_float(dtype: DTypeLike) -> bool:
    """Whether `dtype` is float16 or bfloat16."""
    return is_floating(dtype) and np.dtype(dtype).itemsize == 2


def is_complex(dtype: DTypeLike) -> bool:
    """Whether `dtype` is complex."""
    return np.dtype(dtype).kind == "c"


def is_inexact(dtype: DTypeLike) -> bool:
    """Whether `dtype` is floating-point or complex."""
    return is_floating(dtype) or is_complex(dtype)


def carries_gradient(dtype: DType) -> bool:
    """Whether a gradient can flow through a tensor of `dtype`."""
    return dtype is variant or dtype is resource or is_inexact(dtype)


def finfo(dtype: DTypeLike) -> np.finfo[Any]:
    """`np.finfo`, for bfloat16 too."""
    storage = np.dtype(dtype)
    if storage.type.__name__ == "bfloat16":
        import ml_dtypes

        limits: Callable[[Any], np.finfo[Any]] = ml_dtypes.finfo
        return limits(storage)
    return np.finfo(storage)
