"""Keeps a user's kernel from writing into its inputs.

A write would reach the caller's array, and the values of other ops.
"""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import sys
import types
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np

from opwright.runtime.compute.numba_internals import (
    compiles_on_demand,
    failed_to_compile,
)
from opwright.runtime.ops.context import Context, with_originals
from opwright.runtime.ops.registrations import Routine
from opwright.runtime.values.arrays import has_same_bits, read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InternalError

_DATA = type(None), str, bytes, int, float, complex, np.ndarray, np.generic, np.ufunc
_TRUSTED = {"numpy", "opwright", "ml_dtypes", *sys.stdlib_module_names} - {"ctypes"}
_MOST_ITEMS = 1000  # that are looked at in a container


class Guarded:
    """Runs a kernel on read-only views, or on copies if it might refuse those.

    Compiled code may refuse a read-only array even where it writes nothing. A kernel is
    never tried twice, so it gets views only if all that it names is known to take them.
    """

    def __init__(self, kernel: Routine, role: str = "kernel") -> None:
        self._role = role
        self._kernel = kernel
        self._needs_copies = not _takes_views(kernel, {})

    def __call__(self, /, *inputs: Any, **keywords: Any) -> Any:
        if self._needs_copies:
            return self._on_copies(inputs, keywords)
        views = _each(read_only, inputs)
        try:
            result = self._kernel(*views, **keywords)
        except Exception as error:
            if _is_about_writing(error):
                raise self._wrote() from error
            raise
        for view, given in zip(views, inputs, strict=True):
            if result is view:
                return given
        return result

    def _on_copies(self, inputs: Any, keywords: dict[str, Any]) -> Any:
        pairs: list[tuple[Array, Array]] = []

        def copied(array: Array) -> Array:
            pairs.append((array, array.copy("K")))
            return pairs[-1][1]

        named = dict(zip(keywords, _each(copied, keywords.values()), strict=True))
        if isinstance(context := keywords.get("context"), Context):
            named["context"] = with_originals(context, pairs)
        result = self._kernel(*_each(copied, inputs), **named)
        if any(x.dtype != object and not has_same_bits(x, copy) for x, copy in pairs):
            raise self._wrote()
        return result

    def _wrote(self) -> InternalError:
        copy = "context.writable(x)" if self._role == "kernel" else "x.copy()"
        return InternalError(
            f"the {self._role} wrote into an input, and inputs are read-only; compute "
            f"a new array, as in x = x * 2, or ask for one with {copy}"
        )


def _takes_views(value: Any, seen: dict[int, Any]) -> bool:
    """Whether `value`, and all that it names, is plain Python, NumPy or lazy Numba."""
    if id(value) in seen or isinstance(value, _DATA):
        return True
    seen[id(value)] = value  # which keeps the id from being reused
    if isinstance(value, list | tuple | set | dict):
        items = value.values() if isinstance(value, dict) else value
        parts = list(itertools.islice(items, _MOST_ITEMS + 1))
        if len(parts) > _MOST_ITEMS:
            return False
    elif isinstance(value, functools.partial):
        parts = [value.func, value.args, value.keywords]
    elif inspect.ismethod(value):
        parts = [value.__func__, value.__self__]
    elif inspect.isfunction(value) and (value.__closure__ or not _is_trusted(value)):
        parts = _named_by(value)
    elif compiles_on_demand(value):
        parts = [value.py_func]
    else:
        is_record = isinstance(value, type) and issubclass(
            value, tuple | Enum | Exception
        )
        return is_record or _is_trusted(value)
    return all(_takes_views(each, seen) for each in parts)


def _is_trusted(value: Any) -> bool:
    name = (
        value.__name__
        if inspect.ismodule(value)
        else getattr(value, "__module__", None)
    )
    return (name or type(value).__module__).partition(".")[0] in _TRUSTED


def _named_by(function: Any) -> list[Any]:
    """The objects that a function can reach by name, and the modules it imports."""
    codes, names, found = (
        [function.__code__],
        set(),
        [function.__defaults__, function.__kwdefaults__],
    )
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        names.update(code.co_names)
        imports = (x for x in dis.get_instructions(code) if x.opname == "IMPORT_NAME")
        found += [types.ModuleType(each.argval) for each in imports]
    named = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            named.append(cell.cell_contents)
    # Of a module, only the members that the code may name matter.
    modules = [x for x in named if inspect.ismodule(x) and not _is_trusted(x)]
    members = [[vars(x)[name] for name in names & vars(x).keys()] or x for x in modules]
    return [*found, *members, *(x for x in named if not inspect.ismodule(x))]


def _each(change: Callable[[Array], Array], inputs: Any) -> list[Any]:
    changed = []
    for given in inputs:
        if isinstance(given, list):
            given = _each(change, given)
        elif isinstance(given, np.ndarray):
            given = change(given)
        changed.append(given)
    return changed


def _is_about_writing(error: Exception) -> bool:
    """Whether NumPy or Numba refused to write into a read-only array."""
    is_numpys = "is read-only" in str(error)
    return is_numpys or "readonly array" in str(error) or failed_to_compile(error)
