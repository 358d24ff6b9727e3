"""Checks attr values, and converts each kind to the one form that kernels see."""

from __future__ import annotations

import math
import numbers
import operator
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum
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
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require
from opwright.runtime.values.shapes import Shape

INT64 = range(-(2**63), 2**63)
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103
_FLOAT32_UNDERFLOW = 2.0**-150
# For these kinds a wrapper cannot spell the default, and passes None for it.
_NONE_MEANS_DEFAULT = ("type", "list(type)", "tensor", "list(tensor)", "func")


def resolve(signature: Signature, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every attr of the op: those `given`, checked, and the defaults of the rest."""
    resolved: dict[str, Any] = {}
    # Tensors and derived dtypes depend on type attrs, so those come first.
    for attr in sorted(signature.attrs.values(), key=_depends_on_others):
        value = given.get(attr.name, REQUIRED)
        is_unset = value is None and attr.kind in _NONE_MEANS_DEFAULT
        if value is REQUIRED or (is_unset and not attr.optional):
            value = attr.default
        try:
            if source := attr.real_of or attr.complex_of:
                value = _with_precision_of(resolved[source], attr)
            if value is REQUIRED and _serves_absent_inputs(attr, signature, given):
                value = _any_value(attr)
            require(value is not REQUIRED, "is required")
            if attr.kind == "tensor" and value is not None:
                value = _typed_tensor(signature, attr, resolved, value)
            resolved[attr.name] = normalize(attr, value)
        except OpError as error:
            raise error.within(f"attr {attr.name}") from None
    return {name: resolved[name] for name in signature.attrs}


def _serves_absent_inputs(
    attr: Attr, signature: Signature, given: Mapping[str, Any]
) -> bool:
    """Whether `attr` is the dtype or length of inputs, all of which were left out."""
    users = [
        arg
        for arg in signature.inputs
        if attr.name in (arg.type_attr, arg.type_list_attr, arg.number_attr)
    ]
    return bool(users) and all(
        x.optional and not given.get(x.presence_attr) for x in users
    )


def _any_value(attr: Attr) -> Any:
    length = attr.minimum or 0
    if attr.kind == "int":
        return length
    dtype = literals.choose_dtype([], attr.allowed)
    return [dtype] * length if attr.is_list else dtype


def _depends_on_others(attr: Attr) -> tuple[bool, bool]:
    return attr.kind == "tensor", bool(attr.real_of or attr.complex_of)


def _with_precision_of(source: DType, attr: Attr) -> DType:
    """The narrowest allowed dtype that is as precise as `source`, or the widest."""
    usual = ("float32", "float64") if attr.real_of else ("complex64", "complex128")
    allowed = [dtypes.named(name) for name in attr.allowed or usual]
    allowed.sort(key=lambda dtype: -float(dtypes.finfo(dtype).eps))
    eps = float(dtypes.finfo(source if dtypes.is_inexact(source) else np.float64).eps)
    return next((x for x in allowed if dtypes.finfo(x).eps <= eps), allowed[-1])


def normalize(attr: Attr, value: Any) -> Any:
    """Checks `value` against the attr's kind, allowed values and minimum."""
    if value is None and attr.optional:
        return None
    is_scalar = isinstance(value, str | bytes | type | Enum) or not np.iterable(value)
    if not attr.is_list or (attr.allows_scalar and is_scalar):
        item = _normalize_item(attr, value)
        if attr.minimum is not None and attr.kind == "int" and item < attr.minimum:
            _refuse(item, f"at least {attr.minimum}")
        return item
    if is_scalar:
        _refuse(value, f"a list of {attr.item_kind} values")
    items = tuple(_normalize_item(attr, item) for item in value)
    if attr.minimum is not None and len(items) < attr.minimum:
        _refuse(list(items), f"a list of length {attr.minimum} or more")
    return items


def _normalize_item(attr: Attr, value: Any) -> Any:
    if attr.item_kind == "string":
        value = _member_name(attr, value)
    elif type(value) is np.ndarray and not value.ndim and attr.item_kind != "tensor":
        value = value[()]  # such as another function's scalar result
    item = _READERS[attr.item_kind](value)
    if not attr.allowed:
        return item
    if attr.item_kind == "type":
        require_allowed_dtype(dtypes.name_of(item), attr.allowed)
    elif item not in map(_READERS[attr.item_kind], attr.allowed):
        _refuse(item, "one of " + ", ".join(map(repr, attr.allowed)))
    return item


def _member_name(attr: Attr, value: Any) -> Any:
    """An enum is stored as its member's name. A caller may also give the value."""
    if isinstance(value, Enum):
        return value.name if value.name in attr.allowed else value.value
    if attr.convert and isinstance(value, str | int) and value not in attr.allowed:
        names = {getattr(attr.convert(x), "value", x): x for x in attr.allowed}
        return names.get(value, value)
    return value


def by_name(attr: Attr | None, value: Any) -> Any:
    """`value` with names for the members, or values, of the enum that `attr` holds."""
    if attr is None or attr.item_kind != "string" or attr.convert is None:
        return value
    if isinstance(value, list | tuple):
        return [_member_name(attr, item) for item in value]
    return _member_name(attr, value)


def as_annotated(attr: Attr | None, value: Any) -> Any:
    """`value` in the type that an `@ow.op` function's annotation names."""
    if attr is None or value is None:
        return value
    if attr.is_list and isinstance(value, tuple):
        return attr.container(map(attr.convert, value) if attr.convert else value)
    return attr.convert(value) if attr.convert else value


def require_allowed_dtype(name: str, allowed: Iterable[str]) -> None:
    """Refuses the dtype called `name` unless it is `allowed`."""
    if name not in allowed:
        raise InvalidArgumentError(f"got {name}; allowed: {dtypes.listed(allowed)}")


def _typed_tensor(
    signature: Signature, attr: Attr, resolved: Mapping[str, Any], value: Any
) -> Any:
    """Gives the Python numbers in a tensor attr the dtype that the op implies."""
    if isinstance(value, TensorDefault | PaddedTensor):
        return value
    type_attrs = [output.type_attr for output in signature.outputs]
    if signature.function or attr.dtype:
        if not isinstance(literal := literals.read(value), literals.Literal):
            return value
        return literal.as_dtype(
            dtypes.named(attr.dtype) if attr.dtype else numpy_dtype([literal], ())
        )
    if not signature.inputs and len(type_attrs) == 1 and type_attrs[0]:
        # The attr of an op such as Const is its output.
        return literals.to_array(value, resolved[type_attrs[0]]).array
    return value


def numpy_dtype(loose: Sequence[literals.Literal], allowed: Collection[str]) -> DType:
    """The `allowed` dtype that NumPy would give these Python numbers: a 64-bit one."""
    usual = literals.choose_dtype(loose, allowed)
    wider = {"i": "int64", "f": "float64", "c": "complex128"}.get(np.dtype(usual).kind)
    return literals.choose_dtype(loose, allowed, wider)


def _refuse(value: object, wanted: str) -> NoReturn:
    raise InvalidArgumentError(f"got {reprlib.repr(value)}; it must be {wanted}")


def _string(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(value) if isinstance(value, str) else _refuse(value, "a string")


def _int(value: Any) -> int:
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_integer or operator.index(value) not in INT64:
        _refuse(value, "a 64-bit integer")
    return operator.index(value)


def _double(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | numbers.Real):
        _refuse(value, "a number")
    try:
        return float(value)
    except OverflowError:
        _refuse(value, "within the range of float64")


def _float(value: Any) -> float:
    number = _double(value)
    if 0 < abs(number) <= _FLOAT32_UNDERFLOW or (
        _FLOAT32_OVERFLOW <= abs(number) < math.inf
    ):
        _refuse(value, 'within the range of float32, or the attr a "double"')
    with np.errstate(under="ignore"):
        return float(np.float32(number))


def _complex(value: Any) -> complex:
    is_complex = isinstance(value, complex | np.complexfloating)
    return complex(value if is_complex else _double(value))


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
    "double": _double,
    "complex": _complex,
    "bool": _bool,
    "type": dtypes.as_dtype,
    "shape": _shape,
    "tensor": _tensor,
    "func": _func,
}
