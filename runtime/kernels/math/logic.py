"""Logical ops, and selection by a condition."""

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import (
    Array,
    Gradients,
    Ops,
    Shape,
    Tensor,
    elementwise,
)
from opwright.runtime.authoring.elementwise import VJP
from opwright.runtime.jit.tensors import Lazy, apply, applying
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering
from opwright.runtime.values import shapes

# From this many truth values on, mispredicted branches cost more than extra passes.
BRANCHLESS_FROM = 2**12


def _choose(condition: Array, t: Array, e: Array, out: Array | None = None) -> Array:
    """`np.where`, by arithmetic on the bits if there are many."""
    if out is None:
        if condition.size < BRANCHLESS_FROM or t.dtype.kind == "O":
            return np.where(condition, t, e)
        out = np.empty(np.broadcast(condition, t, e).shape, t.dtype)
    if t.itemsize > 8:
        out[...] = np.where(condition, t, e)
        return out
    chosen, if_true, if_false = (each.view(f"u{t.itemsize}") for each in (out, t, e))
    np.bitwise_xor(if_true, if_false, out=chosen)
    chosen *= condition
    chosen ^= if_false
    return out


elementwise("LogicalAnd", np.logical_and)
lowering("LogicalAnd", threshold=ONLY_FUSED)(applying("minimum"))
elementwise("LogicalOr", np.logical_or)
lowering("LogicalOr", threshold=ONLY_FUSED)(applying("maximum"))
elementwise("LogicalNot", np.logical_not)
lowering("LogicalNot", threshold=ONLY_FUSED)(lambda x: 1 - x)
elementwise(
    "SelectV2",
    _choose,
    None,
    VJP(lambda ops, g, condition, *_: ops.math.select(condition, g, 0)),
    VJP(lambda ops, g, condition, *_: ops.math.select(condition, 0, g)),
    widens=False,
)
lowering("SelectV2", raw_dtypes=[np.int32, np.uint32])(applying("select"))


@shape_rule("Select")
def _select_shape(condition: Spec, t: Spec, e: Spec) -> Shape:
    shape = shapes.same_shape(t, e)
    if not condition.shape or (shape is None and condition.rank == 1):
        return shape
    wanted = condition.dims
    if condition.rank == 1 and shape:
        wanted += shape[1:]
    if not shapes.compatible(wanted, shape):
        condition.refuse(
            "be a scalar, a vector with an element for each row of t, or have the "
            f"shape of t, {shapes.show(shape)}"
        )
    return shapes.merge(wanted, shape)


@kernel("Select")
def _select(condition: Array, t: Array, e: Array) -> Array:
    by_row = condition.reshape(condition.shape + (1,) * (t.ndim - condition.ndim))
    return _choose(by_row, t, e)


@register_gradient("Select")
def _select_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    condition, zeros = op.inputs[0], ops.array.zeros_like(grad)
    return [
        None,
        lambda: ops.math.select_v1(condition, grad, zeros),
        lambda: ops.math.select_v1(condition, zeros, grad),
    ]


@lowering("Select")
def _lowered_select(condition: Lazy, t: Lazy, e: Lazy) -> Lazy:
    by_row = condition.reshape(condition.shape + (1,) * (t.ndim - condition.ndim))
    return apply("select", by_row, t, e)
