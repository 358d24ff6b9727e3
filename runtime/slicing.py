"""NumPy-style subscripts on operands."""

from __future__ import annotations

from typing import Any

import numpy as np

from opwright.runtime import dtypes, shapes
from opwright.runtime.errors import InvalidArgumentError
from opwright.runtime.execution import as_output, builtin
from opwright.runtime.operand import Operand, Output
from opwright.runtime.operators import scope_of
from opwright.runtime.scope import Scope

_MASKS = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")


def subscript(x: Output[Any], index: Any) -> Output[Any]:
    """`x[index]`: integers, slices, None and `...`, or else one array or mask."""
    items = index if isinstance(index, tuple) else (index,)
    scope = scope_of(x, *items)
    arrays = [position for position, item in enumerate(items) if _is_array(item)]
    if not arrays:
        return _strided(scope, x, items)
    axis = arrays[0]
    others = items[:axis] + items[axis + 1 :]
    if not all(item is Ellipsis or _is_whole(item) for item in others):
        raise InvalidArgumentError(
            "an array index may stand only beside ':' and '...'; "
            "index in two steps, or use GatherNd"
        )
    if any(item is Ellipsis for item in items[:axis]):
        axis -= len(items)
    indices = as_output(scope, items[arrays[0]])
    if indices.dtype is np.bool_:
        return _masked(scope, x, indices, axis)
    size = builtin(scope, "Shape", x, out_type=np.int64)[axis]
    wide = builtin(scope, "Cast", _integer(indices), DstT=np.int64)
    forward = builtin(scope, "SelectV2", wide < 0, wide + size, wide)
    return builtin(scope, "GatherV2", x, forward, axis)


def _is_whole(item: object) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _is_array(item: object) -> bool:
    if isinstance(item, Operand | np.ndarray):
        return bool(item.shape)
    return isinstance(item, list)


def _integer(index: Any) -> Any:
    if isinstance(index, Operand | np.ndarray | np.generic):
        if dtypes.is_integer(index.dtype):
            return index if isinstance(index, Operand) else int(index)
    elif isinstance(index, int) and not isinstance(index, bool):
        return index
    raise InvalidArgumentError(
        f"got the index {index!r}; use integers, slices, None, '...', "
        "or one array of integers or bools"
    )


def _masked(scope: Scope, x: Output[Any], mask: Output[Any], axis: int) -> Output[Any]:
    rank = len(mask.shape or ())
    if axis != 0 and rank != 1:
        raise InvalidArgumentError("a mask of rank 2 or more must be the first index")
    covered = None if x.shape is None else x.shape[axis:][:rank]
    if not shapes.compatible(mask.shape, covered):
        raise InvalidArgumentError(
            f"the mask must have shape {shapes.show(covered)}, got {mask.shape}"
        )
    places = builtin(scope, "Where", mask)
    if axis == 0:
        return builtin(scope, "GatherNd", x, places)
    return builtin(scope, "GatherV2", x, places[:, 0], axis)


def _strided(scope: Scope, x: Output[Any], items: tuple[Any, ...]) -> Output[Any]:
    masks = dict.fromkeys(_MASKS, 0)
    rows = []
    for position, item in enumerate(items or (...,)):
        flags, row = _encoded(item)
        rows.append(row)
        for flag in flags:
            masks[flag] |= 1 << position
    operands = [n for row in rows for n in row if isinstance(n, Operand)]
    dtype = operands[0].dtype if operands else None
    columns = [list(column) for column in zip(*rows, strict=True)]
    bounds = [as_output(scope, each, dtype) if dtype else each for each in columns]
    attrs = {f"{flag}_mask": bits for flag, bits in masks.items()}
    return builtin(scope, "StridedSlice", x, *bounds, **attrs)


def _encoded(item: Any) -> tuple[list[str], tuple[Any, Any, Any]]:
    """One index as the masks that it sets, and its begin, end and stride."""
    if item is Ellipsis:
        return ["ellipsis"], (0, 0, 1)
    if item is None:
        return ["new_axis"], (0, 0, 1)
    if not isinstance(item, slice):
        position = _integer(item)
        return ["shrink_axis"], (position, position + 1, 1)
    flags = ["begin"] * (item.start is None) + ["end"] * (item.stop is None)
    begin, end = (0 if n is None else _integer(n) for n in (item.start, item.stop))
    return flags, (begin, end, 1 if item.step is None else _integer(item.step))
