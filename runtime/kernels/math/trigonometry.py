"""The circular and hyperbolic functions, and their inverses."""

import numpy as np

from opwright.authoring import elementwise
from opwright.runtime.kernels.math._grad_ops import bounded_grad_op

elementwise("Sin", np.sin, lambda ops, x, y: ops.math.cos(x))
elementwise("Cos", np.cos, lambda ops, x, y: -ops.math.sin(x))
elementwise("Tan", np.tan, lambda ops, x, y: 1 + y * y)
elementwise("Asin", np.arcsin, lambda ops, x, y: ops.math.rsqrt((1 - x) * (1 + x)))
elementwise("Acos", np.arccos, lambda ops, x, y: -ops.math.rsqrt((1 - x) * (1 + x)))
elementwise("Atan", np.arctan, lambda ops, x, y: 1 / (1 + x * x))
elementwise(
    "Atan2",
    np.arctan2,
    lambda ops, y, x, z: x / (x * x + y * y),
    lambda ops, y, x, z: -y / (x * x + y * y),
)

elementwise("Sinh", np.sinh, lambda ops, x, y: ops.math.cosh(x))
elementwise("Cosh", np.cosh, lambda ops, x, y: ops.math.sinh(x))
elementwise(
    "Tanh", np.tanh, bounded_grad_op("TanhGrad", lambda y: 1 - y * y, lambda y: -2 * y)
)
elementwise("Asinh", np.arcsinh, lambda ops, x, y: 1 / ops.math.cosh(y))
elementwise("Acosh", np.arccosh, lambda ops, x, y: 1 / ops.math.sinh(y))
elementwise("Atanh", np.arctanh, lambda ops, x, y: 1 / ((1 - x) * (1 + x)))
