"""Reductions and scans."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opwright.runtime.array_api import selection
from opwright.runtime.array_api.array import (
    INT,
    Number,
    as_size,
    backend_of,
    is_known,
    lifted,
)
from opwright.runtime.array_api.dispatch import covers, special, xp
from opwright.runtime.array_api.promotion import (
    along,
    as_array,
    axes_of,
    axis_of,
    cast,
    inexact,
    widened,
)
from opwright.runtime.array_api.ufuncs import truth
from opwright.runtime.values import dtypes


def _reduced(name: str, x: Any, axis: Any, keepdims: bool) -> Any:
    shape = x.static_shape
    axes: tuple[int, ...] | None
    if shape is None and axis is not None:
        axes = tuple(axis) if np.iterable(axis) else (axis,)
    else:
        axes = None if axis is None else axes_of(axis, len(shape))
    if axes == () or shape == ():
        return x
    if isinstance(x, selection.Selection):
        return selection.reduced(name, x, axes_of(axis, x.ndim), keepdims)
    return x.like(x.backend.reduce(name, x.tensor, axes, bool(keepdims)))


def _require_elements(x: Any, axis: Any, name: str) -> None:
    shape = x.static_shape
    if shape and 0 in shape and any(shape[n] == 0 for n in axes_of(axis, len(shape))):
        raise ValueError(f"{name} over no elements has no value; the shape is {shape}")


def _summable(a: Any, dtype: Any) -> Any:
    """`a` in the dtype in which NumPy adds or multiplies it."""
    x = as_array(a)
    if dtype is None:
        dtype = {"b": INT, "i": INT, "u": np.uint64}.get(x.dtype.kind, x.dtype)
    return cast(x, dtype)


def _is_shape(a: Any) -> bool:
    """Whether `a` holds sizes, whose sum and product are sizes too."""
    return isinstance(a, list | tuple) and all(
        type(n) is int or (isinstance(n, Number) and n.dtype == INT) for n in a
    )


def _arithmetic(name: str, combine: str, identity: int, on_bools: str) -> Any:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        if _is_shape(a) and not (dtype or keepdims or initial is not None):
            return (sum if name == "sum" else math.prod)(map(as_size, a))
        x = _summable(a, dtype)
        x = x if where is True else xp.where(where, x, x.dtype.type(identity))
        x = lifted(x, backend_of((x, initial)))
        result = _reduced(on_bools if x.dtype.kind == "b" else name, x, axis, keepdims)
        if initial is None:
            return result
        return getattr(xp, combine)(result, cast(initial, x.dtype))

    return function


def _extreme(name: str, combine: str, on_bools: str) -> Any:
    def function(
        a: Any,
        axis: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        x = as_array(a)
        if initial is None:
            if where is not True:
                raise ValueError(f"np.{name} needs initial= to use where=")
            _require_elements(x, axis, f"np.{name}")
            return _reduced(
                on_bools if x.dtype.kind == "b" else name, x, axis, keepdims
            )
        start = cast(initial, x.dtype)
        x = x if where is True else xp.where(where, x, start)
        if 0 in (x.static_shape or ()):
            return xp.full_like(xp.any(x, axis, keepdims=keepdims), start, x.dtype)
        return getattr(xp, combine)(
            getattr(xp, name)(x, axis, keepdims=keepdims), start
        )

    return function


def _logical(name: str) -> Any:
    def function(
        a: Any, axis: Any = None, *, keepdims: bool = False, where: Any = True
    ) -> Any:
        x = truth(a) if where is True else xp.where(where, truth(a), name == "all")
        return _reduced(name, x, axis, keepdims)

    return function


def _position(name: str) -> Any:
    def function(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        x = as_array(a)
        _require_elements(x, axis, f"np.{name}")
        x = cast(x, np.uint8) if x.dtype.kind == "b" else x
        rows, chosen = (xp.ravel(x), 0) if axis is None else (x, axis_of(axis, x.ndim))
        found = x.like(x.backend.along_axis(name, rows.tensor, chosen), INT)
        return xp.expand_dims(found, axes_of(axis, x.ndim)) if keepdims else found

    return function


covers("sum")(_arithmetic("sum", "add", 0, "any"))
covers("prod")(_arithmetic("prod", "multiply", 1, "all"))
covers("max", "amax")(_extreme("max", "maximum", "any"))
covers("min", "amin")(_extreme("min", "minimum", "all"))
covers("all")(_logical("all"))
covers("any")(_logical("any"))
covers("argmax")(_position("argmax"))
covers("argmin")(_position("argmin"))


@covers("count_nonzero")
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return xp.sum(truth(a), axis, keepdims=keepdims)


@covers("ptp")
def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return xp.max(a, axis, keepdims=keepdims) - xp.min(a, axis, keepdims=keepdims)


def _count(x: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    """How many elements go into each result, in a form that keeps the dtype of `x`."""
    if where is True and x.static_shape is not None:
        return math.prod(x.shape[n] for n in axes_of(axis, x.ndim))
    return xp.sum(xp.ones_like(x.real), axis, keepdims=keepdims, where=where)


@covers("mean")
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    where: Any = True,
) -> Any:
    x = inexact(a) if dtype is None else cast(as_array(a), dtype)
    if where is True and x.dtype.kind not in "biu":
        return _reduced("mean", x, axis, keepdims)
    wide = widened(x)
    total = xp.sum(wide, axis, keepdims=keepdims, where=where)
    return cast(total / _count(wide, axis, keepdims, where), x.dtype)


@covers("var")
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Any = 0,
    keepdims: bool = False,
    where: Any = True,
    correction: Any = None,
) -> Any:
    given = inexact(a) if dtype is None else cast(as_array(a), dtype)
    x, ddof = widened(given), ddof if correction is None else correction
    x = x if where is True else xp.where(where, x, 0)
    gaps = x - xp.mean(x, axis, keepdims=True, where=where)
    squares = gaps.real**2 + gaps.imag**2 if x.dtype.kind == "c" else gaps * gaps
    if is_known(ddof, 0):
        result = xp.mean(squares, axis, keepdims=keepdims, where=where)
    else:
        free = xp.maximum(_count(x, axis, keepdims, where) - ddof, 0)
        total = xp.sum(squares, axis, keepdims=keepdims, where=where)
        result = total / cast(free, total.dtype)
    return result if x.dtype.kind == "c" else cast(result, given.dtype)


@covers("std")
def std(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return xp.sqrt(xp.var(a, axis, dtype, **options))


def _skipping_nan(name: str) -> None:
    @covers(f"nan{name}")
    def function(a: Any, *args: Any, where: Any = True, **options: Any) -> Any:
        return getattr(xp, name)(a, *args, where=~xp.isnan(a) & where, **options)


def _extreme_skipping_nan(name: str, filler: float) -> None:
    def filled(x: Any) -> Any:
        return xp.where(xp.isnan(x), filler, x) if dtypes.is_floating(x.dtype) else x

    @covers(f"nan{name}")
    def extreme(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        x = as_array(a)
        found = getattr(xp, name)(filled(x), axis, keepdims=keepdims)
        if not dtypes.is_floating(x.dtype):
            return found
        return xp.where(xp.all(xp.isnan(x), axis, keepdims=keepdims), np.nan, found)

    @covers(f"nanarg{name}")
    def position(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        return getattr(xp, f"arg{name}")(filled(as_array(a)), axis, keepdims=keepdims)


for _name in ("sum", "prod", "mean", "var", "std"):
    _skipping_nan(_name)
_extreme_skipping_nan("max", -np.inf)
_extreme_skipping_nan("min", np.inf)


def _cover_scan(name: str, standard: str, identity: int) -> None:
    @covers(name)
    def scan(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
        x = _summable(a, dtype)
        x, axis = (xp.ravel(x), 0) if axis is None else (xp.atleast_1d(x), axis)
        return x.like(x.backend.along_axis(name, x.tensor, axis_of(axis, x.ndim)))

    @covers(f"nan{name}")
    def skipping_nan(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
        return scan(xp.where(xp.isnan(a), bool(identity), a), axis, dtype)

    @covers(standard)
    def standard_scan(
        x: Any,
        /,
        *,
        axis: int | None = None,
        dtype: Any = None,
        include_initial: bool = False,
    ) -> Any:
        if axis is None and x.ndim > 1:
            raise ValueError(f"np.{standard} needs an axis for shape {x.shape}")
        result = scan(x, axis, dtype)
        widths = [(0, 0)] * result.ndim
        widths[axis or 0] = int(include_initial), 0
        return xp.pad(result, widths, constant_values=identity)


_cover_scan("cumsum", "cumulative_sum", 0)
_cover_scan("cumprod", "cumulative_prod", 1)


def _doubling_scan(combine: Callable[[Any, Any], Any], x: Any, axis: int) -> Any:
    """The scan of an associative function, in steps that each double its reach."""
    axis = axis_of(axis, x.ndim)
    length = x.shape[axis]
    places = xp.arange(length)
    for step in range((length - 1).bit_length() if isinstance(length, int) else 31):
        earlier = xp.take(x, xp.maximum(places - 2**step, 0), axis)
        reaches = (places >= 2**step)[(..., *[None] * (x.ndim - axis - 1))]
        x = xp.where(reaches, combine(earlier, x), x)
    return x


def _cover_methods(name: str, reduction: Any, scan: str | None = None) -> None:
    """Covers `np.add.reduce`, `np.add.accumulate` and their kin."""

    @covers(f"{name}.reduce")
    def reduce_(array: Any, /, axis: Any = 0, **options: Any) -> Any:
        return reduction()(as_array(array), axis, **options)

    @covers(f"{name}.accumulate")
    def accumulate(array: Any, /, axis: int = 0) -> Any:
        x, combine = as_array(array), getattr(xp, name)
        if scan:
            return getattr(xp, scan)(x, axis)
        return _doubling_scan(combine, cast(x, combine(x[:0], x[:0]).dtype), axis)


_cover_methods("add", lambda: xp.sum, "cumsum")
_cover_methods("multiply", lambda: xp.prod, "cumprod")
_cover_methods("maximum", lambda: xp.max)
_cover_methods("minimum", lambda: xp.min)
_cover_methods("logical_and", lambda: xp.all)
_cover_methods("logical_or", lambda: xp.any)
_cover_methods("logaddexp", lambda: special.logsumexp)


@covers("diff")
def diff(
    a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> Any:
    x = as_array(a)
    if n < 0:
        raise ValueError(f"the order must not be negative, got {n}")
    axis = axis_of(axis, x.ndim)
    edge = *x.shape[:axis], 1, *x.shape[axis + 1 :]
    parts = [as_array(each) for each in (prepend, x, append) if each is not None]
    if n:
        parts = [each if each.ndim else xp.broadcast_to(each, edge) for each in parts]
        x = xp.concatenate(parts, axis)
    subtract = xp.not_equal if x.dtype.kind == "b" else xp.subtract
    for _ in range(n):
        x = subtract(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x


@covers("ediff1d")
def ediff1d(ary: Any) -> Any:
    return diff(xp.ravel(ary))
