"""Bessel functions of orders 0 and 1, whose derivatives are each other."""

from math import inf

from opwright.authoring import elementwise
from opwright.runtime.kernels.math._special import from_scipy, quotient

elementwise("BesselJ0", from_scipy("j0"), lambda ops, x, y: -ops.math.bessel_j1(x))
elementwise(
    "BesselJ1",
    from_scipy("j1"),
    lambda ops, x, y: ops.math.bessel_j0(x) - quotient(ops, y, x, 0.5),
)
elementwise(
    "BesselY0",
    from_scipy("y0", below_zero=-inf),
    lambda ops, x, y: -ops.math.bessel_y1(x),
)
elementwise(
    "BesselY1",
    from_scipy("y1", below_zero=-inf),
    lambda ops, x, y: ops.math.bessel_y0(x) - y / x,
)

elementwise("BesselI0", from_scipy("i0"), lambda ops, x, y: ops.math.bessel_i1(x))
elementwise(
    "BesselI1",
    from_scipy("i1"),
    lambda ops, x, y: ops.math.bessel_i0(x) - quotient(ops, y, x, 0.5),
)
elementwise(
    "BesselK0",
    from_scipy("k0", below_zero=inf),
    lambda ops, x, y: -ops.math.bessel_k1(x),
)
elementwise(
    "BesselK1",
    from_scipy("k1", below_zero=inf),
    lambda ops, x, y: -ops.math.bessel_k0(x) - y / x,
)

elementwise(
    "BesselI0e",
    from_scipy("i0e"),
    lambda ops, x, y: ops.math.bessel_i1e(x) - ops.math.sign(x) * y,
)
elementwise(
    "BesselI1e",
    from_scipy("i1e"),
    lambda ops, x, y: (
        ops.math.bessel_i0e(x) - ops.math.sign(x) * y - quotient(ops, y, x, 0.5)
    ),
)
elementwise(
    "BesselK0e",
    from_scipy("k0e", below_zero=inf),
    lambda ops, x, y: y - ops.math.bessel_k1e(x),
)
elementwise(
    "BesselK1e",
    from_scipy("k1e", below_zero=inf),
    lambda ops, x, y: y - ops.math.bessel_k0e(x) - y / x,
)
