"""Taking a box or a strided grid out of a tensor, and putting one back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright import (
    InvalidArgumentError,
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import (
    Array,
    DType,
    Gradients,
    Ops,
    Shape,
    Tensor,
    traits,
    unbroadcast,
)
from opwright.runtime.authoring.symbolic import cast_to, shape_of
from opwright.runtime.compute.copying import copied
from opwright.runtime.compute.native.tensors import Lazy
from opwright.runtime.kernels.array._filling import zeros
from opwright.runtime.kernels.array._values import known_integers
from opwright.runtime.ops.registry import value_rule
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dim, Dims, Unknown


def _vectors(*specs: Spec, length: Dim = None) -> list[Dims]:
    """The elements of vectors that must be equally long."""
    for spec in specs:
        (length,) = spec.with_shape((length,))
    if length is None:
        raise Unknown
    return [(None,) * length if s.size is None else s.as_ints() for s in specs]


@shape_rule("Slice")
def _slice_shape(input: Spec, begin: Spec, size: Spec) -> Shape:
    rank = None if input.shape is None else input.rank
    starts, lengths = _vectors(begin, size, length=rank)
    dims = input.with_rank(len(starts))
    return tuple(map(_box_side, range(len(dims)), dims, starts, lengths))


def _box_side(axis: int, whole: Dim, start: Dim, length: Dim) -> Dim:
    end = (start or 0) + max(length or 0, 0)
    if (start or 0) < 0 or (length or 0) < -1 or (whole is not None and end > whole):
        raise InvalidArgumentError(
            f"begin and size must stay within axis {axis}, of size {whole}; "
            f"got begin {start} and size {length}"
        )
    if length != -1:
        return length
    return None if whole is None or start is None else whole - start


@kernel("Slice")
def _slice(input: Array, begin: Array, size: Array) -> Array:
    sides = zip(begin.tolist(), size.tolist(), strict=True)
    box: list[Any] = [slice(at, None if n == -1 else at + n) for at, n in sides]
    return copied(input[(*box, ...)])


@value_rule("Slice")
def _slice_value(input: Spec, begin: Spec, size: Spec) -> Array:
    return _slice(known_integers(input), begin.constant, size.constant)


@register_gradient("Slice")
def _slice_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, begin, _ = op.inputs
    end = begin + shape_of(ops, grad, begin.dtype)
    return _embedded(ops, grad, x, [begin, end, ops.array.ones_like(begin)]), None, None


class _Range(NamedTuple):
    """The part of an axis that stays. None is an open end, unless it `is_vague`."""

    start: int | None = None
    stop: int | None = None
    step: int | None = None
    is_vague: bool = False

    def length(self, size: Dim) -> Dim:
        if size is None or self.is_vague:
            return 0 if size == 0 else None
        return len(range(size)[self.start : self.stop : self.step])


class _Pick(NamedTuple):
    """One position of an axis that is dropped."""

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


def _sliced(dims: Dims, bounds: Sequence[Spec], masks: Mapping[str, Any]) -> Dims:
    begin, end, strides = _vectors(*bounds)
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


def _view(x: Array, bounds: Sequence[Array], masks: Mapping[str, Any]) -> Array:
    begin, end, strides = (each.tolist() for each in bounds)
    subscript = [
        slice(*item[:3]) if isinstance(item, _Range) else item and item.position
        for item in _items(x.ndim, begin, end, strides, masks)
    ]
    view: Array = x[(*subscript, ...)]
    return view


@shape_rule("StridedSlice")
def _strided_shape(input: Spec, *bounds: Spec, **masks: Any) -> Shape:
    return _sliced(input.dims, bounds, masks)


@kernel("StridedSlice")
def _strided_slice(input: Array, *bounds: Array, **masks: Any) -> Array:
    return copied(_view(input, bounds, masks))


@value_rule("StridedSlice")
def _strided_value(input: Spec, *bounds: Spec, **masks: Any) -> Array:
    return _view(known_integers(input), [each.constant for each in bounds], masks)


def _masks_of(op: Operation) -> dict[str, Any]:
    return {name: bits for name, bits in op.attrs.items() if name.endswith("_mask")}


@register_gradient("StridedSlice")
def _strided_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, *bounds = op.inputs
    return _embedded(ops, grad, x, bounds, **_masks_of(op)), None, None, None


def _embedded(
    ops: Ops, grad: Tensor, x: Tensor, bounds: Sequence[Tensor], **masks: int
) -> Tensor:
    """Zeros like `x`, with `grad` in the slice."""
    index = np.int64 if bounds[0].dtype is np.int64 else np.int32
    begin, end, strides = (cast_to(ops, each, index) for each in bounds)
    if x.dtype is dtypes.variant:
        blank = ops.array.zeros_like(x)
        update = ops.array.tensor_strided_slice_update
        return update(blank, begin, end, strides, grad, **masks)
    shape = shape_of(ops, x, index)
    return ops.array.strided_slice_grad(shape, begin, end, strides, grad, **masks)


@shape_rule("StridedSliceGrad")
def _grad_shape(shape: Spec, *inputs: Spec, **masks: Any) -> Shape:
    *bounds, dy = inputs
    shape.with_rank(1)
    dims = shape.as_shape()
    if all(each.size is not None for each in bounds):
        dy.with_shape(_sliced(dims, bounds, masks))
    return dims


@kernel("StridedSliceGrad")
def _grad(shape: Array, *inputs: Array, T: DType, **masks: Any) -> Array:
    *bounds, dy = inputs
    output = zeros(shape.tolist(), T)
    _view(output, bounds, masks)[...] = dy
    return output


@register_gradient("StridedSliceGrad")
def _grad_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, begin, end, strides, _ = op.inputs
    of_dy = ops.array.strided_slice(grad, begin, end, strides, **_masks_of(op))
    return None, None, None, None, of_dy


@shape_rule("TensorStridedSliceUpdate")
def _update_shape(input: Spec, *inputs: Spec, **masks: Any) -> Shape:
    *bounds, value = inputs
    if all(each.size is not None for each in bounds):
        target = _sliced(input.dims, bounds, masks)
        sizes = value.shape or ()
        padded = (1,) * len(sizes) + target
        for size, wanted in zip(reversed(sizes), reversed(padded), strict=False):
            if size not in (1, None) and wanted not in (size, None):
                value.refuse(f"broadcast to the slice's shape, {shapes.show(target)}")
    return input.shape


@kernel("TensorStridedSliceUpdate")
def _update(input: Array, *inputs: Array, **masks: Any) -> Array:
    *bounds, value = inputs
    output = input.copy()
    np.copyto(_view(output, bounds, masks), value)
    return output


@register_gradient("TensorStridedSliceUpdate")
def _update_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    _, begin, end, strides, value = op.inputs
    masks, blank = _masks_of(op), ops.array.zeros_like(value)

    def of_input() -> Tensor:
        update = ops.array.tensor_strided_slice_update
        return update(grad, begin, end, strides, blank, **masks)

    def of_value() -> Tensor:
        part = ops.array.strided_slice(grad, begin, end, strides, **masks)
        if value.dtype is dtypes.variant:
            return part
        # `value` may have more axes than the slice, which adding `blank` supplies.
        return unbroadcast(ops, part + blank, value)

    return of_input, None, None, None, of_value


def _lowered(input: Lazy, *bounds: Array, **masks: Any) -> Lazy:
    return input.select(lambda x: _view(x, bounds, masks))


traits("StridedSlice", native=_lowered)
