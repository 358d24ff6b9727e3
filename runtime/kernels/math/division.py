"""Quotients and remainders, with their several ways to round and to treat zero."""

from collections.abc import Callable

import numpy as np

from opwright.authoring import (
    Array,
    Ops,
    Tensor,
    elementwise,
    stops_gradient,
)
from opwright.runtime.authoring.elementwise import ONE, VJP, zeroed
from opwright.runtime.authoring.symbolic import conjugate
from opwright.runtime.jit.sizes import Unsupported
from opwright.runtime.jit.tensors import applying
from opwright.runtime.kernels.common.lowering import lowering, on_sizes
from opwright.runtime.kernels.common.quotient import truncated_quotient
from opwright.runtime.kernels.math._grad_ops import unbounded_grad_op
from opwright.runtime.kernels.math._parts import by_parts
from opwright.runtime.values.errors import require

Binary = Callable[[Array, Array], Array]


def _dividing(integers: Binary, others: Binary, divisor: str = "y") -> Binary:
    """A kernel with one function for integers, where 0 is refused, and another."""

    def divide(x: Array, y: Array) -> Array:
        if x.dtype.kind not in "iu":
            return others(x, y)
        require(
            x.size == 0 or y.all(), f"{divisor} must hold no 0 in an integer division"
        )
        return integers(x, y)

    return divide


def _floored_quotient(x: Array, y: Array) -> Array:
    quotient = x / y
    floor = by_parts(np.floor, quotient)
    if x.dtype.kind == "c" or quotient.all():
        return floor
    underflows = (quotient == 0) & np.signbit(quotient) & (x != 0) & np.isfinite(y)
    return np.where(underflows, floor.dtype.type(-1), floor)


def _xdivy_by_x(ops: Ops, x: Tensor, y: Tensor, _: Tensor) -> Tensor:
    """The derivative for `x`: `1 / y`, or 0 where both inputs are 0."""
    is_plain = ops.math.not_equal(x, 0) | ops.math.not_equal(y, 0)
    return ops.math.xdivy(ops.math.cast(is_plain, y.dtype), y)


elementwise(
    ("Div", "RealDiv"),
    _dividing(truncated_quotient, np.divide),
    VJP(lambda ops, g, x, y, z: ops.math.real_div(g, conjugate(ops, y))),
    lambda ops, x, y, z: -z / y,
    widens=False,
)
lowering("Div", "RealDiv")(applying("divide"))
elementwise(
    "DivNoNan",
    lambda x, y: zeroed(y == 0, x / y),
    VJP(lambda ops, g, x, y, z: ops.math.div_no_nan(g, conjugate(ops, y))),
    lambda ops, x, y, z: ops.math.div_no_nan(-z, y),
)
elementwise(
    "Xdivy",
    lambda x, y: zeroed(x == 0, x / y),
    _xdivy_by_x,
    lambda ops, x, y, z: ops.math.xdivy(-z, y),
)

# The quotient is rounded to its own dtype before it is made whole, so 1 // 0.1 is 10.
elementwise(
    "FloorDiv",
    _dividing(np.floor_divide, _floored_quotient),
    widens=False,
)
elementwise(
    "TruncateDiv",
    _dividing(truncated_quotient, lambda x, y: by_parts(np.trunc, x / y)),
    widens=False,
)
stops_gradient("FloorDiv", "TruncateDiv")

elementwise(
    "FloorMod",
    _dividing(np.remainder, np.remainder),
    ONE,
    lambda ops, x, y, z: -ops.math.floor_div(x, y),
)
elementwise(
    ("Mod", "TruncateMod"),
    _dividing(np.fmod, np.fmod),
    ONE,
    lambda ops, x, y, z: -ops.math.truncate_div(x, y),
)

_invert = _dividing(truncated_quotient, np.divide, divisor="x")
for _name in ("Reciprocal", "Inv"):
    elementwise(
        _name,
        lambda x: _invert(np.ones((), x.dtype), x),
        unbounded_grad_op(
            f"{_name}Grad", lambda dy, y: -dy * y * y, lambda dy, y: dy * y * -2
        ),
    )


lowering("Reciprocal", "Inv")(lambda x: 1 / x)


def _nonzero(divisors: Array) -> Array:
    if any(each == 0 for each in divisors.flat):
        raise Unsupported("it divides by 0")
    return divisors


on_sizes("FloorDiv")(lambda x, y: np.floor_divide(x, _nonzero(y)))
on_sizes("FloorMod")(lambda x, y: np.remainder(x, _nonzero(y)))
