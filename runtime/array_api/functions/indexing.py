"""Subscripts and assignment, and the functions that amount to them."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.array_api.array import (
    BOOL,
    Array,
    TracedSize,
    ViewLink,
    as_size,
    backend_of,
    constant,
    differ,
    dim_of,
    is_known,
    lifted,
)
from opwright.runtime.array_api.backend import Combining, Index
from opwright.runtime.array_api.dispatch import covers, mapped, on_constants, xp
from opwright.runtime.array_api.promotion import along, as_array, axis_of, cast
from opwright.runtime.array_api.selection import Selection, placed, selected
from opwright.runtime.array_api.ufuncs import as_indices, truth
from opwright.runtime.values.errors import UnimplementedError

_ALL = slice(None)
_BOUNDS = frozenset((int, type(None)))


def _item(item: Any) -> Any:
    """One part of a subscript as None, `...`, a size, a slice of sizes, or an array."""
    if item is None or item is ... or type(item) is int or isinstance(item, TracedSize):
        return item
    if isinstance(item, slice):
        return mapped(lambda bound: bound if bound is None else as_size(bound), item)
    if isinstance(item, np.integer):
        return int(item)
    x = as_array(list(item) if isinstance(item, range) else item)
    return x if x.dtype == BOOL else as_indices(x)


def _is_array(item: Any) -> bool:
    return isinstance(item, Array) and not isinstance(item, TracedSize)


def _width(item: Any) -> int:
    """How many axes a part of a subscript uses up."""
    if item is None or item is ...:
        return 0
    return int(item.ndim) if _is_array(item) and item.dtype == BOOL else 1


def _spelled_out(x: Array, items: list[Any]) -> list[Any]:
    """`items` with `...` replaced by slices, and every known position checked."""
    shape, spare = x.static_shape, x.ndim - sum(map(_width, items))
    if spare < 0:
        raise IndexError(f"too many indices for an array of shape {x.shape}")
    gaps = [place for place, item in enumerate(items) if item is ...] or [len(items)]
    if len(gaps) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    items = [*items[: gaps[0]], *[_ALL] * spare, *items[gaps[0] + 1 :]]
    axis = 0
    for item in items:
        if type(item) is int or _is_array(item):
            _check(item, shape[axis : axis + _width(item)], axis)
        axis += _width(item)
    return items


def _check(item: Any, sizes: tuple[Any, ...], axis: int) -> None:
    if type(item) is int:
        extremes = [item]
    elif item.dtype == BOOL:
        if any(map(differ, item.static_shape, sizes)):
            raise IndexError(f"the mask must have shape {sizes}, got {item.shape}")
        return
    elif item.backend is None and item.tensor.size:
        extremes = [item.tensor.min(), item.tensor.max()]
    else:
        return
    for position in extremes:
        if sizes[0] is not None and not -sizes[0] <= position < sizes[0]:
            raise IndexError(
                f"index {position} is out of bounds for axis {axis} of size {sizes[0]}"
            )


def _basic(items: list[Any]) -> Index:
    return tuple(mapped(dim_of, items))


def _items(index: Any) -> list[Any]:
    return [_item(item) for item in (index if isinstance(index, tuple) else (index,))]


def subscript(x: Array, index: Any) -> Any:
    """`x[index]`, which is a view where NumPy's is."""
    backend, parts = x.backend, index if type(index) is tuple else (index,)
    if backend and backend.checks_subscripts and type(x) is Array and _is_simple(parts):
        # The common case, kept short for eager calls on small tensors.
        part = Array(backend.slice(x.tensor, parts), x.dtype, backend)
        if part.tensor.ndim:
            return part.as_view(ViewLink(x, index, _reread, updated))
    items = _items(index)
    result = _selected(x, index, items)
    is_copy = any(map(_is_array, items)) and not _has_only_scalars(items)
    if isinstance(result, Selection) and not is_copy:
        result.read_only = "a part of x[mask]"
        return result
    if is_copy or not isinstance(result, Array):
        return result
    if result.static_shape == () and not any(item is ... for item in items):
        return result  # a scalar
    result.is_zero_dimensional = True
    return result.as_view(ViewLink(x, index, _reread, updated))


def _is_simple(items: tuple[Any, ...]) -> bool:
    """Whether a subscript is basic, and holds only Python's own integers."""
    for item in items:
        if type(item) is slice:
            if not {type(item.start), type(item.stop), type(item.step)} <= _BOUNDS:
                return False
        elif type(item) not in _BOUNDS and item is not ...:
            return False
    return True


def _has_only_scalars(items: list[Any]) -> bool:
    """Whether each array would be a NumPy integer, which counts as a basic index."""
    arrays = filter(_is_array, items)
    return all(
        x.dtype != BOOL and x.static_shape == () and not x.is_zero_dimensional
        for x in arrays
    )


def _reread(x: Array, index: Any) -> Any:
    return _selected(x, index, _items(index))


def _selected(x: Array, index: Any, items: list[Any]) -> Any:
    backend = x.backend or backend_of(items)
    if backend is None:
        found = x.tensor[mapped(_plain, index)]
        return constant(found) if isinstance(found, np.ndarray) else found
    x = lifted(x, backend)
    if isinstance(x, Selection) and not any(map(_is_array, items)):
        first, *rest = _basic_or_none(_spelled_out(x, items))
        if first == _ALL and backend_of(items) is None:
            return Selection(x.padded[(first, *rest)].copied(), x.count)
    if _selects_rows(items) and not backend.is_eager(items[0].tensor):
        _spelled_out(x, items)
        return selected(_beyond_mask(x, items), items[0])
    if not any(map(_is_array, items)):
        if x.static_shape is not None:
            _spelled_out(x, items)
        return x.like(backend.slice(x.tensor, _basic(items)))
    plan = _plan(x, items)
    x = _sliced(x, plan.slices)
    positions = _positions(plan.pickers, backend)
    rank = positions[0].ndim
    tensors = [(each if rank else each[None]).tensor for each in positions]
    if len(positions) == 1 and plan.place == plan.axes[0]:
        picked = x.like(backend.take(x.tensor, tensors[0], plan.place))
        return picked if rank else xp.squeeze(picked, plan.place).copy()
    x = xp.moveaxis(x, plan.axes, range(len(plan.axes)))
    picked = x.like(backend.gather(x.tensor, tensors))
    if not rank:
        return picked[0].copy()
    return xp.moveaxis(picked, range(rank), range(plan.place, plan.place + rank)).copy()


def _selects_rows(items: list[Any]) -> bool:
    """Whether a subscript starts with its only array, a mask that is no constant."""
    mask, *rest = items or [None]
    is_mask = type(mask) is Array and mask.dtype == BOOL and mask.backend is not None
    return is_mask and mask.ndim > 0 and not any(map(_is_array, rest))


def _beyond_mask(x: Any, items: list[Any]) -> Any:
    """`x` under the rest of a subscript that `_selects_rows`."""
    return x[(*[_ALL] * items[0].ndim, *items[1:])]


def _plain(value: Any) -> Any:
    return value.tensor if isinstance(value, Array) else value


def _sliced(x: Array, slices: list[Any]) -> Any:
    if all(item is _ALL for item in slices):
        return x
    return x.like(x.backend.slice(x.tensor, _basic(slices)))


class _Plan(NamedTuple):
    """An advanced subscript as `slices`, and then `pickers` for `axes` of that."""

    slices: list[Any]
    pickers: list[Any]
    axes: list[int]
    place: int
    """Where the axes of the pickers go in the result."""


def _plan(x: Array, items: list[Any]) -> _Plan:
    def picks(item: Any) -> bool:
        return not (item is None or item is ... or isinstance(item, slice))

    places = [place for place, item in enumerate(items) if picks(item)]
    slices: list[Any] = []
    pickers: list[Any] = []
    axes: list[int] = []
    for item in _spelled_out(x, items):
        if not picks(item):
            slices.append(item)
            continue
        count = _width(item)
        axes += range(len(slices), len(slices) + max(count, 1))
        slices += [_ALL] * count or [None]  # a single bool adds an axis
        pickers.append(as_array(item) if count else item[None])
    are_adjacent = places[-1] - places[0] + 1 == len(places)
    return _Plan(slices, pickers, axes, axes[0] if are_adjacent else 0)


def _positions(pickers: list[Any], backend: Any) -> list[Any]:
    """An array of positions for each axis, all of one shape."""
    groups = [xp.nonzero(x) if x.dtype == BOOL else [x] for x in pickers]
    positions = [lifted(x, backend) for group in groups for x in group]
    return positions if len(groups) == 1 else list(xp.broadcast_arrays(*positions))


def assign(x: Array, index: Any, value: Any) -> None:
    """`x[index] = value`."""
    x.require_writable()
    view = value.origin if isinstance(value, Array) else None
    if view and view.base is x and view.index is index and view.write:
        return  # the end of `x[index] += y`, which the view has written already
    if backend_of((x, index, value)) is None:
        on_constants(operator.setitem, (x, index, value), {})
        x.note_write()
    else:
        x.assign(updated(x, index, value))


def updated(x: Array, index: Any, value: Any, how: Combining = "set") -> Any:
    """A copy of `x` in which `value` is combined into `x[index]`."""
    items, backend = _items(index), backend_of((x, index, value))
    if x.dtype.kind != "c" and as_array(value).dtype.kind == "c":
        raise TypeError(f"assigning complex values to {x.dtype} drops a part of them")
    x, value = lifted(x, backend), lifted(cast(value, x.dtype), backend)
    if how == "set" and isinstance(value, Selection):
        if isinstance(x, Selection) and index is ...:
            return value
        if _selects_rows(items):
            part = _beyond_mask(x := x.copied(), items)
            if part.ndim - items[0].ndim == value.ndim - 1:
                part[...] = placed(part, items[0], value)
                return x
    if (
        how == "set"
        and len(items) == 1
        and items[0] is ...
        and value.static_shape is None
    ):
        return xp.where(x == x, value, value)  # which needs no rank
    if how == "set" and not any(map(_is_array, items)):
        return _with_slice(x, _spelled_out(x, items), value)
    plan = _plan(x, items)
    part = _scattered(_sliced(x, plan.slices), plan, value, how)
    return _with_slice(x, plan.slices, part)


def _fitted(value: Any, shape: tuple[Any, ...]) -> Any:
    """`value` broadcast for an assignment, which may also drop leading axes of 1."""
    extra = value.ndim - len(shape)
    if extra > 0 and not any(differ(size, 1) for size in value.shape[:extra]):
        value = xp.squeeze(value, tuple(range(extra)))
    return xp.broadcast_to(value, shape)


def _with_slice(x: Any, items: list[Any], value: Any) -> Any:
    if all(isinstance(item, slice) and item == _ALL for item in _basic_or_none(items)):
        return _fitted(value, x.shape)
    value = _fitted(value, _sliced(x, items).shape)
    # The backend takes a slice for each axis, and a value of the same rank.
    slices: list[Any] = []
    fit: list[Any] = []
    for item in items:
        if item is None:
            fit.append(0)
        elif isinstance(item, slice):
            slices.append(item)
            fit.append(_ALL)
        else:
            size = x.shape[len(slices)]
            start = item if type(item) is int and item >= 0 else item % size
            slices.append(slice(start, start + 1))
            fit.append(None)
    value = _sliced(value, fit)
    return x.like(x.backend.update(x.tensor, _basic(slices), value.tensor))


def _basic_or_none(items: list[Any]) -> list[Any]:
    """`items`, with None for any that holds an unknown size."""
    return [None if backend_of([item]) else item for item in items]


def _scattered(x: Any, plan: _Plan, value: Any, how: Combining) -> Any:
    backend, place, count = x.backend, plan.place, len(plan.axes)
    rest = [size for axis, size in enumerate(x.shape) if axis not in plan.axes]
    mask, after = plan.pickers[0], len(rest) - place
    is_one_mask = len(plan.pickers) == 1 and mask.dtype == BOOL and how == "set"
    if is_one_mask and (value.ndim <= after or is_known(value.shape[-1 - after], 1)):
        # Each selected place gets the same value, so no size depends on the mask.
        value = _fitted(value, (*rest[:place], 1, *rest[place:]))
        value = value[along(place, None)[:-1] + (None,) * (count - 1)]
        return xp.where(mask[(..., *[None] * after)], value, x)
    positions = _positions(plan.pickers, backend)
    shape = positions[0].shape
    value = _fitted(value, (*rest[:place], *shape, *rest[place:]))
    value = xp.moveaxis(value, range(place, place + len(shape)), range(len(shape)))
    if not shape:
        value, positions = value[None], [each[None] for each in positions]
    x = xp.moveaxis(x, plan.axes, range(count))
    tensors = [each.tensor for each in positions]
    x = x.like(backend.scatter(x.tensor, tensors, value.tensor, how))
    return xp.moveaxis(x, range(count), plan.axes)


def _target(array: Any, function: str) -> Array:
    if not isinstance(array, Array):
        raise UnimplementedError(
            f"{function} cannot store the result of an op in a NumPy array; make the "
            "array in the body, with np.zeros or np.zeros_like"
        )
    return array


def _cover_at(name: str, how: Combining, negates: bool = False) -> None:
    @covers(f"{name}.at")
    def at(a: Any, indices: Any, b: Any, /) -> None:
        a = _target(a, f"np.{name}.at")
        index = indices if isinstance(indices, tuple) else (indices,)
        if all(isinstance(x, slice) or x is None or x is ... for x in index):
            a[index] = getattr(xp, name)(a[index], b)
        else:
            a.assign(updated(a, index, xp.negative(b) if negates else b, how))


_cover_at("add", "add")
_cover_at("subtract", "add", negates=True)
_cover_at("maximum", "max")
_cover_at("minimum", "min")


@covers("copyto")
def copyto(dst: Any, src: Any, *, where: Any = True) -> None:
    dst = _target(dst, "np.copyto")
    given = xp.result_type(dst.dtype, src) if np.isscalar(src) else as_array(src).dtype
    is_brain_float = "V" in (given.kind, dst.dtype.kind) and dst.dtype.kind in "fV"
    if not (is_brain_float or np.can_cast(given, dst.dtype, "same_kind")):
        raise TypeError(
            f"cannot store {given} in an array of {dst.dtype}; write x = x + y for "
            "x += y, or convert with .astype()"
        )
    src = cast(src, dst.dtype)
    assign(dst, ..., src if where is True else xp.where(where, src, dst))


@covers("fill_diagonal")
def fill_diagonal(a: Any, val: Any) -> None:
    a = _target(a, "np.fill_diagonal")
    if a.ndim == 2 and not xp.iterable(val):
        assign(a, xp.eye(*a.shape, dtype=bool), val)
    else:
        length = xp.diagonal(a).shape[-1]
        values = xp.take(val, xp.arange(length), mode="wrap")
        assign(a, (xp.arange(length),) * a.ndim, values)


@covers("take")
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    a, indices = as_array(a), as_indices(indices)
    a, axis = (xp.ravel(a), 0) if axis is None else (a, axis_of(axis, a.ndim))
    if mode == "wrap":
        indices = indices % a.shape[axis]
    elif mode == "clip":
        indices = xp.clip(indices, 0, a.shape[axis] - 1)
    elif mode != "raise":
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    return a[along(axis, indices)]


def _along_axis(x: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    """The subscript that has `indices` for `axis`, and counts along the others."""
    if indices.ndim != x.ndim:
        raise ValueError(f"indices must have rank {x.ndim}, got shape {indices.shape}")
    axis = axis_of(axis, x.ndim)
    return tuple(
        indices if n == axis else xp.arange(size)[(..., *[None] * (x.ndim - n - 1))]
        for n, size in enumerate(x.shape)
    )


@covers("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    x, axis = (xp.ravel(arr), 0) if axis is None else (as_array(arr), axis)
    return x[_along_axis(x, as_indices(indices), axis)]


@covers("put_along_axis")
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    x = _target(arr, "np.put_along_axis")
    assign(x, _along_axis(x, as_indices(indices), axis), values)


@covers("compress")
def compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    return xp.take(a, xp.flatnonzero(condition), axis)


@covers("extract")
def extract(condition: Any, arr: Any) -> Any:
    return compress(truth(condition), arr)


@covers("unravel_index")
def unravel_index(indices: Any, shape: Any) -> Any:
    rest, places = as_indices(indices), []
    for size in reversed(shape):
        rest, place = xp.divmod(rest, size)
        places.append(place)
    return tuple(places[::-1])


@covers("ravel_multi_index")
def ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    place: Any = 0
    for index, size in zip(multi_index, dims, strict=True):
        place = place * size + as_indices(index)
    return place


@covers("choose")
def choose(a: Any, choices: Any) -> Any:
    index, *options = xp.broadcast_arrays(a, *choices)
    return take_along_axis(xp.stack(options), as_array(index)[None], 0)[0]


@covers("put")
def put(a: Any, ind: Any, v: Any) -> None:
    places = xp.ravel(ind)
    Flat(_target(a, "np.put"))[places] = xp.resize(v, places.shape)


class Flat:
    """What `array.flat` gives: the elements as a vector, which may be assigned to."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __iter__(self) -> Any:
        return iter(self._array.flatten())

    def __getitem__(self, index: Any) -> Any:
        return self._array.flatten()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        elements = self._array.flatten()
        elements[index] = value
        self._array[...] = elements.reshape(self._array.shape)


@covers("apply_along_axis")
def apply_along_axis(
    func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any
) -> Any:
    axis = axis_of(axis, as_array(arr).ndim)
    x = xp.moveaxis(arr, axis, -1)
    rows = [func1d(x[place], *args, **kwargs) for place in np.ndindex(x.shape[:-1])]
    results = xp.stack(rows)
    results = xp.reshape(results, (*x.shape[:-1], *results.shape[1:]))
    added = range(results.ndim - x.ndim + 1)
    return xp.moveaxis(
        results, [x.ndim - 1 + n for n in added], [axis + n for n in added]
    )
