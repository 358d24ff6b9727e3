"""Takes annotations apart: aliases, unions, `Annotated` and type variables."""

from __future__ import annotations

import collections.abc
import textwrap
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import numpy.typing as npt


class BadAnnotation(Exception):
    """Says why an op cannot have a parameter or result, as the end of a sentence."""


def evaluated(hint: Any, namespace: Mapping[str, Any]) -> Any:
    """Replaces every quoted or postponed part of `hint` by what it names."""
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        names = dict(namespace)
        return typing.get_type_hints(holder, names, {}, include_extras=True)["hint"]
    except Exception as error:  # an annotation is any expression
        raise BadAnnotation(
            f"has an annotation that raises {type(error).__name__}: {error}; what it "
            "names must exist at run time, above the function"
        ) from None


def spelled(hint: Any) -> str:
    """Formats an annotation for an error message."""
    is_class = isinstance(hint, type) and not get_args(hint)
    text: str = hint.__name__ if is_class else repr(hint)
    text = text.replace("typing.", "").replace("numpy.", "np.")
    return "ArrayLike" if hint == npt.ArrayLike else textwrap.shorten(text, 120)


def bare(hint: Any) -> Any:
    """Strips `Annotated` from `hint`, and expands the alias of a `type` statement."""
    hint = _expanded(hint)
    return bare(get_args(hint)[0]) if get_origin(hint) is Annotated else hint


def metadata(hint: Any) -> tuple[Any, ...]:
    """Returns what `Annotated` attaches to `hint`."""
    hint = _expanded(hint)
    if get_origin(hint) is not Annotated:
        return ()
    inner, *notes = get_args(hint)
    return (*metadata(inner), *notes)


def alternatives(hint: Any) -> list[Any]:
    """Returns the members of a union or the values of a `Literal`, or else `hint`."""
    plain = bare(hint)
    if get_origin(plain) in (typing.Union, types.UnionType):
        return [each for member in get_args(plain) for each in alternatives(member)]
    if get_origin(plain) is Literal:
        values = get_args(plain)
        return [types.NoneType if v is None else Literal[v] for v in values]
    return [hint]


def without(members: list[Any], alias: Any) -> list[Any] | None:
    """Removes the members of a union such as `ArrayLike`; None if some are missing."""
    wanted = [each for each in alternatives(alias) if each is not types.NoneType]
    if any(each not in members for each in wanted):
        return None
    return [each for each in members if each not in wanted]


def item_of(hint: Any) -> Any:
    """Returns X for `list[X]`, `Sequence[X]` or `tuple[X, ...]`, and else None."""
    origin, arguments = get_origin(hint), get_args(hint)
    is_open_tuple = origin is tuple and arguments[1:] == (...,)
    is_list = origin in (list, collections.abc.Sequence) or is_open_tuple
    return arguments[0] if arguments and is_list else None


def substituted(hint: Any, variables: tuple[Any, ...], given: tuple[Any, ...]) -> Any:
    """Replaces each of the type `variables` in `hint` by what is `given` for it."""
    meanings = dict(zip(variables, given, strict=False))
    if isinstance(hint, TypeVar):
        return meanings.get(hint, hint)
    used = getattr(hint, "__parameters__", ()) if get_args(hint) else ()
    return hint[tuple(meanings.get(each, each) for each in used)] if used else hint


def _expanded(hint: Any) -> Any:
    alias = get_origin(hint) or hint
    if type(alias).__name__ == "TypeAliasType":
        given = get_args(hint) or (Any,) * len(alias.__type_params__)
        return _expanded(substituted(alias.__value__, alias.__type_params__, given))
    return npt.NDArray[Any] if hint == npt.NDArray else hint
