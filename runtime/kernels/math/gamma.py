"""The gamma function and its family."""

import math
from functools import partial
from typing import Any

import numpy as np

from opwright import (
    Operation,
    Spec,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.authoring import (
    Array,
    Gradients,
    Ops,
    Shape,
    Tensor,
    broadcast_shape,
    elementwise,
    unbroadcast,
)
from opwright.runtime.authoring.symbolic import unavailable
from opwright.runtime.authoring.widening import in_wider_dtype
from opwright.runtime.kernels.math._special import special, special_function
from opwright.runtime.values import shapes

_MAX_FACTORIAL = 170  # in float64
_DIRECT_TERMS = 64
# The weights of f(a + kh) - f(a - kh) in a central difference of eighth order.
_STENCIL = {1: 4 / 5, 2: -1 / 5, 3: 4 / 105, 4: -1 / 280}


def _is_pole(x: Array) -> Any:
    return (x <= 0) & (x == np.floor(x))


def _lgamma(x: Array) -> Any:
    # SciPy takes the reciprocal of a small x, which overflows for a subnormal one.
    y = np.where(abs(x) < np.finfo(x.dtype).tiny, -np.log(abs(x)), special().gammaln(x))
    return np.where(np.isinf(x), np.inf, y)


def _digamma(x: Array) -> Any:
    return np.where(x == 0, -np.inf, special().digamma(x))


def _zeta(x: Array, q: Array) -> Any:
    # Only an even power has the same sign on both sides of a pole.
    has_no_limit = _is_pole(q) & (x % 2 != 0) & (x != 1)
    return np.where(has_no_limit, np.nan, special().zeta(x, q))


def _scaled_zeta(s: Array, x: Array) -> Any:
    """`gamma(s) * zeta(s, x)` where a factor is out of range, by Euler-Maclaurin."""
    terms = [np.exp(-s * np.log1p(k / x)) for k in range(_DIRECT_TERMS + 1)]
    end = x + _DIRECT_TERMS
    tail, rising = end / (s - 1) + 0.5, s / end
    for j, bernoulli in enumerate(special().bernoulli(16)[2::2], 1):
        tail = tail + bernoulli / math.factorial(2 * j) * rising
        rising = rising * ((s + 2 * j - 1) / end) * ((s + 2 * j) / end)
    total = sum(terms[:-1]) + np.where(terms[-1] > 0, terms[-1] * tail, 0)
    return np.exp(special().gammaln(s) - s * np.log(x) + np.log(total))


def _polygamma(a: Array, x: Array) -> Any:
    order = a.astype(np.float64)
    zeta = _zeta(order + 1, x)
    size = special().gamma(order + 1) * zeta
    is_extreme = (x > 0) & (x < np.inf) & ((order > _MAX_FACTORIAL) | (zeta < 1e-290))
    if is_extreme.any():
        size = np.where(is_extreme, _scaled_zeta(order + 1, x.astype(np.float64)), size)
    higher = (-1) ** (order + 1) * size
    is_order = (a >= 0) & (a == np.floor(a))
    return np.where(is_order, np.where(a == 0, _digamma(x), higher), np.nan)


elementwise("Lgamma", _lgamma, lambda ops, x, y: ops.math.digamma(x))
elementwise("Digamma", _digamma, lambda ops, x, y: ops.math.polygamma(1, x))
special_function(
    "Polygamma", _polygamma, None, lambda ops, a, x, z: ops.math.polygamma(a + 1, x)
)
special_function(
    "Zeta", _zeta, unavailable("x"), lambda ops, x, q, z: -x * ops.math.zeta(x + 1, q)
)


def _igamma(a: Array, x: Array) -> Any:
    return np.where(x == 0, 0, np.where(a > 0, special().gammainc(a, x), np.nan))


def _igammac(a: Array, x: Array) -> Any:
    return np.where(a > 0, special().gammaincc(a, x), np.nan)


def _igamma_slope(a: Array, x: Array) -> Any:
    """The derivative for `a`, by finite differences of the smaller tail's log."""
    a, x = a.astype(np.float64), x.astype(np.float64)
    is_lower = special().gammainc(a, x) < 0.5

    def tail(a: Array) -> Any:
        return np.where(is_lower, special().gammainc(a, x), special().gammaincc(a, x))

    step = np.exp2(np.floor(np.log2(np.minimum(a, np.sqrt(a)))) - 6)
    change = sum(
        weight * np.log(tail(a + k * step) / tail(a - k * step))
        for k, weight in _STENCIL.items()
    )
    size = tail(a)
    slope = np.where(is_lower, size, -size) * change / step
    return np.where((x == 0) | ((size < 1e-290) & (a > 0)), 0, slope)


def _gamma_density(ops: Ops, a: Tensor, x: Tensor) -> Tensor:
    return ops.math.exp(ops.math.xlogy(a - 1, x) - x - ops.math.lgamma(a))


special_function(
    "Igamma",
    _igamma,
    lambda ops, a, x, z: ops.math.igamma_grad_a(a, x),
    lambda ops, a, x, z: _gamma_density(ops, a, x),
)
special_function(
    "Igammac",
    _igammac,
    lambda ops, a, x, z: -ops.math.igamma_grad_a(a, x),
    lambda ops, a, x, z: -_gamma_density(ops, a, x),
)
special_function(
    "IgammaGradA",
    _igamma_slope,
    unavailable("a"),
    lambda ops, a, x, z: (
        _gamma_density(ops, a, x) * (ops.math.log(x) - ops.math.digamma(a))
    ),
)


@shape_rule("Betainc")
def _betainc_shape(*inputs: Spec) -> Shape:
    if tensors := [spec for spec in inputs if spec.shape]:
        return shapes.same_shape(*tensors)
    return broadcast_shape(*inputs)


@kernel("Betainc")
def _betainc(a: Array, b: Array, x: Array) -> Any:
    # A parameter of 0 puts all the weight at one end, whatever x is.
    is_degenerate = (np.minimum(a, b) == 0) & (a != b) & (x >= 0) & (x <= 1)
    return np.where(is_degenerate, a == 0, special().betainc(a, b, x, dtype=np.float64))


@register_gradient("Betainc")
@partial(in_wider_dtype, least=np.float64)
def _betainc_gradient(ops: Ops, op: Operation, grad: Tensor) -> Gradients:
    a, b, x = op.inputs
    log_beta = ops.math.lgamma(a) + ops.math.lgamma(b) - ops.math.lgamma(a + b)
    log_weight = ops.math.xlogy(a - 1, x) + ops.math.xlog1py(b - 1, -x)
    of_x = unbroadcast(ops, grad * ops.math.exp(log_weight - log_beta), x)
    return unavailable("a"), unavailable("b"), of_x
