"""Checks attr values and gives each kind the one form that kernels see."""

from __future__ import annotations

import math
import numbers
import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from opwright.runtime.ops.signature import (
    REQUIRED,
    Attr,
    Callee,
    Signature,
    TensorDefault,
)
from opwright.runtime.values import dtypes, literals
from opwright.runtime.values.arrays import PaddedTensor
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require
from opwright.runtime.values.shapes import Shape

_INT64 = range(-(2**63), 2**63)
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103
# For these kinds a wrapper cannot spell the default, and passes None for it.
_NONE_MEANS_DEFAULT = ("type", "list(type)", "tensor", "list(tensor)", "func")


def settle(signature: Signature, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every attr of the op: those `given`, checked, and the defaults of the rest."""
    settled: dict[str, Any] = {}
    # A literal tensor takes its dtype from the type attr, so that is settled first.
    for attr in sorted(signature.attrs.values(), key=lambda a: a.kind == "tensor"):
        value = given.get(attr.name, REQUIRED)
        if value is REQUIRED or (value is None and attr.kind in _NONE_MEANS_DEFAULT):
            value = attr.default
        try:
            require(value is not REQUIRED, "is required")
            if attr.kind == "tensor" and not signature.inputs:
                value = _typed_like_output(signature, settled, value)
            settled[attr.name] = normalize(attr, value)
        except OpError as error:
            raise error.within(f"attr {attr.name}") from None
    return {name: settled[name] for name in signature.attrs}


def normalize(attr: Attr, value: Any) -> Any:
    """Checks `value` against the attr's kind, allowed values and minimum."""
    if not attr.is_list:
        item = _normalize_item(attr, value)
        if attr.minimum is not None and attr.kind == "int" and item < attr.minimum:
            _refuse(item, f"at least {attr.minimum}")
        return item
    if isinstance(value, str | bytes | type) or not np.iterable(value):
        _refuse(value, f"a list of {attr.item_kind} values")
    items = tuple(_normalize_item(attr, item) for item in value)
    if attr.minimum is not None and len(items) < attr.minimum:
        _refuse(list(items), f"a list of length {attr.minimum} or more")
    return items


def _normalize_item(attr: Attr, value: Any) -> Any:
    item = _READERS[attr.item_kind](value)
    if not attr.allowed:
        return item
    if attr.item_kind == "type":
        require_allowed_dtype(dtypes.name_of(item), attr.allowed)
    elif item not in map(_READERS[attr.item_kind], attr.allowed):
        _refuse(item, "one of " + ", ".join(map(repr, attr.allowed)))
    return item


def require_allowed_dtype(name: str, allowed: Iterable[str]) -> None:
    """Refuses the dtype called `name` unless it is `allowed`."""
    if name not in allowed:
        raise InvalidArgumentError(f"got {name}; allowed: {dtypes.listed(allowed)}")


def _typed_like_output(
    signature: Signature, settled: Mapping[str, Any], value: Any
) -> Any:
    """A source op's tensor attr is its output, so the two have the same dtype."""
    type_attrs = [output.type_attr for output in signature.outputs]
    is_typed = isinstance(value, TensorDefault | PaddedTensor)
    if len(type_attrs) != 1 or not type_attrs[0] or is_typed:
        return value
    return literals.to_array(value, settled[type_attrs[0]]).array


def _refuse(value: object, wanted: str) -> NoReturn:
    raise InvalidArgumentError(f"got {reprlib.repr(value)}; it must be {wanted}")


def _string(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(value) if isinstance(value, str) else _refuse(value, "a string")


def _int(value: Any) -> int:
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_integer or operator.index(value) not in _INT64:
        _refuse(value, "a 64-bit integer")
    return operator.index(value)


def _float(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | numbers.Real):
        _refuse(value, "a number")
    number: Any = value.item() if isinstance(value, np.generic) else value
    if _FLOAT32_OVERFLOW <= abs(number) < math.inf:
        _refuse(value, "within the range of float32")
    with np.errstate(under="ignore"):
        return float(np.float32(number))


def _bool(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        _refuse(value, "True or False")
    return bool(value)


def _shape(value: Any) -> Shape:
    if value is None:
        return None
    wanted = "a list of sizes, with None for one that is unknown"
    if isinstance(value, str | bytes) or not np.iterable(value):
        _refuse(value, wanted)
    sizes = [-1 if size is None else _int(size) for size in value]
    if min(sizes, default=0) < -1:
        _refuse(value, wanted)
    return tuple(None if size == -1 else size for size in sizes)


def _tensor(value: Any) -> Array | PaddedTensor:
    if isinstance(value, PaddedTensor):
        return value
    if not isinstance(value, TensorDefault):
        return literals.to_array(value).array
    given = np.array(value.values, dtypes.named(value.dtype))
    return PaddedTensor(given, value.shape).array


def _func(value: Any) -> Any:
    if not (callable(value) or isinstance(value, str | Callee)):
        _refuse(value, "a function, or the name of one in the graph")
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    "string": _string,
    "int": _int,
    "float": _float,
    "bool": _bool,
    "type": dtypes.as_dtype,
    "shape": _shape,
    "tensor": _tensor,
    "func": _func,
}
