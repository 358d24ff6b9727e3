"""Decoding the bounds and masks of a strided slice."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opwright import InvalidArgumentError, Spec
from opwright.authoring import Array
from opwright.runtime.jit.sizes import ceil_div
from opwright.runtime.jit.tensors import Lazy
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims, Unknown


def equal_vectors(*specs: Spec, length: Dim = None) -> list[Dims]:
    """The elements of vectors that must be equally long."""
    for spec in specs:
        (length,) = spec.with_shape((length,))
    if length is None:
        raise Unknown
    return [(None,) * length if s.size is None else s.as_ints() for s in specs]


class _Range(NamedTuple):
    """A slice of an axis. None is an open end, or an unknown one if it `is_vague`."""

    start: int | None = None
    stop: int | None = None
    step: int | None = None
    is_vague: bool = False

    def length(self, size: Dim) -> Dim:
        if size is None or self.is_vague:
            return 0 if size == 0 else None
        return self.within(size)[1]

    def within(self, size: int) -> tuple[int, int, int]:
        """The first index, the length and the step. The numbers may be symbolic."""
        step = 1 if self.step is None else int(self.step)
        low, high = (0, size) if step > 0 else (-1, size - 1)

        def clipped(index: int | None, default: int) -> int:
            if index is None:
                return default
            return max(index + size, low) if index < 0 else min(index, high)

        first, last = (low, high) if step > 0 else (high, low)
        start, stop = clipped(self.start, first), clipped(self.stop, last)
        distance = stop - start if step > 0 else start - stop
        return start, ceil_div(distance, abs(step)) if distance > 0 else 0, step


class _Pick(NamedTuple):
    """An integer index, which drops its axis."""

    position: int | None


_Item = _Range | _Pick | None  # None adds an axis


def _items(
    rank: int, begin: Dims, end: Dims, strides: Dims, masks: Mapping[str, Any]
) -> list[_Item]:
    """Decodes the masks: an item for each axis of the input, and for each new one."""
    ellipsis = masks["ellipsis_mask"]
    if ellipsis & (ellipsis - 1):
        raise InvalidArgumentError(f"ellipsis_mask may set one bit, got {ellipsis:#b}")
    items: list[_Item] = []
    gap = None
    for place, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        bit = 1 << place
        if ellipsis & bit:
            gap = len(items)
        elif masks["new_axis_mask"] & bit:
            items.append(None)
        elif step == 0:
            raise InvalidArgumentError(f"strides must hold no 0, got {list(strides)}")
        elif masks["shrink_axis_mask"] & bit:
            require((step or 1) > 0, "the stride of a single index must be positive")
            items.append(_Pick(start))
        else:
            ends = (start, masks["begin_mask"] & bit), (stop, masks["end_mask"] & bit)
            is_vague = step is None or (None, 0) in ends
            start, stop = (None if is_open else value for value, is_open in ends)
            items.append(_Range(start, stop, step, is_vague))
    used = len(items) - items.count(None)
    if used > rank:
        raise InvalidArgumentError(f"got {used} indices for a tensor of rank {rank}")
    gap = len(items) if gap is None else gap
    items[gap:gap] = [_Range()] * (rank - used)
    return items


def sliced_dims(dims: Dims, bounds: Sequence[Spec], masks: Mapping[str, Any]) -> Dims:
    """The shape of the slice."""
    begin, end, strides = equal_vectors(*bounds)
    axes = iter(enumerate(dims))
    result: list[Dim] = []
    for item in _items(len(dims), begin, end, strides, masks):
        if item is None:
            result.append(1)
            continue
        axis, size = next(axes)
        if isinstance(item, _Range):
            result.append(item.length(size))
        elif size is not None and item.position is not None:
            shapes.axis_index(item.position, size, f"the index of axis {axis}")
    return tuple(result)


def strided_view(x: Array, bounds: Sequence[Array], masks: Mapping[str, Any]) -> Array:
    """The slice, in the memory of `x`."""
    begin, end, strides = (each.tolist() for each in bounds)
    subscript = [
        slice(*item[:3]) if isinstance(item, _Range) else item and item.position
        for item in _items(x.ndim, begin, end, strides, masks)
    ]
    view: Array = x[(*subscript, ...)]
    return view


def lowered_slice(x: Lazy, bounds: Sequence[Array], masks: Mapping[str, Any]) -> Lazy:
    """`strided_view` of a lazy tensor."""
    begin, end, strides = (each.tolist() for each in bounds)
    shape, axes = [], iter(enumerate(x.shape))
    for item in _items(x.ndim, begin, end, strides, masks):
        if item is None:
            shape.append(1)
            continue
        axis, size = next(axes)
        if isinstance(item, _Range):
            x = x.sliced(axis, *item.within(size))
            shape.append(x.shape[axis])
        else:
            position = item.position or 0
            x = x.sliced(axis, position + size if position < 0 else position, 1)
    return x.reshape(shape)


def check_update(
    input: Spec, bounds: Sequence[Spec], value: Spec, masks: Mapping[str, Any]
) -> None:
    """Refuses a `value` that cannot be written into the slice of `input`."""
    if all(each.size is not None for each in bounds):
        target = sliced_dims(input.dims, bounds, masks)
        sizes = value.shape or ()
        padded = (1,) * len(sizes) + target
        for size, wanted in zip(reversed(sizes), reversed(padded), strict=False):
            if size not in (1, None) and wanted not in (size, None):
                value.refuse(f"broadcast to the slice's shape, {shapes.show(target)}")
