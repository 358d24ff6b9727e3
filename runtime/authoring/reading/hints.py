"""What an annotation says about a tensor or an attr."""

from __future__ import annotations

import collections.abc
import enum
import sys
import typing
from types import NoneType
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
import numpy.typing as npt

from opwright.opdefs.schema.dtypes import NAMES, UNSUPPORTED
from opwright.runtime.authoring.reading.typing_forms import (
    BadAnnotation,
    alternatives,
    bare,
    evaluated,
    item_of,
    metadata,
    spelled,
    without,
)

_NUMBERS = {
    name: np.dtype(name).type
    for name in NAMES
    if name not in UNSUPPORTED and name in np.sctypeDict and name != "bfloat16"
}
_SCALAR_RESULTS: dict[Any, Any] = {
    float: np.float64,
    int: np.int64,
    bool: np.bool,
    complex: np.complex128,
}
# The first entry that a class derives from gives its kind of attr.
_KINDS = (
    (bool | np.bool, "bool"),
    (int | np.integer, "int"),
    (np.float32 | np.float16, "float"),
    (float | np.floating, "double"),
    (complex | np.complexfloating, "complex"),
    (str, "string"),
)
_NARROW_TO_WIDE = ("int", "float", "double", "complex")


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
    allows_scalar: bool = False
    python_type: type | None = None  # an enum or a NumPy scalar type
    dtype: str | None = None  # of a tensor attr
    container: type = tuple  # in which a list attr arrives


def allows_none(hint: Any) -> bool:
    """Whether `hint` is a union with None. In NumPy before 2.4, `DTypeLike` is one."""
    return NoneType in alternatives(hint) and hint != npt.DTypeLike


def is_generator(hint: Any) -> bool:
    """Whether `hint` is `np.random.Generator`, alone or in a union."""
    random = sys.modules.get("numpy.random")  # slow to import, and seldom needed
    return random is not None and random.Generator in map(bare, alternatives(hint))


def input_hint(hint: Any) -> TensorHint | None:
    """Reads a parameter that takes arrays, and perhaps numbers or None as well."""
    members = _members(hint)
    if without(members, npt.ArrayLike) == []:
        return TensorHint(())
    found = {_tensor_hint(each) for each in members if not _holds_numbers(each)}
    arrays = [each for each in found if each is not None]
    if len(arrays) < len(found) or not arrays:
        return None
    if len(arrays) == 1:
        return arrays[0]
    if any(each.variable or each.is_list for each in arrays):
        return None
    return TensorHint(_union([each.dtypes for each in arrays]))


def output_hint(hint: Any) -> TensorHint | None:
    """Reads a result that is an array, a list of arrays or a scalar."""
    scalar = bare(hint)
    scalar = _SCALAR_RESULTS.get(scalar, scalar) if isinstance(scalar, type) else scalar
    if _is_subclass(get_origin(scalar) or scalar, np.generic):
        return _elements(scalar)
    return None if allows_none(hint) else input_hint(hint)


def scalar_type(hint: Any) -> type | None:
    """The Python type of a scalar result, `np.generic` for NumPy's, or else None."""
    hint = bare(hint)
    if isinstance(hint, TypeVar) or _is_subclass(get_origin(hint) or hint, np.generic):
        return np.generic
    return hint if isinstance(hint, type) and hint in _SCALAR_RESULTS else None


def attr_hint(hint: Any) -> AttrHint | None:
    """Reads a parameter that is fixed when the op is built; None if it cannot be."""
    members = _members(hint)
    if without(members, npt.DTypeLike) == []:
        return AttrHint("type")
    found = [_attr_hint(bare(each)) for each in members]
    hints = list(dict.fromkeys(each for each in found if each is not None))
    if None in found or not hints:
        return None
    if len(hints) == 1:
        return hints[0]
    lists = [each for each in hints if each.kind.startswith("list(")]
    item = _merged([each._replace(kind=item_kind(each.kind)) for each in hints])
    if item is None or not lists:
        return item
    return item._replace(
        kind=f"list({item.kind})",
        minimum=min(each.minimum or 0 for each in lists) or None,
        allows_scalar=len(lists) < len(hints),
        container=list if all(each.container is list for each in lists) else tuple,
    )


def item_kind(kind: str) -> str:
    """Returns "int" for "list(int)" and for "int"."""
    return kind.removeprefix("list(").removesuffix(")")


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
    # Our placeholder types, and those of ml_dtypes, have the names of their dtypes.
    is_ours = scalar.__module__.startswith(("opwright", "ml_dtypes"))
    return scalar.__name__ if is_ours and scalar.__name__ in NAMES else None


def _members(hint: Any) -> list[Any]:
    return [each for each in alternatives(hint) if each is not NoneType]


def _is_subclass(hint: Any, base: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, base)


def _holds_numbers(hint: Any) -> bool:
    """Whether `hint` is a Python number or a list of them."""
    item = item_of(bare(hint))
    return bare(hint) in (*_SCALAR_RESULTS,) if item is None else _holds_numbers(item)


def _tensor_hint(hint: Any) -> TensorHint | None:
    length = next((note for note in metadata(hint) if type(note) is str), "")
    hint = bare(hint)
    if (item := item_of(hint)) is not None:
        inner = None if allows_none(item) else input_hint(item)
        if inner is None or inner.is_list:
            return None
        return inner._replace(is_list=True, length=length)
    if (get_origin(hint) or hint) is np.ndarray:
        storage = get_args(hint)[1] if len(get_args(hint)) == 2 else Any
        return _elements(next(iter(get_args(storage)), Any))
    return _elements(hint) if isinstance(hint, TypeVar) else None


def _attr_hint(hint: Any) -> AttrHint | None:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    is_fixed = origin is tuple and len(set(arguments)) == 1
    if (item := arguments[0] if is_fixed else item_of(hint)) is not None:
        if allows_none(item):
            return AttrHint("shape") if _members(item) == [int] else None
        inner = attr_hint(item)
        if inner is None or inner.variable or inner.kind.startswith("list("):
            return None
        minimum = len(arguments) if is_fixed else None
        container = list if origin is list else tuple
        return inner._replace(
            kind=f"list({inner.kind})", minimum=minimum, container=container
        )
    if origin is Literal:
        (value,), whole = arguments, _attr_hint(type(arguments[0]))
        spelling = value.name if isinstance(value, enum.Enum) else value
        return whole and whole._replace(allowed=(spelling,))
    if origin in (type, np.dtype):
        dtype = _elements(arguments[0] if arguments else Any)
        return AttrHint("type", dtype.dtypes, variable=dtype.variable)
    if origin is np.ndarray:
        dtypes = (_tensor_hint(hint) or TensorHint(())).dtypes
        return AttrHint("tensor", dtype=dtypes[0] if len(dtypes) == 1 else None)
    if origin is collections.abc.Callable:
        return AttrHint("func")
    if origin is typing.SupportsIndex:
        return AttrHint("int")
    if _is_subclass(origin, enum.Flag):
        raise BadAnnotation("is a Flag, whose combinations have no name; use an Enum")
    if _is_subclass(origin, enum.Enum):
        names = tuple(member.name for member in origin)
        return AttrHint("string", names, python_type=origin) if names else None
    kind = next((kind for base, kind in _KINDS if _is_subclass(origin, base)), None)
    is_numpy = kind is not None and dtype_name(origin) in _NUMBERS
    return AttrHint(kind, python_type=origin if is_numpy else None) if kind else None


def _merged(hints: list[AttrHint]) -> AttrHint | None:
    """The hint that allows what any of `hints` does, as `int | float` is a float."""
    kinds = {each.kind for each in hints}
    if len(kinds) > 1 and not kinds <= set(_NARROW_TO_WIDE):
        return None
    python_types = {each.python_type for each in hints}
    if len(python_types) > 1 and any(_is_subclass(t, enum.Enum) for t in python_types):
        # As in `Mode | str`, where the string stands for a member.
        enums = [each for each in hints if each.python_type]
        return _merged(enums) if len({e.python_type for e in enums}) == 1 else None
    is_restricted = len(kinds) == 1 and all(each.allowed for each in hints)
    allowed = dict.fromkeys(value for each in hints for value in each.allowed)
    return hints[0]._replace(
        kind=max(kinds, key=_NARROW_TO_WIDE.index) if len(kinds) > 1 else kinds.pop(),
        allowed=tuple(allowed) if is_restricted else (),
        python_type=python_types.pop() if len(python_types) == 1 else None,
    )


def _elements(hint: Any) -> TensorHint:
    if not isinstance(hint, TypeVar):
        return TensorHint(_dtypes(hint))
    home = vars(sys.modules.get(hint.__module__, typing))
    limits = hint.__constraints__ or (hint.__bound__ or Any,)
    return TensorHint(_union([_dtypes(evaluated(each, home)) for each in limits]), hint)


def _union(sets: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The dtypes in any of `sets`. An empty set stands for every dtype."""
    allowed = (name for name in NAMES if any(name in each for each in sets))
    return tuple(allowed) if all(sets) else ()


def _dtypes(hint: Any) -> tuple[str, ...]:
    if len(members := alternatives(hint)) > 1:
        return _union([_dtypes(each) for each in members])
    scalar = get_origin(bare(hint)) or bare(hint)  # as in np.floating[Any]
    if scalar in (Any, np.generic):
        return ()
    if name := dtype_name(scalar):
        return (name,)
    is_family = _is_subclass(scalar, np.generic)
    family = [n for n, t in _NUMBERS.items() if is_family and issubclass(t, scalar)]
    if family:
        return tuple(family)
    raise BadAnnotation(
        f"has the dtype {spelled(hint)}; write a scalar type such as np.float32 or "
        "ow.string, a family such as np.floating, a union, or a TypeVar of those"
    )
