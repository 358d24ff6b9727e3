"""A parameter's default as an attr's value."""

from __future__ import annotations

import math
import reprlib
from typing import Any

import numpy as np

from opwright.codegen.frontends.python.hints import Inexpressible, dtype_name
from opwright.codegen.model.values import Tensor, Value, shortest_float32

_INT64 = range(-(2**63), 2**63)
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103


def value_of(default: Any, kind: str) -> Value:
    """Raises `Inexpressible` unless an attr of this `kind` can hold `default`."""
    try:
        if not kind.startswith("list("):
            return Value(kind, _item(default, kind))
        if isinstance(default, list | tuple):
            return Value(kind, tuple(_item(each, kind[5:-1]) for each in default))
    except (ValueError, OverflowError):
        pass
    limit = {"int": " of 64 bits", "float": " within float32's range"}.get(kind, "")
    advice = "; an attr cannot be None" if default is None else ""
    raise Inexpressible(
        f"has the default {reprlib.repr(default)}, which is no {kind}{limit}{advice}"
    )


def _item(value: Any, kind: str) -> Any:
    is_bool = isinstance(value, bool | np.bool)
    match kind, value:
        case "bool", _ if is_bool:
            return bool(value)
        case "int", int() | np.integer() if not is_bool and int(value) in _INT64:
            return int(value)
        case "float", int() | float() | np.integer() | np.floating() if not is_bool:
            if not _FLOAT32_OVERFLOW <= abs(float(value)) < math.inf:
                return shortest_float32(float(np.float32(value)))
        case "string", str():
            return str(value)
        case "type", _ if name := dtype_name(value):
            return name
        case "shape", list() | tuple():
            return tuple(None if n in (None, -1) else _item(n, "int") for n in value)
        case "tensor", np.ndarray() if value.dtype.kind in "biufc":
            name = value.dtype.name
            return Tensor(name, value.shape, tuple(value.ravel().tolist()))
    raise ValueError(value)
