"""`x[mask]` for compilers that need every shape in advance.

The selected rows come first in an array with a row for each element of the mask.
Elementwise functions, reductions and `y[mask] = ...` work on that. Anything else asks
the backend for the rows themselves.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import INT, Array, Number, differ, is_known
from opwright.runtime.array_api.dispatch import xp
from opwright.runtime.values import dtypes


class Selection(Array):
    """The first `count` rows of `padded`."""

    def __init__(self, padded: Any, count: Any) -> None:
        self.padded, self.count = padded, count
        self.dtype, self.backend = padded.dtype, padded.backend

    @property
    def static_shape(self) -> Any:
        return (None, *self.padded.static_shape[1:])

    @property
    def shape(self) -> Any:
        if "tensor" in vars(self):
            return self.like(self.tensor).shape
        return (Number(self.count.tensor, INT, self.backend), *self.padded.shape[1:])

    @property
    def is_selected(self) -> Any:
        """Which rows of `padded` count, in a shape that broadcasts against it."""
        rows = xp.arange(self.padded.shape[0]) < self.count
        return rows[(..., *[None] * (self.ndim - 1))]

    def copied(self) -> Any:
        return Selection(self.padded.copied(), self.count)

    def assign(self, new: Array) -> None:
        self.require_writable()
        if isinstance(new, Selection):
            self.padded = new.padded
            vars(self).pop("tensor", None)
        else:
            self.__class__ = Array  # type: ignore[assignment]
            self.assign(new)

    def _refresh(self) -> None:
        rows = xp.flatnonzero(self.is_selected)
        self.tensor = self.backend.take(self.padded.tensor, rows.tensor, 0)


def selected(x: Any, mask: Any) -> Selection:
    """`x[mask]`."""
    flat = xp.ravel(mask)
    size, count = flat.shape[0], xp.sum(flat)
    rows = xp.reshape(x, (math.prod(x.shape[: mask.ndim]), *x.shape[mask.ndim :]))
    places = xp.arange(size)
    order = xp.zeros(size + 1, INT)
    order[xp.where(flat, xp.cumsum(flat) - 1, size)] = places
    # The padding repeats a selected row, so that it puts no NaN into a gradient.
    padded = rows[xp.where(places < count, order[:size], order[:1])]
    return Selection(xp.where(count > 0, padded, True), count)


def _agreeing(padded: Any, counts: Sequence[Any]) -> Any:
    """Where NumPy would refuse selections of different lengths, floats become NaN."""
    for count in counts[1:]:
        if count is not counts[0] and dtypes.is_inexact(padded.dtype):
            padded = xp.where(count == counts[0], padded, np.nan)
    return padded


def by_rows(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    """Applies an elementwise `function` to arguments among which is a selection."""
    selections = [x for x in args if isinstance(x, Selection)]
    first = selections[0]

    def fits(x: Any) -> bool:
        if isinstance(x, Selection):
            sizes = x.padded.static_shape[0], first.padded.static_shape[0]
            return x.ndim == first.ndim and not differ(*sizes)
        rank = xp.ndim(x)
        return rank < first.ndim or (rank == first.ndim and is_known(xp.shape(x)[0], 1))

    if not all(map(fits, args)):
        return function(
            *(x.like(x.tensor) if isinstance(x, Selection) else x for x in args)
        )
    padded = function(*(x.padded if isinstance(x, Selection) else x for x in args))
    return Selection(_agreeing(padded, [x.count for x in selections]), first.count)


def reduced(name: str, x: Selection, axes: tuple[int, ...], keepdims: bool) -> Any:
    """A reduction of a selection, such as its "sum"."""
    function = partial(getattr(xp, name), x.padded, axes, keepdims=keepdims)
    if 0 not in axes:
        return Selection(function().astype(x.dtype), x.count)
    if name in ("max", "min"):
        limits = np.iinfo(x.dtype) if x.dtype.kind in "iu" else None
        ends = (limits.min, limits.max) if limits else (-np.inf, np.inf)
        function = partial(function, initial=ends[name == "min"])
    return function(where=x.is_selected).astype(x.dtype)


def placed(x: Any, mask: Any, value: Selection) -> Any:
    """A copy of `x` with the rows of `value` where `mask` holds."""
    flat = xp.ravel(mask)
    padded = _agreeing(value.padded, [value.count, xp.sum(flat)])
    rows = xp.take(padded, xp.cumsum(flat) - 1, 0, mode="clip")
    rows = xp.reshape(rows, (*mask.shape, *padded.shape[1:]))
    return xp.where(mask[(..., *[None] * (value.ndim - 1))], rows, x)
