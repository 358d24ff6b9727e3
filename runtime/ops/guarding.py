"""Keeps a user's kernel from writing into its inputs.

A write would reach the caller's array, and the values of other ops.
"""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from opwright.runtime.ops.context import Context, with_originals
from opwright.runtime.ops.registrations import Routine
from opwright.runtime.values.arrays import has_same_bits, read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InternalError

_WROTE = (
    "the kernel wrote into an input, and inputs are read-only; compute a new array, as "
    "in x = x * 2, or ask for one with context.writable(x)"
)


class Guarded:
    """Runs a kernel on read-only views, or on copies where compiled code needs those.

    A kernel that `has_effects` must not fail on views and run again, so it always gets
    copies. So does one that calls a Numba function with an explicit signature.
    """

    def __init__(self, kernel: Routine, has_effects: bool = False) -> None:
        self._kernel = kernel
        self._needs_copies = has_effects or _has_fixed_signature(kernel, set())

    def __call__(self, /, *inputs: Any, **keywords: Any) -> Any:
        if self._needs_copies:
            return self._on_copies(inputs, keywords)
        views = _each(read_only, inputs)
        try:
            result = self._kernel(*views, **keywords)
        except Exception as error:
            if not _refuses_views(error):
                if "is read-only" in str(error):
                    raise InternalError(_WROTE) from error
                raise
        else:
            for view, given in zip(views, inputs, strict=True):
                if result is view:
                    return given
            return result
        self._needs_copies = True
        return self._on_copies(inputs, keywords)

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
            raise InternalError(_WROTE)
        return result


def _has_fixed_signature(value: Any, seen: set[int]) -> bool:
    """Whether `value` is, or names, a Numba function compiled for given types only."""
    if id(value) in seen or not callable(value):
        return False
    seen.add(id(value))
    if type(value).__module__.startswith("numba."):
        return not getattr(value, "_can_compile", True)
    if not inspect.isfunction(value):
        return False
    names = value.__code__.co_names
    found = [value.__globals__.get(name) for name in names]
    for cell in value.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            found.append(cell.cell_contents)
    found += [vars(x).get(name) for x in found if inspect.ismodule(x) for name in names]
    return any(_has_fixed_signature(each, seen) for each in found)


def _each(change: Callable[[Array], Array], inputs: Any) -> list[Any]:
    changed = []
    for given in inputs:
        if isinstance(given, list):
            given = _each(change, given)
        elif isinstance(given, np.ndarray):
            given = change(given)
        changed.append(given)
    return changed


def _refuses_views(error: Exception) -> bool:
    """Whether Numba or Cython refused a read-only array, even without writing."""
    if isinstance(error, AttributeError):  # how Numba fails to compile `x *= 2`
        frames = traceback.walk_tb(error.__traceback__)
        return any(f.f_globals.get("__package__") == "numba.core" for f, _ in frames)
    return any(x in str(error) for x in ("readonly array", "source array is read-only"))
