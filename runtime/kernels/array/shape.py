"""Ops that read a tensor's shape, or give the same memory another one."""

import math
from collections.abc import Sequence
from typing import Any, cast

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
    no_gradient,
)
from opwright.runtime.authoring.symbolic import reshape_like
from opwright.runtime.kernels.array._values import known_integers
from opwright.runtime.ops.registry import interfaces, value_rule
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import require
from opwright.runtime.values.shapes import Dims

interfaces("Shape", "ShapeN", "Rank", "Size", reads_only_shapes=True)
interfaces("Reshape", "ExpandDims", "Squeeze", reshapes=True)
no_gradient("Shape", "ShapeN", "Rank", "Size", "Bitcast", "ToBool")
shape_rule("Rank", "Size", "ToBool")(lambda input: ())

kernel("Rank")(lambda input: np.array(input.ndim, np.int32))
value_rule("Rank")(lambda input: input.rank)
value_rule("Size")(lambda input: input.size)
value_rule("Shape")(lambda input: input.dims)
value_rule("ShapeN")(lambda input: [each.shape for each in input])


@shape_rule("Shape")
def _shape_of_shape(input: Spec) -> Shape:
    return (None if input.shape is None else input.rank,)


@kernel("Shape")
def _shape(input: Array, *, out_type: DType) -> Array:
    return _counted(input.shape, out_type)


@shape_rule("ShapeN")
def _shapes_of_shapes(input: list[Spec]) -> list[Shape]:
    return list(map(_shape_of_shape, input))


@kernel("ShapeN")
def _shapes(input: list[Array], *, out_type: DType) -> list[Array]:
    return [_counted(each.shape, out_type) for each in input]


@kernel("Size")
def _size(input: Array, *, out_type: DType) -> Array:
    return _counted(input.size, out_type)


def _counted(count: int | tuple[int, ...], out_type: DType) -> Array:
    try:
        return np.array(count, out_type)
    except OverflowError:
        raise InvalidArgumentError(
            f"{count} does not fit in {dtypes.name_of(out_type)}; use out_type=int64"
        ) from None


@shape_rule("Reshape")
def _reshaped(tensor: Spec, shape: Spec) -> Shape:
    shape.with_rank_at_most(1)
    sizes = shape.as_ints()
    if sizes.count(-1) > 1 or any(size is not None and size < -1 for size in sizes):
        raise InvalidArgumentError(
            f"shape must hold sizes and at most one -1, got {list(sizes)}"
        )
    dims = tuple(None if size == -1 else size for size in sizes)
    if not shapes.is_known(tensor.shape) or dims.count(None) > 1:
        return dims
    if None in sizes and 0 in sizes:
        return dims
    open_sizes = [-1 if size is None else size for size in sizes]
    return _resolved(cast(tuple[int, ...], tensor.shape), open_sizes)


def _resolved(old: tuple[int, ...], sizes: Sequence[int]) -> tuple[int, ...]:
    """Infers the -1 in `sizes`. Sizes of 0 are left out of the calculation."""
    new = tuple(sizes)
    if -1 in sizes:
        count = math.prod(filter(None, old) if 0 in sizes else old)
        missing = count // -math.prod(filter(None, sizes))
        new = tuple(missing if size == -1 else size for size in sizes)
    if math.prod(new) != math.prod(old):
        raise InvalidArgumentError(
            f"tensor has {math.prod(old)} elements, in shape {old}, "
            f"which do not make shape {list(sizes)}"
        )
    return new


@kernel("Reshape")
def _reshape(tensor: Array, shape: Array) -> Array:
    sizes = shape.reshape(-1).tolist()
    return tensor.reshape(sizes if tensor.size else _resolved(tensor.shape, sizes))


@value_rule("Reshape")
def _reshaped_value(tensor: Spec, shape: Spec) -> Array:
    return _reshape(known_integers(tensor), shape.constant)


@shape_rule("ExpandDims")
def _expanded(input: Spec, dim: Spec) -> Shape:
    if dim.size not in (1, None):
        dim.refuse("hold one value")
    dims, value = input.dims, dim.value
    if value is None:
        return (None,) * (len(dims) + 1) if set(dims) - {1} else (1, *dims)
    axis = shapes.axis_index(value.item(), len(dims) + 1, "dim")
    return *dims[:axis], 1, *dims[axis:]


@kernel("ExpandDims")
def _expand_dims(input: Array, dim: Array) -> Array:
    axis = dim.item() % (input.ndim + 1)
    return input.reshape((*input.shape[:axis], 1, *input.shape[axis:]))


@value_rule("ExpandDims")
def _expanded_value(input: Spec, dim: Spec) -> Array:
    return _expand_dims(known_integers(input), dim.constant)


@shape_rule("Squeeze")
def _squeezed(input: Spec, *, squeeze_dims: tuple[int, ...]) -> Shape:
    dims = input.dims
    if not squeeze_dims:
        return None if None in dims else tuple(size for size in dims if size != 1)
    axes = {shapes.axis_index(n, len(dims), "squeeze_dims") for n in squeeze_dims}
    for axis in sorted(axes):
        if dims[axis] not in (1, None):
            input.refuse(f"have size 1 along axis {axis}")
    return tuple(size for axis, size in enumerate(dims) if axis not in axes)


@kernel("Squeeze")
def _squeeze(input: Array, *, squeeze_dims: tuple[int, ...]) -> Array:
    return input.squeeze(tuple({axis % input.ndim for axis in squeeze_dims}) or None)


@value_rule("Squeeze")
def _squeezed_value(input: Spec, *, squeeze_dims: tuple[int, ...]) -> Array:
    return _squeeze(known_integers(input), squeeze_dims=squeeze_dims)


@register_gradient("Reshape", "ExpandDims", "Squeeze")
def _reshape_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    x, *others = op.inputs
    return reshape_like(ops, grad, x), *[None] * len(others)


@shape_rule("Bitcast")
def _bitcast_shape(input: Spec, *, T: DType, type: DType) -> Dims:
    dtypes.require_supported(T)
    dtypes.require_supported(type)
    old, new = np.dtype(T).itemsize, np.dtype(type).itemsize
    if old >= new:
        return input.dims if old == new else (*input.dims, old // new)
    require(
        input.rank and input.dims[-1] in (new // old, None),
        f"input must have a last size of {new // old} for its elements to make a "
        f"{dtypes.name_of(type)}, got shape {shapes.show(input.shape)}",
    )
    return input.dims[:-1]


@kernel("Bitcast")
def _bitcast(input: Array, *, T: DType, type: DType) -> Array:
    shape: Any = _bitcast_shape(Spec(T, input.shape), T=T, type=type)
    return input.ravel().view(type).reshape(shape)


@kernel("ToBool")
def _to_bool(input: Array) -> Array:
    return np.array(bool(input.size if input.ndim else input.item()))
