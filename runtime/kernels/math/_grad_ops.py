"""Ops such as TanhGrad, which compute a gradient from the forward op's output.

Each function registers one from its `slope(y)` and that slope's own derivative. It
returns the derivative of the forward op.
"""

from collections.abc import Callable

from opwright.authoring import Array, Chain, Ops, Tensor, elementwise
from opwright.runtime.authoring.elementwise import zeroed
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.building.applying import builtin
from opwright.runtime.values import dtypes

Curvature = Callable[[Tensor], Tensor]


def bounded_grad_op(
    name: str,
    slope: Callable[[Array], Array],
    curvature: Curvature,
    from_input: Callable[[Ops, Tensor, Tensor, Tensor], Tensor],
) -> Chain:
    """`dy * slope(y)`, which leaves it to the caller to conjugate `y`.

    Near its bound `y` has lost the slope, so a real gradient is `from_input(ops, grad,
    x, y)` instead.
    """

    def derivative(ops: Ops, grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if dtypes.is_complex(x.dtype):
            return builtin(ops.scope, name, conjugate(ops, y), grad)
        return from_input(ops, grad, x, y)

    elementwise(
        name,
        lambda y, dy: slope(y) * dy,
        lambda ops, y, dy, z: curvature(y) * dy,
        _by_dy(name),
        broadcasts=False,
    )
    return Chain(derivative)


def unbounded_grad_op(
    name: str, times_slope: Callable[[Array, Array], Array], curvature: Curvature
) -> Chain:
    """`times_slope(dy, conj(y))`, which is 0 where `dy` is, even at an infinite slope.

    That starts from `dy`: the slope alone may overflow where the product does not.
    """

    def by_y(ops: Ops, grad: Tensor, y: Tensor, dy: Tensor, _: Tensor) -> Tensor:
        weight = conjugate(ops, grad) * dy
        return ops.math.mul_no_nan(curvature(conjugate(ops, y)), weight)

    elementwise(
        name,
        lambda y, dy: zeroed(dy == 0, times_slope(dy, y.conj())),
        Chain(by_y),
        _by_dy(name),
        broadcasts=False,
    )
    return Chain(lambda ops, g, x, y: builtin(ops.scope, name, y, g))


def _by_dy(name: str) -> Chain:
    """The op is linear in `dy`, so it is its own gradient."""
    return Chain(lambda ops, g, y, *_: builtin(ops.scope, name, conjugate(ops, y), g))
