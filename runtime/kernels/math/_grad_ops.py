"""Ops such as TanhGrad, which compute a gradient from the forward op's output."""

from collections.abc import Callable

from opwright.runtime.execution import builtin
from opwright.runtime.kernels.common import Array, Ops, Tensor
from opwright.runtime.kernels.common.elementwise import Chain, elementwise, zeroed
from opwright.runtime.kernels.common.symbolic import conjugate


def grad_op(
    name: str,
    slope: Callable[[Array], Array],
    slope_derivative: Callable[[Ops, Tensor], Tensor],
    unbounded: bool = False,
) -> Chain:
    """Registers the op `dy * conj(slope(y))`, and gives the derivative that uses it.

    Where an `unbounded` slope is infinite, a `dy` of 0 still gives 0.
    """

    def compute(y: Array, dy: Array) -> Array:
        product: Array = slope(y.conj()) * dy
        return zeroed(dy == 0, product) if unbounded else product

    def for_y(ops: Ops, grad: Tensor, y: Tensor, dy: Tensor, _: Tensor) -> Tensor:
        weight = ops.math.mul(conjugate(ops, grad), dy)
        return ops.math.mul_no_nan(slope_derivative(ops, conjugate(ops, y)), weight)

    for_dy = Chain(lambda ops, grad, y, dy, z: builtin(ops.scope, name, y, grad))
    elementwise(name, compute, Chain(for_y), for_dy, broadcasts=False)
    return Chain(lambda ops, grad, x, y: builtin(ops.scope, name, y, grad))
