"""Sorting, searching and sets."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.array_api.array import INT, larger
from opwright.runtime.array_api.dispatch import covers, xp
from opwright.runtime.array_api.promotion import as_array, cast, promoted_arrays
from opwright.runtime.array_api.ufuncs import truth


def _ordered(x: Any) -> Any:
    return cast(x, np.uint8) if x.dtype.kind == "b" else x


@covers("argsort")
def argsort(
    a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None
) -> Any:
    x, axis = (xp.ravel(a), 0) if axis is None else (xp.atleast_1d(a), axis)
    if x.dtype.kind == "c":
        return xp.lexsort([x.imag, x.real], axis)
    rows = _ordered(xp.moveaxis(x, axis, -1))
    return xp.moveaxis(rows.like(rows.backend.argsort(rows.tensor), INT), -1, axis)


@covers("sort")
def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return xp.take_along_axis(a, argsort(a, axis), axis)


@covers("lexsort")
def lexsort(keys: Any, axis: int = -1) -> Any:
    first, *others = map(as_array, keys)
    order = xp.argsort(first, axis, stable=True)
    for key in others:
        refined = xp.argsort(xp.take_along_axis(key, order, axis), axis, stable=True)
        order = xp.take_along_axis(order, refined, axis)
    return order


@covers("partition")
def partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return sort(a, axis)


@covers("argpartition")
def argpartition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return argsort(a, axis)


@covers("searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    table, x = map(
        _ordered, promoted_arrays(a if sorter is None else xp.take(a, sorter), v)
    )
    if table.ndim != 1:
        raise ValueError(f"np.searchsorted searches a vector, got shape {table.shape}")
    found = x.backend.searchsorted(table.tensor, xp.ravel(x).tensor, side)
    return xp.reshape(x.like(found, INT), x.shape)


@covers("digitize")
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    edges, side = as_array(bins), "left" if right else "right"
    rising = xp.searchsorted(edges, x, side)
    falling = edges.shape[0] - xp.searchsorted(edges[::-1], x, side)
    return xp.where(edges[0] <= edges[-1], rising, falling)


@covers("argwhere")
def argwhere(a: Any) -> Any:
    mask = truth(a)
    if not mask.ndim:
        return argwhere(mask[None])[:, :0]
    return mask.like(mask.backend.nonzero(mask.tensor), INT)


@covers("nonzero")
def nonzero(a: Any) -> Any:
    if not (rank := as_array(a).ndim):
        raise ValueError("np.nonzero needs an array with at least one axis")
    places = argwhere(a)
    return tuple(places[:, axis] for axis in range(rank))


@covers("flatnonzero")
def flatnonzero(a: Any) -> Any:
    return nonzero(xp.ravel(a))[0]


@covers("isin")
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False
) -> Any:
    x, table = promoted_arrays(element, test_elements)
    table = xp.ravel(table)
    size = table.shape[0]
    if x.dtype.kind == "c" or (isinstance(size, int) and size <= 32):
        found = xp.any(x[..., None] == table, -1)
    else:
        table = xp.sort(table)
        found = table[xp.minimum(xp.searchsorted(table, x), larger(size - 1, 0))] == x
    return ~found if invert else found


class UniqueAllResult(NamedTuple):
    """What `unique_all` gives."""

    values: Any
    indices: Any
    inverse_indices: Any
    counts: Any


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` gives."""

    values: Any
    counts: Any


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` gives."""

    values: Any
    inverse_indices: Any


@covers("unique")
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    flat = xp.ravel(ar)
    order = argsort(flat)
    ordered = flat[order]
    is_new = ordered[1:] != ordered[:-1]
    if equal_nan:
        is_new = is_new & ~(xp.isnan(ordered[1:]) & xp.isnan(ordered[:-1]))
    is_first = xp.concatenate([xp.ones_like(ordered[:1], bool), is_new])
    starts = flatnonzero(is_first)
    results = [ordered[starts]]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        ranks = (xp.cumsum(is_first) - 1)[argsort(order)]
        results.append(xp.reshape(ranks, as_array(ar).shape))
    if return_counts:
        results.append(xp.diff(starts, append=flat.shape[0]))
    return results[0] if len(results) == 1 else tuple(results)


@covers("unique_all")
def unique_all(x: Any, /) -> Any:
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


@covers("unique_counts")
def unique_counts(x: Any, /) -> Any:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@covers("unique_inverse")
def unique_inverse(x: Any, /) -> Any:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@covers("unique_values")
def unique_values(x: Any, /) -> Any:
    return unique(x, equal_nan=False)
