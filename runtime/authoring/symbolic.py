"""Shapes as operands, for gradients that must work before sizes are known."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from opwright.runtime.authoring.annotations import Gradients, Ops, Tensor
from opwright.runtime.graph import inference
from opwright.runtime.graph.operation import Operation
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import UnimplementedError
from opwright.runtime.values.shapes import Shape


def shape_of(ops: Ops, x: Tensor, dtype: DType = np.int32) -> Tensor:
    """The shape of `x`: a constant where it is known, so `x` need not be computed."""
    if shapes.is_known(x.shape):
        return ops.constant(np.array(x.shape, dtype))
    return ops.array.shape(x, out_type=dtype)


def rank_of(ops: Ops, x: Tensor) -> Any:
    """The rank of `x`: an int where it is known, else an int32 operand."""
    return ops.array.rank(x) if x.shape is None else len(x.shape)


def size_of(ops: Ops, x: Tensor, axis: Any) -> Any:
    """One size of `x`: an int where it is known, else an int32 operand."""
    size = x.shape[axis] if x.shape and isinstance(axis, int) else None
    return shape_of(ops, x)[axis] if size is None else size


def static_value(x: Tensor) -> Array | None:
    """The value of a small `x`, such as an axis, unless only a run can tell it."""
    if x.op().graph is None:
        return x.numpy()
    known = inference.known_value(x.asOutput())
    return shapes.Spec(x.dtype, x.shape, peek=lambda: known).value


def reshape_like(ops: Ops, value: Tensor, x: Tensor) -> Tensor:
    """`value` in the shape of `x`."""
    if shapes.is_known(x.shape) and value.shape == x.shape:
        return value
    return ops.array.reshape(value, shape_of(ops, x))


def cast_to(ops: Ops, x: Tensor, dtype: DType) -> Tensor:
    """`x` as `dtype`, with no op if it is that already."""
    return x if x.dtype is dtype else ops.math.cast(x, dtype)


def conjugate(ops: Ops, x: Tensor) -> Tensor:
    """The complex conjugate of `x`, with no op if it is real."""
    return ops.math.conj(x) if np.dtype(x.dtype).kind == "c" else x


def unbroadcast(ops: Ops, grad: Tensor, x: Tensor) -> Tensor:
    """Sums `grad` over the axes along which `x` was broadcast."""
    axes: Any
    if x.shape is not None and grad.shape is not None and None not in x.shape:
        padded = (1,) * (len(grad.shape) - len(x.shape)) + x.shape
        if grad.shape == x.shape:
            return grad
        axes = np.flatnonzero([size == 1 for size in padded]).astype(np.int32)
    else:
        axes, _ = ops.array.broadcast_gradient_args(
            shape_of(ops, x), shape_of(ops, grad)
        )
    return reshape_like(ops, ops.math.sum(grad, axes), x)


def known_int(ops: Ops, x: Tensor) -> Any:
    """The one element of `x`: an int where it is known, else a scalar operand."""
    if (value := static_value(x)) is not None:
        return int(value.item())
    return x if x.shape == () else ops.array.reshape(x, [])


def straight_through(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    """The gradient of an op that gives its first input, or is treated as if it did."""
    return [grad, *[None] * (len(op.inputs) - 1)]


def with_zeros(ops: Ops, op: Operation, grads: Sequence[Tensor | None]) -> list[Tensor]:
    """`grads`, with zeros for the variant outputs that received no gradient."""
    pairs = zip(op.outputs, grads, strict=True)
    return [ops.array.zeros_like(y) if grad is None else grad for y, grad in pairs]


def unavailable(name: str) -> Callable[..., NoReturn]:
    """A lazy gradient that raises, for an input that is not differentiable."""

    def refuse(*_: object) -> NoReturn:
        raise UnimplementedError(
            f"there is no gradient for {name}; put StopGradient before that input"
        )

    return refuse


def zeros_for(ops: Ops, x: Tensor, dtype: DType) -> Tensor:
    """The gradient of `x` where none has arrived; `dtype` is that of a variable."""
    if x.dtype is dtypes.resource:
        return ops.array.zeros_like(ops.core.read_variable_op(x, dtype))
    if x.dtype is not dtypes.variant and shapes.is_known(x.shape):
        return ops.array.fill(shape_of(ops, x), np.zeros((), x.dtype))  # needs no `x`
    return ops.array.zeros_like(x)


def shape_input(shape: Shape) -> Array:
    """A static shape as the list ops take it: -1 for an unknown size, or rank."""
    sizes = -1 if shape is None else [-1 if size is None else size for size in shape]
    return np.array(sizes, np.int32)
