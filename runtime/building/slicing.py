"""NumPy-style subscripts on operands."""

from __future__ import annotations

import contextlib
import operator
import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.building.applying import as_output, builtin
from opwright.runtime.building.operators import scope_for, value_of
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import InvalidArgumentError, require

_MASKS = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
_FARTHEST = 2**62  # past the end of any axis, yet safe in int64 arithmetic


def subscript(x: Output[Any], index: Any) -> Output[Any]:
    """`x[index]`, with integers, slices, None, `...`, integer arrays and masks."""
    items = index if isinstance(index, tuple) else (index,)
    require(sum(item is ... for item in items) < 2, "a subscript may hold one '...'")
    scope = scope_for(x, *_parts(items))
    x = value_of(scope, x)
    if not any(map(_is_array, items)):
        return _strided(scope, x, items)
    return _gathered(scope, x, items)


def _parts(item: Any) -> list[Any]:
    """The items of a subscript that could be operands."""
    if isinstance(item, slice):
        return [item.start, item.stop, item.step]
    if isinstance(item, list | tuple):
        return [part for each in item for part in _parts(each)]
    return [item]


def _is_array(item: object) -> bool:
    if isinstance(item, Operand | np.ndarray):
        return item.shape != ()
    return isinstance(item, list | tuple | range)


def _integer(index: Any) -> Any:
    """A single index, as an int or an operand."""
    if isinstance(index, Operand):
        if dtypes.is_integer(index.dtype) and not index.shape:
            return index
    elif not isinstance(index, bool):
        with contextlib.suppress(TypeError):
            return max(-_FARTHEST, min(operator.index(index), _FARTHEST))
    raise _bad_index(index)


def _bad_index(index: object) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"got the index {reprlib.repr(index)}; use integers, slices of integers, "
        "None, '...', or arrays of integers or bools"
    )


def _cast(scope: Scope, x: Any, dtype: dtypes.DType) -> Any:
    is_other = isinstance(x, Operand) and x.dtype is not dtype
    return builtin(scope, "Cast", x, DstT=dtype) if is_other else x


def strided_slice_arguments(
    items: Sequence[Any],
) -> tuple[list[tuple[Any, Any, Any]], dict[str, int]]:
    """A basic subscript as StridedSlice's begins, ends and strides, and its masks."""
    masks = {f"{flag}_mask": 0 for flag in _MASKS}
    rows = []
    for position, item in enumerate(items or (...,)):
        flags, row = _encoded(item)
        rows.append(row)
        for flag in flags:
            masks[f"{flag}_mask"] |= 1 << position
    return rows, masks


def _strided(scope: Scope, x: Output[Any], items: Sequence[Any]) -> Output[Any]:
    rows, masks = strided_slice_arguments(list(map(_checked, items)))
    is_narrow = all(
        n.dtype is np.int32 if isinstance(n, Operand) else abs(n) < 2**31
        for row in rows
        for n in row
    )
    dtype = np.int32 if is_narrow else np.int64
    bounds = [
        as_output(scope, [_cast(scope, n, dtype) for n in column], dtype)
        for column in zip(*rows, strict=True)
    ]
    return builtin(scope, "StridedSlice", x, *bounds, **masks)


def _checked(item: Any) -> Any:
    """One index, with each of its integers as an int or an operand."""
    if isinstance(item, slice):
        return slice(*(n if n is None else _integer(n) for n in _parts(item)))
    return item if item is None or item is ... else _integer(item)


def _encoded(item: Any) -> tuple[list[str], tuple[Any, Any, Any]]:
    """One index as the masks that it sets, and its begin, end and stride."""
    if item is ...:
        return ["ellipsis"], (0, 0, 1)
    if item is None:
        return ["new_axis"], (0, 0, 1)
    if not isinstance(item, slice):
        return ["shrink_axis"], (item, item + 1, 1)
    flags = ["begin"] * (item.start is None) + ["end"] * (item.stop is None)
    begin, end = (0 if n is None else n for n in (item.start, item.stop))
    return flags, (begin, end, 1 if item.step is None else item.step)


class _Picker(NamedTuple):
    """An array or integer index, and the axis that it covers; a mask has several."""

    operand: Output[Any]
    axes: list[int]


def _gathered(scope: Scope, x: Output[Any], items: Sequence[Any]) -> Output[Any]:
    """Applies the slices first, then every array and integer in one gather."""
    slices: list[Any] = []
    pickers, places = [], []
    for place, item in enumerate(items):
        if item is None or item is ... or isinstance(item, slice):
            slices.append(item)
            continue
        index = as_output(scope, item if _is_array(item) else _integer(item))
        count = len(_mask_dims(index)) if index.dtype is np.bool_ else 1
        pickers.append(_Picker(index, list(range(len(slices), len(slices) + count))))
        places.append(place)
        slices += [slice(None)] * count
    x = _strided(scope, x, slices) if _changes(x, slices) else x

    # An axis after the '...' counts from the back, so the rank need not be known.
    gap = next((n for n, item in enumerate(slices) if item is ...), len(slices))
    axes, positions = [], []
    for index, covered in pickers:
        own = [axis if axis < gap else axis - len(slices) for axis in covered]
        axes += own
        positions += _positions(scope, x, index, own)
    stays = places == list(range(places[0], places[-1] + 1))
    if len(axes) == 1:
        return builtin(scope, "GatherV2", x, positions[0], axes[0])
    return _at_points(scope, x, axes, _points(scope, positions), stays)


def _changes(x: Output[Any], slices: Sequence[Any]) -> bool:
    """Whether StridedSlice is needed, to slice or to refuse too many indices."""
    named = [item for item in slices if item is not ...]
    is_whole = None not in named and all(part is None for part in _parts(named))
    return not is_whole or len(named) > len(x.shape or ())


def _mask_dims(mask: Output[Any]) -> shapes.Dims:
    if mask.shape is None:
        raise InvalidArgumentError(
            "a mask needs a known rank; give it with EnsureShape"
        )
    return mask.shape


def _positions(
    scope: Scope, x: Output[Any], index: Output[Any], axes: list[int]
) -> list[Output[Any]]:
    """For each of `axes`, the int64 positions that `index` picks, none negative."""
    dims = builtin(scope, "Shape", x, out_type=np.int64)
    if index.dtype is np.bool_:
        places = builtin(scope, "Where", _fitted(scope, index, x, dims, axes))
        return [places[:, column] for column in range(len(axes))]
    if not dtypes.is_integer(index.dtype):
        raise _bad_index(index)
    wide, size = _cast(scope, index, np.int64), dims[axes[0]]
    # One that is out of range stays as it is, for the gather to report.
    return [builtin(scope, "SelectV2", (wide < 0) & (wide >= -size), wide + size, wide)]


def _fitted(
    scope: Scope, mask: Output[Any], x: Output[Any], dims: Output[Any], axes: list[int]
) -> Output[Any]:
    """`mask`, checked against the sizes that it covers: now, or else in each run."""
    covered = x.shape and tuple(x.shape[axis] for axis in axes)
    if not shapes.compatible(mask.shape, covered):
        raise InvalidArgumentError(
            f"the mask must have shape {shapes.show(covered)}, got {mask.shape}"
        )
    if shapes.is_known(covered) and shapes.is_known(mask.shape):
        return mask
    blank = builtin(scope, "Fill", [dims[axis] for axis in axes], False)
    return builtin(scope.withName("mask_shape_check"), "Pack", [blank, mask])[1]


def _points(scope: Scope, positions: list[Output[Any]]) -> Output[Any]:
    """Positions along several axes, broadcast together and stacked along a last one."""
    blank = builtin(scope, "ZerosLike", sum(positions[1:], positions[0]))
    return builtin(scope, "Pack", [each + blank for each in positions], axis=-1)


def _at_points(
    scope: Scope, x: Output[Any], axes: list[int], points: Output[Any], stays: bool
) -> Output[Any]:
    """Gathers points. Their axes replace `axes` if `stays`, and otherwise go first."""
    if axes == list(range(len(axes))):
        return builtin(scope, "GatherNd", x, points)
    if x.shape is None or points.shape is None:
        raise InvalidArgumentError(
            "indexing several inner axes at once needs known ranks; "
            "give them with EnsureShape"
        )
    axes = [axis % len(x.shape) for axis in axes]
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    leading = builtin(scope, "Transpose", x, axes + others)
    picked = builtin(scope, "GatherNd", leading, points)
    if not stays or not axes[0]:
        return picked
    count = len(points.shape) - 1
    order = list(range(count, count + len(others)))
    order[axes[0] : axes[0]] = range(count)
    return builtin(scope, "Transpose", picked, order)
