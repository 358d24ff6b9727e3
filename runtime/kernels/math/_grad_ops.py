"""Ops such as TanhGrad, which compute a gradient from the forward op's output.

Each function registers one from `slope(dy, y)` and from its derivative for `y`, which
is `curvature(dy, y)`. Both start from `dy`, since a slope alone may overflow where the
product does not. It returns the derivative of the forward op.
"""

from collections.abc import Callable

from opwright.authoring import Array, Ops, Tensor, elementwise
from opwright.runtime.authoring.elementwise import VJP, zeroed
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.building.applying import builtin
from opwright.runtime.values import dtypes

Slope = Callable[[Array, Array], Array]
Curvature = Callable[[Tensor, Tensor], Tensor]


def bounded_grad_op(
    name: str,
    slope: Slope,
    curvature: Curvature,
    from_input: Callable[[Ops, Tensor, Tensor, Tensor], Tensor],
) -> VJP:
    """Registers the Grad op of a bounded function, as `slope(dy, y)`.

    Near its bound `y` has lost the slope, so a real gradient is `from_input(ops, grad,
    x, y)` instead.
    """

    def derivative(ops: Ops, grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if dtypes.is_complex(x.dtype):
            return builtin(ops.scope, name, conjugate(ops, y), grad)
        return from_input(ops, grad, x, y)

    elementwise(
        name,
        lambda y, dy: slope(dy, y),
        lambda ops, y, dy, z: curvature(dy, y),
        _by_dy(name),
        broadcasts=False,
    )
    return VJP(derivative)


def unbounded_grad_op(name: str, slope: Slope, curvature: Curvature) -> VJP:
    """Registers a Grad op as `slope(dy, conj(y))`, which is 0 wherever `dy` is."""

    def by_y(ops: Ops, grad: Tensor, y: Tensor, dy: Tensor, _: Tensor) -> Tensor:
        weight = conjugate(ops, grad) * dy
        # Where the weight is 0, a harmless y keeps 0 * inf from making NaN.
        is_void = ops.math.equal(weight, 0) & ~_is_usable(ops, y)
        return curvature(weight, ops.math.select(is_void, 1, conjugate(ops, y)))

    elementwise(
        name,
        lambda y, dy: zeroed(dy == 0, slope(dy, y.conj())),
        VJP(by_y),
        _by_dy(name),
        broadcasts=False,
    )
    return VJP(lambda ops, g, x, y: builtin(ops.scope, name, y, g))


def _by_dy(name: str) -> VJP:
    """The gradient for `dy` is the op itself, because it is linear in `dy`."""
    return VJP(lambda ops, g, y, *_: builtin(ops.scope, name, conjugate(ops, y), g))


def _is_usable(ops: Ops, y: Tensor) -> Tensor:
    """Whether `y` is finite and not 0, be it real or complex."""
    return ops.math.not_equal(y, 0) & ops.math.equal(y * 0, 0)
