"""What an annotation says about a tensor or an attr."""

from __future__ import annotations

import collections.abc
import sys
import textwrap
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
import numpy.typing as npt

from opwright.opdefs.schema.dtypes import NAMES, UNSUPPORTED

_KINDS = {int: "int", float: "float", bool: "bool", str: "string"}
_LISTS = (list, collections.abc.Sequence)
_NUMBERS = {
    name: np.dtype(name).type
    for name in NAMES
    if name not in UNSUPPORTED and name in np.sctypeDict and name != "bfloat16"
}
_SCALAR_RESULTS = {
    float: np.float64,
    int: np.int64,
    bool: np.bool,
    complex: np.complex128,
}


class Inexpressible(Exception):
    """Carries the end of a sentence about a parameter or a result."""


class TensorHint(NamedTuple):
    """An array or a list of them. With no `dtypes`, any dtype is allowed."""

    dtypes: tuple[str, ...]
    variable: TypeVar | None = None
    is_list: bool = False
    length: str = ""  # the parameter that `Annotated` names


class AttrHint(NamedTuple):
    """An attr's kind, such as "list(int)", and what restricts it."""

    kind: str
    allowed: tuple[Any, ...] = ()
    minimum: int | None = None
    variable: TypeVar | None = None


def evaluated(hint: Any, namespace: Mapping[str, Any]) -> Any:
    """`hint` with every quoted or postponed part replaced by what it names."""
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        names = dict(namespace)
        return typing.get_type_hints(holder, names, {}, include_extras=True)["hint"]
    except Exception as error:  # an annotation is any expression
        raise Inexpressible(
            f"has an annotation that raises {type(error).__name__}: {error}; what it "
            "names must exist at run time, above the function"
        ) from None


def spelled(hint: Any) -> str:
    """An annotation, for a message."""
    is_class = isinstance(hint, type) and not get_args(hint)
    text: str = hint.__name__ if is_class else repr(hint)
    text = text.replace("typing.", "").replace("numpy.", "np.")
    return "ArrayLike" if hint == npt.ArrayLike else textwrap.shorten(text, 120)


def tensor_hint(hint: Any, is_result: bool = False) -> TensorHint | None:
    """None if `hint` is neither an array nor a list of arrays."""
    notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    hint = bare(hint)
    if (item := _item_of(hint)) is not None:
        length = next((note for note in notes if isinstance(note, str)), "")
        inner = tensor_hint(item)
        is_flat = inner is not None and not inner.is_list
        return (
            inner._replace(is_list=True, length=length) if inner and is_flat else None
        )
    if (get_origin(hint) or hint) is np.ndarray:
        storage = get_args(hint)[1] if len(get_args(hint)) == 2 else Any
        return _elements(next(iter(get_args(storage)), Any))
    if is_result and isinstance(hint, type | TypeVar):
        scalar = _SCALAR_RESULTS.get(hint, hint)  # type: ignore[arg-type]
        if isinstance(scalar, TypeVar) or issubclass(scalar, np.generic):
            return _elements(scalar)
    return None


def attr_hint(hint: Any) -> AttrHint | None:
    """None if no attr can hold such a value."""
    hint = bare(hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    is_fixed = origin is tuple and len(set(arguments)) == 1
    if (item := arguments[0] if is_fixed else _item_of(hint)) is not None:
        if item == int | None:
            return AttrHint("shape")
        inner = attr_hint(item)
        if inner is None or inner.variable or inner.kind.startswith("list"):
            return None
        minimum = len(arguments) if is_fixed else None
        return AttrHint(f"list({inner.kind})", inner.allowed, minimum)
    if origin is Literal:
        kinds = {_KINDS.get(type(value), "") for value in arguments}
        is_of_one_kind = len(kinds) == 1 and all(kinds)
        return AttrHint(kinds.pop(), arguments) if is_of_one_kind else None
    if origin is type or hint == bare(npt.DTypeLike):
        dtype = _elements(arguments[0] if origin is type and arguments else Any)
        return AttrHint("type", dtype.dtypes, variable=dtype.variable)
    if origin is np.ndarray:
        return AttrHint("tensor")
    if origin is collections.abc.Callable:
        return AttrHint("func")
    return AttrHint(_KINDS[hint]) if isinstance(hint, type) and hint in _KINDS else None


def bare(hint: Any) -> Any:
    """`hint` without `Annotated`, and with a `type` statement's alias spelled out."""
    if get_origin(hint) is Annotated:
        return bare(get_args(hint)[0])
    alias = get_origin(hint) or hint
    if type(alias).__name__ == "TypeAliasType":
        given = get_args(hint) or (Any,) * len(alias.__type_params__)
        return bare(substituted(alias.__value__, alias.__type_params__, given))
    return npt.NDArray[Any] if hint is npt.NDArray else hint


def substituted(hint: Any, variables: tuple[Any, ...], given: tuple[Any, ...]) -> Any:
    """`hint` with what is `given` for each of the type `variables`."""
    meanings = dict(zip(variables, given, strict=False))
    if isinstance(hint, TypeVar):
        return meanings.get(hint, hint)
    used = getattr(hint, "__parameters__", ()) if get_args(hint) else ()
    return hint[tuple(meanings.get(each, each) for each in used)] if used else hint


def dtype_name(dtype: Any) -> str | None:
    """The name of a scalar type or a `np.dtype`, or None if no tensor has it."""
    scalar = dtype.type if isinstance(dtype, np.dtype) else dtype
    if isinstance(scalar, str):
        return scalar if scalar in NAMES else None
    if not isinstance(scalar, type):
        return None
    if scalar in (np.object_, np.bytes_, np.str_):
        return "string"
    if scalar in _NUMBERS.values() or scalar in (np.longlong, np.ulonglong):
        return np.dtype(scalar).name
    # opwright's stand-ins, and the types of ml_dtypes, are called as their dtypes.
    is_ours = scalar.__module__.startswith(("opwright", "ml_dtypes"))
    return scalar.__name__ if is_ours and scalar.__name__ in NAMES else None


def _item_of(hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    is_open_tuple = origin is tuple and arguments[1:] == (...,)
    return arguments[0] if arguments and (origin in _LISTS or is_open_tuple) else None


def _elements(hint: Any) -> TensorHint:
    if not isinstance(hint, TypeVar):
        return TensorHint(_dtypes(hint))
    home = vars(sys.modules.get(hint.__module__, typing))
    limits = hint.__constraints__ or (hint.__bound__ or Any,)
    found = [_dtypes(evaluated(limit, home)) for limit in limits]
    allowed = [name for name in NAMES if any(name in each for each in found)]
    return TensorHint(tuple(allowed) if all(found) else (), hint)


def _dtypes(hint: Any) -> tuple[str, ...]:
    hint = bare(hint)
    if get_origin(hint) in (typing.Union, types.UnionType):
        members = [_dtypes(each) for each in get_args(hint)]
        return tuple(dict.fromkeys(sum(members, ()))) if all(members) else ()
    scalar = get_origin(hint) or hint  # as in np.floating[Any]
    if scalar in (Any, np.generic):
        return ()
    if name := dtype_name(scalar):
        return (name,)
    is_family = isinstance(scalar, type) and issubclass(scalar, np.generic)
    family = [n for n, t in _NUMBERS.items() if is_family and issubclass(t, scalar)]
    if family:
        return tuple(family)
    raise Inexpressible(
        f"has the dtype {spelled(hint)}; write a scalar type such as np.float32 or "
        "ow.string, a family such as np.floating, a union, or a TypeVar of those"
    )
