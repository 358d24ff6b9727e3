"""Sums, products, signs and bounds, element by element."""

import numpy as np

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import (
    Array,
    Gradients,
    Ops,
    Shape,
    Tensor,
    elementwise,
    unbroadcast,
)
from opwright.runtime.authoring.elementwise import (
    MINUS_ONE,
    ONE,
    VJP,
    zero_unless,
    zeroed,
)
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.compute.precision import in_float32
from opwright.runtime.compute.sums import accumulator
from opwright.runtime.jit.sizes import Unsupported, maximum, minimum
from opwright.runtime.jit.tensors import Lazy, added, apply, applying
from opwright.runtime.kernels.common.lowering import ONLY_FUSED, lowering, on_sizes
from opwright.runtime.kernels.math._parts import (
    by_parts,
    part_dtype,
    squared_magnitude,
    without_imag,
)
from opwright.runtime.values import dtypes, shapes

_MOST_FUSED_TERMS = 16


def _sign(x: Array) -> Array:
    """The sign. A complex `x` is halved first, so its magnitude cannot overflow."""
    if x.dtype.kind == "c":
        x = np.where(np.isinf(abs(x)), by_parts(lambda part: part / 2, x), x)
    signs: Array = np.sign(x)
    return signs


elementwise(("Add", "AddV2"), np.add, ONE, ONE)
lowering("Add", "AddV2")(applying("add"))
on_sizes("Add", "AddV2")(np.add)
elementwise("Sub", np.subtract, ONE, MINUS_ONE)
lowering("Sub")(applying("subtract"))
on_sizes("Sub")(np.subtract)
elementwise("Mul", np.multiply, lambda ops, x, y, z: y, lambda ops, x, y, z: x)
lowering("Mul")(applying("multiply"))
on_sizes("Mul")(np.multiply)
elementwise("Neg", np.negative, MINUS_ONE)
lowering("Neg")(applying("negative"))
on_sizes("Neg")(np.negative)
elementwise("Abs", np.absolute, lambda ops, x, y: ops.math.sign(x))
lowering("Abs")(applying("abs"))
elementwise("Sign", _sign, widens=False)
elementwise("Square", np.square, lambda ops, x, y: 2 * x)
lowering("Square")(lambda x: x * x)
elementwise(
    "MulNoNan",
    lambda x, y: zeroed(y == 0, x * y),
    VJP(lambda ops, g, x, y, z: ops.math.mul_no_nan(g, conjugate(ops, y))),
    VJP(lambda ops, g, x, y, z: ops.math.mul_no_nan(conjugate(ops, x), g)),
)
elementwise(
    "SquaredDifference",
    lambda x, y: squared_magnitude(x - y),
    VJP(lambda ops, g, x, y, z: 2 * without_imag(ops, g) * (x - y)),
    VJP(lambda ops, g, x, y, z: 2 * without_imag(ops, g) * (y - x)),
)
lowering("SquaredDifference")(lambda x, y: (gap := x - y) * gap)
elementwise(
    "Maximum",
    np.maximum,
    VJP(lambda ops, g, x, y, z: zero_unless(ops, x >= y, g), is_exact=True),
    VJP(lambda ops, g, x, y, z: zero_unless(ops, ~(x >= y), g), is_exact=True),
)
lowering("Maximum")(applying("maximum"))
on_sizes("Maximum")(np.frompyfunc(maximum, 2, 1))
elementwise(
    "Minimum",
    np.minimum,
    VJP(lambda ops, g, x, y, z: zero_unless(ops, x <= y, g), is_exact=True),
    VJP(lambda ops, g, x, y, z: zero_unless(ops, ~(x <= y), g), is_exact=True),
)
lowering("Minimum")(applying("minimum"))
on_sizes("Minimum")(np.frompyfunc(minimum, 2, 1))


@register_gradient("Sign")
def _sign_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    """A real sign is piecewise constant. A complex one turns with its input."""
    (x,), (sign,) = op.inputs, op.outputs
    if not dtypes.is_complex(x.dtype):
        return [None]
    tangential = grad - ops.math.square(sign) * ops.math.conj(grad)
    return [ops.math.div_no_nan(tangential, 2 * x * ops.math.conj(sign))]


@shape_rule("AddN")
def _add_n_shape(inputs: list[Spec]) -> Spec:
    return Spec(inputs[0].dtype, shapes.same_shape(*inputs), inputs[0].element)


@kernel("AddN")
@in_float32
def _add_n(inputs: list[Array]) -> Array:
    if len(inputs) == 1:
        return inputs[0]
    try:
        with np.errstate(over="raise"):
            return _added(inputs)
    except FloatingPointError:
        scale = 2.0 ** len(inputs).bit_length()
        return _added([term / scale for term in inputs]) * scale


@lowering("AddN", threshold=ONLY_FUSED)
def _lowered_add_n(inputs: list[Lazy]) -> Lazy:
    if len(inputs) > _MOST_FUSED_TERMS:
        raise Unsupported(f"it has over {_MOST_FUSED_TERMS} inputs")
    return added(inputs)


def _added(terms: list[Array]) -> Array:
    total = np.empty_like(terms[0], accumulator(terms[0].dtype, len(terms)))
    np.add(terms[0], terms[1], out=total)
    for term in terms[2:]:
        total += term
    return total


@register_gradient("AddN")
def _add_n_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    return [grad] * len(op.inputs)


@shape_rule("ClipByValue")
def _clip_shape(t: Spec, *bounds: Spec) -> Shape:
    for bound in bounds:
        if bound.shape != () and not shapes.compatible(bound.shape, t.shape):
            bound.refuse(f"be a scalar or have the shape of t, {shapes.show(t.shape)}")
    return t.shape


@kernel("ClipByValue")
@in_float32
def _clip(t: Array, low: Array, high: Array) -> Array:
    # The lower bound wins where the two cross; in NumPy the upper one would.
    return by_parts(np.clip, t, low, by_parts(np.maximum, low, high))


@register_gradient("ClipByValue")
def _clip_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    if dtypes.is_complex(grad.dtype):
        dtype = part_dtype(grad.dtype)
        real, imag = (
            _clip_shares(ops, *(part(x, Tout=dtype) for x in (grad, *op.inputs)))
            for part in (ops.math.real, ops.math.imag)
        )
        shares: list[Tensor] = [
            ops.math.complex(*parts, Tout=grad.dtype)
            for parts in zip(real, imag, strict=True)
        ]
    else:
        shares = _clip_shares(ops, grad, *op.inputs)
    return [unbroadcast(ops, *pair) for pair in zip(shares, op.inputs, strict=True)]


def _clip_shares(
    ops: Ops, grad: Tensor, t: Tensor, low: Tensor, high: Tensor
) -> list[Tensor]:
    """`grad` split among the three inputs, by which of them each output came from."""
    raised = ops.math.minimum(t, high) < low
    lowered = (t > high) & ~raised
    masks = (~(raised | lowered), raised, lowered)
    return [zero_unless(ops, mask, grad) for mask in masks]


@lowering("ClipByValue")
def _lowered_clip(t: Lazy, low: Lazy, high: Lazy) -> Lazy:
    return apply("maximum", apply("minimum", t, high), low)
