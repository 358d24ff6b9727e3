"""Functions that give an array's elements another shape or order."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import (
    TracedSize,
    as_shape,
    as_size,
    backend_of,
    differ,
    dims_of,
    is_known,
    larger,
    lifted,
    smaller,
)
from opwright.runtime.array_api.dispatch import covers, detached, viewing, xp
from opwright.runtime.array_api.promotion import along, as_array, axes_of, axis_of
from opwright.runtime.values.errors import UnimplementedError


def _require_order(order: str) -> None:
    if order not in ("C", "F"):
        raise UnimplementedError(
            f"order={order!r} depends on the layout in memory; use 'C' or 'F'"
        )


@covers("reshape", view=True)
def reshape(a: Any, /, shape: Any, order: str = "C") -> Any:
    a, shape = lifted(as_array(a), backend_of((a, shape))), as_shape(shape)
    _require_order(order)
    if order == "F":
        return reshape(a.T, shape[::-1]).T
    old = a.static_shape
    if old is not None and None not in old and backend_of(shape) is None:
        # NumPy checks the sizes and works out a -1, on an array with no memory.
        shape = np.broadcast_to(False, old).reshape(shape).shape
    return a.like(a.backend.reshape(a.tensor, dims_of(shape)))


@covers("ravel", view=True)
def ravel(a: Any, order: str = "C") -> Any:
    return reshape(a, -1, order)


@covers("transpose", view=True)
def transpose(a: Any, axes: Any = None) -> Any:
    a = as_array(a)
    order = axes_of(range(a.ndim)[::-1] if axes is None else axes, a.ndim)
    if len(order) != a.ndim:
        raise ValueError(f"axes {axes} do not match an array of rank {a.ndim}")
    is_same = order == tuple(range(a.ndim))
    return a.like(a.tensor if is_same else a.backend.transpose(a.tensor, order))


@covers("swapaxes", view=True)
def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    a = as_array(a)
    order = list(range(a.ndim))
    first, second = axis_of(axis1, a.ndim), axis_of(axis2, a.ndim)
    order[first], order[second] = second, first
    return transpose(a, order)


@covers("matrix_transpose", "linalg.matrix_transpose", view=True)
def matrix_transpose(x: Any, /) -> Any:
    return swapaxes(x, -1, -2)


@covers("moveaxis", view=True)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    a = as_array(a)
    sources, destinations = axes_of(source, a.ndim), axes_of(destination, a.ndim)
    order = [axis for axis in range(a.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return transpose(a, order)


@covers("rollaxis", view=True)
def rollaxis(a: Any, axis: int, start: int = 0) -> Any:
    axis, start = axis_of(axis, a.ndim), start + a.ndim if start < 0 else start
    return moveaxis(a, axis, start - (axis < start))


@covers("resize")
def resize(a: Any, new_shape: Any) -> Any:
    places = xp.arange(math.prod(shape := as_shape(new_shape)))
    return reshape(xp.take(a, places, mode="wrap"), shape)


@covers("expand_dims", view=True)
def expand_dims(a: Any, axis: Any) -> Any:
    a = as_array(a)
    if a.static_shape is None and not np.iterable(axis):
        return a[along(axis, None)]
    rank = a.ndim + int(np.size(axis))
    added = axes_of(axis, rank)
    return a[tuple(None if n in added else slice(None) for n in range(rank))]


@covers("squeeze", view=True)
def squeeze(a: Any, axis: Any = None) -> Any:
    a = as_array(a)
    if axis is None:
        axis = [n for n, size in enumerate(a.shape) if size == 1]
    gone = axes_of(axis, a.ndim)
    if any(differ(a.shape[n], 1) for n in gone):
        raise ValueError(f"cannot squeeze axis {axis} of shape {a.shape}: it is not 1")
    return reshape(a, [size for n, size in enumerate(a.shape) if n not in gone])


def _at_least(*indices: Any) -> Callable[..., Any]:
    """`np.atleast_2d` and its kin, from the subscript that each lower rank needs."""

    def widen(*arys: Any) -> Any:
        arrays = [as_array(x) for x in arys]
        wide = [x[indices[x.ndim]] if x.ndim < len(indices) else x for x in arrays]
        return wide[0] if len(wide) == 1 else tuple(wide)

    return widen


def _viewing_each(result: Any, *args: Any, **_: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(viewing, result, args))
    return viewing(result, args[0])


covers("atleast_1d", view=_viewing_each)(_at_least(None))
covers("atleast_2d", view=_viewing_each)(_at_least((None, None), None))
covers("atleast_3d", view=_viewing_each)(
    _at_least((None,) * 3, (None, ..., None), (..., None))
)


@covers("broadcast_shapes")
def broadcast_shapes(*args: Any) -> Any:
    backwards = [as_shape(shape)[::-1] for shape in args]
    result = []
    for sizes in itertools.zip_longest(*backwards, fillvalue=1):
        (size,) = np.broadcast_shapes(1, *(n for n in sizes if isinstance(n, int)))
        unknown = list(
            {id(n.dim): n for n in sizes if isinstance(n, TracedSize)}.values()
        )
        if size == 1 and unknown:
            size = unknown[0]
            for other in unknown[1:]:
                size = larger(size, other)
        result.append(size)
    return tuple(result[::-1])


@covers("broadcast_to", view=True)
def broadcast_to(array: Any, shape: Any) -> Any:
    x, shape = lifted(as_array(array), backend_of((array, shape))), as_shape(shape)
    pairs = list(zip(x.shape[::-1], shape[::-1], strict=False))
    if x.ndim > len(shape) or any(differ(a, b) and a != 1 for a, b in pairs):
        raise ValueError(f"cannot broadcast shape {x.shape} to {shape}")
    if x.ndim == len(shape) and all(
        a is b or (type(b) is int and is_known(a, b)) for a, b in pairs
    ):
        return x.like(x.tensor)
    return x.like(x.backend.broadcast_to(x.tensor, dims_of(shape)))


@covers("broadcast_arrays", view=_viewing_each)
def broadcast_arrays(*args: Any) -> Any:
    arrays = list(map(as_array, args))
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(xp.broadcast_to(x, shape) for x in arrays)


@covers("flip", view=True)
def flip(m: Any, axis: Any = None) -> Any:
    m = as_array(m)
    axes = axes_of(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if n in axes else 1) for n in range(m.ndim))]


@covers("flipud", view=True)
def flipud(m: Any) -> Any:
    return flip(m, 0)


@covers("fliplr", view=True)
def fliplr(m: Any) -> Any:
    return flip(m, 1)


@covers("rot90", view=True)
def rot90(m: Any, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Any:
    m = as_array(m)[...]
    for _ in range(k % 4):
        m = swapaxes(flip(m, axes[1]), *axes)
    return m


@covers("roll")
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = lifted(as_array(a), backend_of((a, shift)))
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), a.shape)
    shifts = list(shift) if xp.iterable(shift) else [shift]
    axes = list(axis) if np.iterable(axis) else [axis]
    shifts, axes = (
        shifts * (len(axes) if len(shifts) == 1 else 1),
        axes * (len(shifts) if len(axes) == 1 else 1),
    )
    for steps, each in zip(shifts, axes, strict=True):
        size = a.shape[axis_of(each, a.ndim)]
        if backend_of((size, steps)) is not None:
            a = xp.take(a, (xp.arange(size) - steps) % larger(size, 1), each)
        elif size and (cut := -as_size(steps) % size):
            parts = a[along(each, slice(cut, None))], a[along(each, slice(cut))]
            a = xp.concatenate(parts, each)
    return a


@covers("tile")
def tile(A: Any, reps: Any) -> Any:
    x, counts = lifted(as_array(A), backend_of((A, reps))), as_shape(reps)
    x = x[(None,) * (len(counts) - x.ndim)]
    counts = (1,) * (x.ndim - len(counts)) + counts
    pairs = list(zip(counts, x.shape, strict=True))
    for axis, (count, size) in enumerate(pairs):
        if not is_known(count, 1):
            before, after = x.shape[:axis], x.shape[axis + 1 :]
            spread = broadcast_to(x[along(axis, None)], (*before, count, size, *after))
            x = reshape(spread, (*before, count * size, *after))
    return x


@covers("repeat")
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a = lifted(as_array(a), backend_of((a, repeats)))
    a, axis = (ravel(a), 0) if axis is None else (a, axis_of(axis, a.ndim))
    before, size, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if not xp.iterable(repeats):
        count = as_size(repeats)
        spread = broadcast_to(a[along(axis + 1, None)], (*before, size, count, *after))
        return reshape(spread, (*before, size * count, *after))
    counts = xp.broadcast_to(xp.astype(as_array(repeats), np.int64), (size,))
    places = xp.arange(as_size(xp.sum(counts)))
    return xp.take(a, xp.searchsorted(xp.cumsum(counts), places, "right"), axis)


@covers("diagonal", view=True)
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    a = moveaxis(as_array(a), (axis1, axis2), (-2, -1))
    down, across = max(-offset, 0), max(offset, 0)
    rows, columns = a.shape[-2:]
    count = smaller(rows - down, columns - across) if offset else smaller(rows, columns)
    places = xp.arange(larger(count, 0) if offset else count)
    return a[..., places + down, places + across]


@covers("linalg.diagonal", view=True)
def last_diagonal(x: Any, /, *, offset: int = 0) -> Any:
    return diagonal(x, offset, -2, -1)


def _viewing_matrix(result: Any, v: Any, k: int = 0) -> Any:
    return viewing(result, v) if result.ndim == 1 else detached(result)


@covers("diag", view=_viewing_matrix)
def diag(v: Any, k: int = 0) -> Any:
    v = as_array(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"np.diag takes a vector or a matrix, got shape {v.shape}")
    row = xp.pad(v, (max(k, 0), max(-k, 0)))
    return xp.where(xp.eye(row.shape[0], k=k, dtype=bool), row, False)


@covers("diagflat")
def diagflat(v: Any, k: int = 0) -> Any:
    return diag(ravel(v), k)


@covers("lib.stride_tricks.sliding_window_view", view=True)
def sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Any:
    x, widths = as_array(x), as_shape(window_shape)
    axes = range(x.ndim) if axis is None else axis if np.iterable(axis) else [axis]
    for each, width in zip([axis_of(n, x.ndim) for n in axes], widths, strict=True):
        count = x.shape[each] - width + 1
        if isinstance(count, int) and count < 1:
            raise ValueError(f"a window of {width} does not fit in shape {x.shape}")
        places = xp.arange(count)[:, None] + xp.arange(width)
        x = moveaxis(xp.take(x, places, each), each + 1, -1)
    return x


def flattened(x: Any, axes: tuple[int, ...]) -> Any:
    """`x` with `axes` moved to the end and merged into one."""
    x = xp.moveaxis(x, axes, range(-len(axes), 0))
    split = x.ndim - len(axes)
    return xp.reshape(x, (*x.shape[:split], math.prod(x.shape[split:])))
