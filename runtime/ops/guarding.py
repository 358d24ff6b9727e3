"""Keeps a user's kernel from writing into its inputs.

A write would reach the caller's array, and the values of other ops.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from opwright.runtime.ops.registrations import Routine
from opwright.runtime.values.arrays import has_same_bits, read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InternalError

_WROTE = (
    "the kernel wrote into an input, and inputs are read-only; compute a new array, as "
    "in x = x * 2, or ask for one with context.writable(x)"
)


class Guarded:
    """A kernel that gets read-only views, or copies if it cannot take those."""

    def __init__(self, kernel: Routine) -> None:
        self._kernel = kernel
        self._needs_copies = False

    def __call__(self, /, *inputs: Any, **attrs: Any) -> Any:
        if self._needs_copies:
            return self._on_copies(inputs, attrs)
        views = _each(read_only, inputs)
        try:
            result = self._kernel(*views, **attrs)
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
        return self._on_copies(inputs, attrs)

    def _on_copies(self, inputs: Any, attrs: dict[str, Any]) -> Any:
        pairs: list[tuple[Array, Array]] = []

        def copied(array: Array) -> Array:
            pairs.append((array, array.copy("K")))
            return pairs[-1][1]

        result = self._kernel(*_each(copied, inputs), **attrs)
        if any(x.dtype != object and not has_same_bits(x, copy) for x, copy in pairs):
            raise InternalError(_WROTE)
        return result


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
    """Numba and Cython may do so by an array's type, whether or not they write."""
    if isinstance(error, AttributeError):  # how Numba fails to compile `x *= 2`
        frames = traceback.walk_tb(error.__traceback__)
        return any(f.f_globals.get("__package__") == "numba.core" for f, _ in frames)
    return any(x in str(error) for x in ("readonly array", "source array is read-only"))
