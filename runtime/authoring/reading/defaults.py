"""Converts between a parameter's values and the plain data of a definition."""

from __future__ import annotations

import enum
import math
import reprlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from opwright.runtime.authoring.reading.hints import (
    AttrHint,
    TensorHint,
    dtype_name,
    item_kind,
)
from opwright.runtime.authoring.reading.typing_forms import BadAnnotation
from opwright.runtime.ops.attrs import INT64
from opwright.runtime.ops.signature import TensorDefault
from opwright.runtime.values.errors import InvalidArgumentError

_WANTED = {
    "int": "int of 64 bits",
    "float": "float within float32's range",
    "double": "float",
    "type": "dtype",
    "tensor": "array of numbers",
    "func": "default that a definition can hold; use None",
}


def attr_default(default: Any, hint: AttrHint) -> Any:
    """Raises `BadAnnotation` unless an attr of this kind can hold `default`."""
    is_list = hint.kind.startswith("list(")
    with suppress(ValueError, OverflowError, TypeError):
        if is_list and isinstance(default, list | tuple):
            if len(default) >= (hint.minimum or 0):
                return tuple(_allowed_item(each, hint) for each in default)
        elif hint.allows_scalar or not is_list:
            return _allowed_item(default, hint)
    wanted = _WANTED.get(hint.kind, hint.kind)
    if hint.python_type and not is_list:
        wanted = hint.python_type.__name__
    wanted += f" of length {hint.minimum} or more" if hint.minimum else ""
    wanted += f"; allowed: {', '.join(map(repr, hint.allowed))}" if hint.allowed else ""
    raise BadAnnotation(
        f"has the default {reprlib.repr(default)}, which is no {wanted}"
    )


def input_default(default: Any, hint: TensorHint) -> Any:
    """Returns a Python number or a `TensorDefault`. Raises `BadAnnotation`."""
    with suppress(ValueError, OverflowError, TypeError):
        tensor = _tensor(default, None)
        if not hint.is_list:
            return tensor if tensor.shape else tensor.values[0]
    wanted = "None" if hint.is_list else "None, a number or an array of numbers"
    raise BadAnnotation(f"has the default {reprlib.repr(default)}; it must be {wanted}")


def converter(hint: AttrHint) -> Callable[[Any], Any] | None:
    """Returns what gives an attr's item its annotated enum or NumPy type, if any."""
    if hint.python_type is None:
        return None
    if issubclass(hint.python_type, enum.Enum):
        return hint.python_type.__members__.__getitem__
    return partial(_numpy_scalar, hint.python_type)


def _numpy_scalar(scalar_type: type, value: Any) -> Any:
    with suppress(OverflowError, FloatingPointError), np.errstate(over="raise"):
        scalar = scalar_type(value)
        if scalar or not value:
            return scalar
    raise InvalidArgumentError(f"got {value}, which {scalar_type.__name__} cannot hold")


def _allowed_item(value: Any, hint: AttrHint) -> Any:
    if hint.python_type and issubclass(hint.python_type, enum.Enum):
        members = hint.python_type.__members__
        value = (members[value] if value in members else hint.python_type(value)).name
    item = _item(value, item_kind(hint.kind), hint.dtype)
    if convert := converter(hint):
        convert(item)  # raises if it is out of range
    if hint.allowed and item not in hint.allowed:
        raise ValueError(value)
    return item


def _item(value: Any, kind: str, dtype: str | None = None) -> Any:
    is_bool = isinstance(value, bool | np.bool)
    is_real = isinstance(value, int | float | np.integer | np.floating) and not is_bool
    match kind, value:
        case "bool", _ if is_bool:
            return bool(value)
        case "int", int() | np.integer() if not is_bool and int(value) in INT64:
            return int(value)
        case "double", _ if is_real:
            return float(value)
        case "float", _ if is_real:
            with np.errstate(all="ignore"):
                rounded = float(str(np.float32(value)))  # 0.9, and not 0.89999998
            if rounded == value or not (rounded == 0 or math.isinf(rounded)):
                return rounded
        case "complex", _ if is_real or isinstance(value, complex | np.complexfloating):
            return complex(value)
        case "string", str():
            return str(value)
        case "type", _ if name := dtype_name(value) or dtype_name(np.dtype(value)):
            return name
        case "shape", list() | tuple():
            return tuple(None if n in (None, -1) else _item(n, "int") for n in value)
        case "tensor", _:
            return _tensor(value, dtype)
    raise ValueError(value)


def _tensor(value: Any, dtype: str | None) -> TensorDefault:
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise ValueError(value)
    if dtype and dtype != array.dtype.name:
        is_typed = isinstance(value, np.ndarray)
        array = array.astype(dtype, casting="same_kind" if is_typed else "unsafe")
    return TensorDefault(array.dtype.name, array.shape, tuple(array.ravel().tolist()))
