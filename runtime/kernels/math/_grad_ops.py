"""Ops such as TanhGrad, which compute a gradient from the forward op's output.

Each function registers one from its `slope(y)` and that slope's own derivative. It
returns the derivative of the forward op.
"""

from collections.abc import Callable

from opwright.runtime.execution import builtin
from opwright.runtime.kernels.common import Array, Ops, Tensor
from opwright.runtime.kernels.common.elementwise import Chain, elementwise, zeroed
from opwright.runtime.kernels.common.symbolic import conjugate

Slope = Callable[[Array], Array]
Curvature = Callable[[Tensor], Tensor]


def bounded_grad_op(name: str, slope: Slope, curvature: Curvature) -> Chain:
    """`dy * slope(y)`, which leaves it to the caller to conjugate `y`."""

    def apply(ops: Ops, y: Tensor, grad: Tensor) -> Tensor:
        return builtin(ops.scope, name, conjugate(ops, y), grad)

    elementwise(
        name,
        lambda y, dy: slope(y) * dy,
        lambda ops, y, dy, z: curvature(y) * dy,
        Chain(lambda ops, g, y, dy, z: apply(ops, y, g)),
        broadcasts=False,
    )
    return Chain(lambda ops, g, x, y: apply(ops, y, g))


def unbounded_grad_op(name: str, slope: Slope, curvature: Curvature) -> Chain:
    """`dy * slope(conj(y))`, which is 0 where `dy` is, even at an infinite slope."""

    def for_y(ops: Ops, grad: Tensor, y: Tensor, dy: Tensor, _: Tensor) -> Tensor:
        weight = conjugate(ops, grad) * dy
        return ops.math.mul_no_nan(curvature(conjugate(ops, y)), weight)

    elementwise(
        name,
        lambda y, dy: zeroed(dy == 0, slope(y.conj()) * dy),
        Chain(for_y),
        Chain(lambda ops, g, y, dy, z: builtin(ops.scope, name, y, g)),
        broadcasts=False,
    )
    return Chain(lambda ops, g, x, y: builtin(ops.scope, name, y, g))
