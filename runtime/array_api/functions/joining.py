"""Functions that join, split and pad arrays."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from opwright.runtime.array_api.array import (
    as_size,
    backend_of,
    differ,
    is_known,
    larger,
    lifted,
    smaller,
)
from opwright.runtime.array_api.dispatch import covers, xp
from opwright.runtime.array_api.promotion import (
    along,
    as_array,
    axis_of,
    cast,
    promoted,
    promoted_arrays,
)
from opwright.runtime.values.errors import UnimplementedError


@covers("concatenate")
def concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: Any = None) -> Any:
    parts = promoted(*(x if dtype is None else cast(x, dtype) for x in arrays))
    if axis is None:
        parts, axis = list(map(xp.ravel, parts)), 0
    first = parts[0]
    axis = axis_of(axis, first.ndim)
    for x in parts:
        pairs = enumerate(zip(x.static_shape or (), first.static_shape, strict=False))
        if x.ndim != first.ndim or any(differ(*p) for n, p in pairs if n != axis):
            raise ValueError(
                f"shapes {first.shape} and {x.shape} must agree except on axis {axis}"
            )
    if len(parts) == 1:
        return first
    return first.like(first.backend.concat([x.tensor for x in parts], axis))


@covers("stack")
def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Any:
    parts = [xp.expand_dims(x, axis) for x in promoted_arrays(*arrays)]
    return concatenate(parts, axis, dtype=dtype)


@covers("hstack")
def hstack(tup: Any, *, dtype: Any = None) -> Any:
    parts = list(map(xp.atleast_1d, tup))
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


@covers("vstack")
def vstack(tup: Any, *, dtype: Any = None) -> Any:
    return concatenate(list(map(xp.atleast_2d, tup)), 0, dtype=dtype)


@covers("dstack")
def dstack(tup: Any) -> Any:
    return concatenate(list(map(xp.atleast_3d, tup)), 2)


@covers("column_stack")
def column_stack(tup: Any) -> Any:
    parts = map(as_array, tup)
    return concatenate([xp.atleast_2d(x).T if x.ndim < 2 else x for x in parts], 1)


@covers("block")
def block(arrays: Any) -> Any:
    def depth(item: Any) -> int:
        return 1 + depth(item[0]) if isinstance(item, list) else 0

    def rank(item: Any) -> int:
        return max(map(rank, item)) if isinstance(item, list) else as_array(item).ndim

    def joined(item: Any) -> Any:
        if isinstance(item, list):
            return xp.concatenate(list(map(joined, item)), -depth(item))
        return xp.array(item, ndmin=max(depth(arrays), rank(arrays)))

    return joined(arrays)


@covers("append")
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([as_array(arr), as_array(values)], axis)


@covers("insert")
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    x = as_array(arr)
    x, axis = (xp.ravel(x), 0) if axis is None else (x, axis_of(axis, x.ndim))
    if xp.iterable(obj) or isinstance(obj, slice):
        raise UnimplementedError("np.insert takes one position; use np.concatenate")
    place = as_size(obj)
    new = xp.moveaxis(xp.array(cast(values, x.dtype), ndmin=x.ndim), 0, axis)
    shape = [*x.shape[:axis], new.shape[axis], *x.shape[axis + 1 :]]
    before, after = x[along(axis, slice(place))], x[along(axis, slice(place, None))]
    return concatenate([before, xp.broadcast_to(new, shape), after], axis)


@covers("delete")
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    x = as_array(arr)
    x, axis = (xp.ravel(x), 0) if axis is None else (x, axis_of(axis, x.ndim))
    keep = xp.ones(x.shape[axis], bool)
    keep[obj] = False
    return x[along(axis, keep)]


@covers("unstack", view=True)
def unstack(x: Any, /, *, axis: int = 0) -> Any:
    axis = axis_of(axis, x.ndim)
    return tuple(x[along(axis, n)] for n in range(x.shape[axis]))


@covers("array_split", view=True)
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    x = as_array(ary)
    if xp.iterable(indices_or_sections):
        cuts = list(indices_or_sections)
    else:
        count = int(indices_or_sections)
        each, extra = divmod(x.shape[axis], count)
        cuts = [n * each + smaller(n, extra) for n in range(1, count)]
    bounds = itertools.pairwise([None, *cuts, None])
    return [x[along(axis, slice(*pair))] for pair in bounds]


@covers("split", view=True)
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    x, count = as_array(ary), indices_or_sections
    if xp.iterable(count):
        return array_split(x, count, axis)
    size = x.shape[axis]
    if differ(size % count, 0):
        raise ValueError(f"{size} elements do not split into {count} equal parts")
    return array_split(x, [n * (size // count) for n in range(1, count)], axis)


@covers("hsplit", view=True)
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, min(ary.ndim - 1, 1))


@covers("vsplit", view=True)
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 0)


@covers("dsplit", view=True)
def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 2)


def _pairs(value: Any, rank: int) -> list[Sequence[Any]]:
    """One of `np.pad`'s arguments, as a value before and after each axis."""
    if not xp.iterable(value):
        return [(value, value)] * rank
    if not xp.iterable(value[0]):
        value = [value]
    rows = [tuple(row) * (2 // len(row)) for row in value]
    return [*rows] * rank if len(rows) == 1 else [*rows]


def _mirrored(places: Any, size: Any, repeats_edge: bool) -> Any:
    period = 2 * size if repeats_edge else larger(2 * size - 2, 1)
    places = places % period
    return xp.where(places < size, places, period - places - repeats_edge)


_SOURCES = {
    "edge": lambda places, size: xp.clip(places, 0, size - 1),
    "wrap": lambda places, size: places % size,
    "reflect": lambda places, size: _mirrored(places, size, False),
    "symmetric": lambda places, size: _mirrored(places, size, True),
}


@covers("pad")
def pad(
    array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0
) -> Any:
    x = lifted(as_array(array), backend_of((array, pad_width, constant_values)))
    if mode != "constant" and mode not in _SOURCES:
        modes = ", ".join(["constant", *_SOURCES])
        raise UnimplementedError(f"np.pad has the modes {modes}; got {mode!r}")
    widths, values = _pairs(pad_width, x.ndim), _pairs(constant_values, x.ndim)
    for axis, pair, fillers in zip(range(x.ndim), widths, values, strict=True):
        before, after = map(as_size, pair)
        if any(isinstance(width, int) and width < 0 for width in (before, after)):
            raise ValueError(f"pad_width must not be negative, got {pad_width}")
        if is_known(before, 0) and is_known(after, 0):
            continue
        if mode != "constant":
            size = x.shape[axis]
            x = xp.take(x, _SOURCES[mode](xp.arange(-before, size + after), size), axis)
            continue
        parts = [x]
        for place, width, value in zip((0, 2), (before, after), fillers, strict=True):
            if not is_known(width, 0):
                shape = *x.shape[:axis], width, *x.shape[axis + 1 :]
                parts.insert(place, xp.full_like(x, value, shape=shape))
        x = concatenate(parts, axis)
    return x
