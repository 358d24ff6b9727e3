"""Gradients taken in a wider dtype than their op's, and rounded once at the end."""

from collections.abc import Callable
from functools import cached_property, partial, wraps
from typing import Any

import numpy as np

from opwright.runtime.authoring.annotations import Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import cast_to
from opwright.runtime.building.applying import apply
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import DType

Gradient = Callable[..., Gradients]


def in_wider_dtype(gradient: Gradient, least: DType = np.float32) -> Gradient:
    """Makes `gradient` see its op as if narrower floats than `least` were `least`.

    That avoids overflow and repeated rounding in intermediate values. The
    outputs are recomputed if they are read. An op must have one floating dtype,
    `T`, and allow `least` for it; any other is left as it is.
    """

    @wraps(gradient)
    def widening(ops: Ops, op: Operation, *grads: Tensor) -> Gradients:
        if not _can_widen(op, least):
            return gradient(ops, op, *grads)
        wide = _WideOperation(ops, op, least)

        def narrowed(result: Any) -> Tensor | None:
            result = result() if callable(result) else result
            return None if result is None else cast_to(ops, result, op.attrs["T"])

        def widened(grad: Tensor) -> Tensor:
            # A ZerosLike tells a gradient that nothing reached an output.
            is_unused = grad.op().type == "ZerosLike"
            return (
                ops.array.zeros_like(wide.cast(grad)) if is_unused else wide.cast(grad)
            )

        results = gradient(ops, wide, *map(widened, grads))
        return [None if each is None else partial(narrowed, each) for each in results]

    return widening


def _can_widen(op: Operation, least: DType) -> bool:
    dtype: Any = op.attrs.get("T")
    if not isinstance(dtype, type) or not dtypes.is_floating(dtype):
        return False
    if np.dtype(dtype).itemsize >= np.dtype(least).itemsize:
        return False
    signature = call_of(op).op_type.signature
    allowed = signature.attrs["T"].allowed
    tensors = [*op.inputs, *op.outputs]
    return (
        (not allowed or dtypes.name_of(least) in allowed)
        and all(x.dtype is dtype for x in tensors if dtypes.is_inexact(x.dtype))
        and all(arg.dtype != dtypes.name_of(dtype) for arg in signature.inputs)
    )


class _WideOperation:
    """An operation whose inputs and outputs are cast to a wider dtype."""

    def __init__(self, ops: Ops, op: Operation, dtype: DType) -> None:
        self._ops, self._op = ops, op
        self.type, self.attrs = op.type, {**op.attrs, "T": dtype}
        self.inputs = tuple(map(self.cast, op.inputs))

    def cast(self, x: Tensor) -> Tensor:
        is_narrow = x.dtype is self._op.attrs["T"]
        return cast_to(self._ops, x, self.attrs["T"]) if is_narrow else x

    @cached_property
    def outputs(self) -> tuple[Tensor, ...]:
        call = call_of(self._op)
        attrs = {name: self.attrs[name] for name in call.attrs}
        inputs = call.inputs.group(self.inputs)
        return apply(call.op_type, self._ops.scope, inputs, attrs).outputs
