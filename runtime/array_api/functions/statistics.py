"""Averages, quantiles, histograms and finite differences."""

from __future__ import annotations

from typing import Any

import numpy as np

from opwright.runtime.array_api.array import FLOAT, INT, as_size, larger
from opwright.runtime.array_api.dispatch import covers, xp
from opwright.runtime.array_api.functions.shaping import flattened
from opwright.runtime.array_api.promotion import (
    WEAK,
    along,
    as_array,
    axes_of,
    axis_of,
    cast,
    inexact,
    promoted_arrays,
)
from opwright.runtime.array_api.ufuncs import as_indices
from opwright.runtime.values.errors import UnimplementedError


@covers("average")
def average(
    a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False
) -> Any:
    if weights is None:
        return xp.mean(a, axis, keepdims=keepdims)
    x, w = promoted_arrays(inexact(a), weights)
    if w.ndim != x.ndim:
        if axis is None or w.ndim != 1:
            raise TypeError(f"weights of shape {w.shape} need an axis of {x.shape}")
        w = xp.moveaxis(w[(None,) * (x.ndim - 1)], -1, axis)
    return xp.sum(x * w, axis, keepdims=keepdims) / xp.sum(w, axis, keepdims=keepdims)


def _kept(result: Any, axes: tuple[int, ...], rank: int) -> Any:
    """`result` with a size of 1 in place of each reduced axis."""
    return xp.expand_dims(result, tuple(axis - rank for axis in axes))


@covers("median")
def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    x = inexact(a)
    axes = axes_of(axis, x.ndim)
    rows = xp.sort(flattened(x, axes))
    count = rows.shape[-1]
    middle = xp.mean(xp.stack([rows[..., (count - 1) // 2], rows[..., count // 2]]), 0)
    middle = xp.where(xp.isnan(rows[..., -1]), np.nan, middle)
    return _kept(middle, axes, x.ndim) if keepdims else middle


_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "rint"}


@covers("quantile")
def quantile(
    a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    x, share = as_array(a), as_array(q)
    if method not in ("linear", "midpoint", *_ROUNDINGS):
        raise UnimplementedError(
            f"the methods are linear, midpoint, {', '.join(_ROUNDINGS)}; got {method!r}"
        )
    if share.backend is None and not ((share >= 0) & (share <= 1)).all():
        raise ValueError("Quantiles must be in the range [0, 1]")
    axes = axes_of(axis, x.ndim)
    rows = xp.moveaxis(xp.sort(flattened(x, axes)), -1, 0)
    place = inexact(share) * (rows.shape[0] - 1)
    if method in _ROUNDINGS:
        result = xp.take(rows, cast(getattr(xp, _ROUNDINGS[method])(place), INT), 0)
    else:
        rows = inexact(rows)
        low, high = (xp.take(rows, cast(f(place), INT), 0) for f in (xp.floor, xp.ceil))
        part = as_array(
            place - xp.floor(place) if method == "linear" else 0 * place + 0.5
        )
        part = cast(part, rows.dtype) if type(q) in WEAK else part
        result = low + (high - low) * part[(..., *[None] * (rows.ndim - 1))]
    result = xp.where(xp.isnan(rows[-1]), rows[-1], result)
    return _kept(result, axes, x.ndim) if keepdims else result


@covers("nanquantile")
def nanquantile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    x = inexact(a)
    axes = axes_of(axis, x.ndim)
    rows = xp.sort(flattened(x, axes))  # with NaN last
    last = xp.maximum(xp.sum(~xp.isnan(rows), -1) - 1, 0)
    place = inexact(q)[(..., *[None] * last.ndim)] * last
    rows = rows[(None,) * xp.ndim(q)]
    low, high = (
        xp.take_along_axis(rows, cast(f(place), INT)[..., None], -1)[..., 0]
        for f in (xp.floor, xp.ceil)
    )
    part = place - xp.floor(place)
    result = low + (high - low) * (cast(part, x.dtype) if type(q) in WEAK else part)
    return _kept(result, axes, x.ndim) if keepdims else result


@covers("nanmedian")
def nanmedian(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return nanquantile(a, 0.5, axis, keepdims=keepdims)


@covers("nanpercentile")
def nanpercentile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return nanquantile(a, _share(q), axis, keepdims=keepdims)


def _share(percent: Any) -> Any:
    return percent / 100 if type(percent) in WEAK else xp.divide(percent, 100)


@covers("polyfit")
def polyfit(x: Any, y: Any, deg: int) -> Any:
    powers = xp.vander(as_array(x) + 0.0, deg + 1)
    scales = xp.linalg.norm(powers, axis=0)
    return (xp.linalg.lstsq(powers / scales, y)[0].T / scales).T


@covers("percentile")
def percentile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    return xp.quantile(a, _share(q), axis, **options)


@covers("cov")
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    *,
    dtype: Any = None,
) -> Any:
    parts = [as_array(x) for x in (m, y) if x is not None]
    x = xp.concatenate([xp.atleast_2d(x if rowvar else x.T) for x in parts])
    x = cast(x, dtype or np.promote_types(x.dtype, FLOAT))
    gaps = x - xp.mean(x, 1, keepdims=True)
    free = larger(x.shape[1] - (int(not bias) if ddof is None else ddof), 0)
    result = gaps @ xp.conjugate(gaps.T) / free
    return result[0, 0] if x.static_shape[0] == 1 else result


@covers("corrcoef")
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    deviations = xp.sqrt(xp.diagonal(c).real)
    c = c / deviations[:, None] / deviations
    return c if c.dtype.kind == "c" else xp.clip(c, -1, 1)


@covers("bincount")
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    x = as_indices(x)
    length = larger(as_size(xp.max(x, initial=-1) + 1), as_size(minlength))
    return _totals(x, weights if weights is None else cast(weights, FLOAT), length)


def _totals(bins: Any, weights: Any, length: Any) -> Any:
    totals = xp.zeros(length, INT if weights is None else weights.dtype)
    xp.add.at(totals, bins, 1 if weights is None else weights)
    return totals


@covers("histogram")
def histogram(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
) -> Any:
    x = xp.ravel(a)
    if isinstance(bins, str):
        raise UnimplementedError("np.histogram takes a number of bins, or their edges")
    if xp.iterable(bins):
        edges = as_array(bins)
    else:
        low, high = (xp.min(x), xp.max(x)) if range is None else range
        margin = xp.where(low == high, 0.5, 0.0)
        edges = cast(
            xp.linspace(low - margin, high + margin, bins + 1), inexact(x).dtype
        )
    count = edges.shape[0] - 1
    # The last bin includes its upper edge. Two more gather what lies outside.
    places = xp.where(x == edges[-1], count, xp.searchsorted(edges, x, "right"))
    weights = None if weights is None else xp.ravel(weights)
    totals = _totals(places, weights, count + 2)[1:-1]
    if density:
        totals = totals / cast(xp.diff(edges), FLOAT) / xp.sum(totals)
    return totals, edges


@covers("interp")
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    x, knots = cast(as_array(x), FLOAT), cast(as_array(xp), FLOAT)
    if period is None:
        return _interpolated(x, knots, fp, left, right)
    return _periodic(x, knots, as_array(fp), abs(period))


def _periodic(x: Any, knots: Any, values: Any, period: Any) -> Any:
    order = xp.argsort(knots % period)
    knots, values = (knots % period)[order], values[order]
    knots = xp.concatenate([knots[-1:] - period, knots, knots[:1] + period])
    return _interpolated(x % period, knots, xp.pad(values, 1, "wrap"), None, None)


def _interpolated(x: Any, knots: Any, fp: Any, left: Any, right: Any) -> Any:
    values = as_array(fp)
    values = cast(values, np.promote_types(values.dtype, FLOAT))
    last = knots.shape[0] - 1
    before = xp.clip(xp.searchsorted(knots, x, "right") - 1, 0, larger(last - 1, 0))
    after = xp.minimum(before + 1, last)
    start, width = knots[before], knots[after] - knots[before]
    slope = (values[after] - values[before]) / xp.where(width == 0, 1, width)
    is_outside = (x < knots[0]) | (x >= knots[-1])
    inner = slope * (xp.where(is_outside, start, x) - start) + values[before]
    inner = xp.where(x == knots[-1], values[-1], inner)
    inner = xp.where(x < knots[0], values[0] if left is None else left, inner)
    return xp.where(x > knots[-1], values[-1] if right is None else right, inner)


@covers("trapezoid")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = as_array(y)
    axis = axis_of(axis, y.ndim)
    if x is not None:
        x = as_array(x)
        trailing = (..., *[None] * (y.ndim - 1 - axis))
        dx = xp.diff(x)[trailing] if x.ndim == 1 else xp.diff(x, axis=axis)
    pairs = y[along(axis, slice(1, None))] + y[along(axis, slice(-1))]
    return xp.sum(dx * pairs / 2.0, axis)


@covers("gradient")
def gradient(f: Any, *varargs: Any, axis: Any = None) -> Any:
    f = inexact(f)
    axes = axes_of(axis, f.ndim)
    spacings = (varargs or (1.0,)) * (len(axes) if len(varargs) < 2 else 1)
    pairs = zip(axes, spacings, strict=True)
    slopes = tuple(cast(_slope(f, n, spacing), f.dtype) for n, spacing in pairs)
    return slopes[0] if len(slopes) == 1 else slopes


def _slope(f: Any, axis: int, spacing: Any) -> Any:
    """Central differences inside, and one-sided ones at the ends."""
    early, late = along(axis, slice(-1)), along(axis, slice(1, None))
    if xp.iterable(spacing):
        steps = xp.diff(spacing)[along(0, slice(None)) + (None,) * (f.ndim - 1)]
        steps = xp.moveaxis(steps, 0, axis)
        share = steps[late] / (steps[early] + steps[late])
    else:
        steps, share = spacing, 0.5
    slopes = xp.diff(f, axis=axis) / steps
    inner = share * slopes[early] + (1 - share) * slopes[late]
    first, last = slopes[along(axis, slice(1))], slopes[along(axis, slice(-1, None))]
    return xp.concatenate([first, inner, last], axis)
