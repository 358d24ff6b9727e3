"""Each elementwise op as mpmath computes it, and where one cannot be held to that."""

import operator
from functools import cache, partial

import mpmath as mp
import numpy as np

ALPHA = mp.mpf(float(np.float32(0.2)))
SELU_SCALE, SELU_FLOOR = mp.mpf(1.0507009873554805), mp.mpf(1.7580993408473768)


def _ndtri(p):
    if not 0 < p < 1:
        return mp.nan
    if p > 0.5:
        return -_ndtri(1 - p)
    if p > 1e-3:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    return mp.findroot(lambda y: mp.log(mp.ncdf(y) / p), -mp.sqrt(-2 * mp.log(p)))


def _truncated(x):
    return mp.sign(x) * mp.floor(abs(x))


def _erfc(x):
    return mp.erfc(min(max(x, -100), 100))


def _dawson(x):
    return x * mp.hyp1f1(1, 1.5, -x * x)


def _gamma_tail(a, x):
    return mp.gammainc(a, x, regularized=True)


def _gamma_head(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def _igamma_by_a(a, x):
    if x < a:
        return mp.diff(lambda a: _gamma_head(a, x), a, h=a * mp.mpf(2) ** -50)
    return -mp.diff(lambda a: _gamma_tail(a, x), a, h=a * mp.mpf(2) ** -50)


def _gamma_density(a, x):
    return x ** (a - 1) * mp.exp(-x) / mp.gamma(a)


def _sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def _hurwitz(x, q):
    """mpmath's own is exact to so many places after the point, not so many digits."""
    with mp.extraprec(int(min(x * max(mp.log(q, 2), 0), 1200))):
        return mp.zeta(x, q)


@cache
def _scaled_k(order, x):
    """Its slope is a difference that cancels as many bits as `x` has."""
    with mp.workprec(70 + max(mp.mag(x), 0)):
        return mp.besselk(order, x) * mp.exp(x)


def _half_square(x):
    return mp.ldexp(mp.fmul(x, x, exact=True), -1)


def _power(x, y):
    is_in_range = abs(y * mp.log(abs(x))) < 2000
    return x**y if is_in_range else mp.nan


def _each(names, function):
    return dict.fromkeys(names.split(), function)


UNARY = {
    **{
        name: getattr(mp, name.lower())
        for name in [
            *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Exp", "Expm1", "Log"),
            *("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Log1p", "Sqrt"),
            *("Sign", "Floor", "Ceil", "Erf", "Erfinv", "Digamma"),
        ]
    },
    **_each("Reciprocal Inv", lambda x: 1 / x),
    **_each("Rint Round", mp.nint),
    "Neg": operator.neg,
    "Abs": abs,
    "Square": lambda x: x * x,
    "Rsqrt": lambda x: 1 / mp.sqrt(x),
    "Sigmoid": _sigmoid,
    "Relu": lambda x: max(x, 0),
    "Relu6": lambda x: min(max(x, 0), 6),
    "LeakyRelu": lambda x: max(x, ALPHA * x),
    "Elu": lambda x: x if x > 0 else mp.expm1(x),
    "Selu": lambda x: SELU_SCALE * x if x > 0 else SELU_FLOOR * mp.expm1(x),
    "Softplus": lambda x: mp.log1p(mp.exp(x)),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Erfc": _erfc,
    "Ndtri": _ndtri,
    "Dawsn": _dawson,
    "Expint": mp.ei,
    "FresnelSin": mp.fresnels,
    "FresnelCos": mp.fresnelc,
    "Spence": lambda x: mp.re(mp.polylog(2, 1 - x)),
    "Lgamma": lambda x: mp.re(mp.loggamma(x)),
    **{
        f"Bessel{kind}{n}": partial(getattr(mp, f"bessel{kind.lower()}"), n)
        for kind in "IJY"
        for n in (0, 1)
    },
    **{
        f"BesselI{n}e": lambda x, n=n: mp.besseli(n, x) / mp.exp(abs(x)) for n in (0, 1)
    },
    **{f"BesselK{n}e": partial(_scaled_k, n) for n in (0, 1)},
    **{f"BesselK{n}": lambda x, n=n: _scaled_k(n, x) / mp.exp(x) for n in (0, 1)},
}
BINARY = {
    **_each("Add AddV2", operator.add),
    **_each("Mul MulNoNan", operator.mul),
    **_each("Div RealDiv DivNoNan Xdivy", operator.truediv),
    **_each("Mod TruncateMod", lambda x, y: x - y * _truncated(x / y)),
    **_each("ReciprocalGrad InvGrad", lambda y, dy: -dy * y * y),
    "Sub": operator.sub,
    "SquaredDifference": lambda x, y: (x - y) ** 2,
    "Maximum": max,
    "Minimum": min,
    "FloorDiv": lambda x, y: mp.floor(x / y),
    "TruncateDiv": lambda x, y: _truncated(x / y),
    "FloorMod": lambda x, y: x - y * mp.floor(x / y),
    "Pow": _power,
    "Xlogy": lambda x, y: x * mp.log(y),
    "Xlog1py": lambda x, y: x * mp.log1p(y),
    "Atan2": mp.atan2,
    "ComplexAbs": mp.hypot,
    "Angle": lambda real, imag: mp.atan2(imag, real),
    "SqrtGrad": lambda y, dy: dy / y / 2,
    "RsqrtGrad": lambda y, dy: -dy * y**3 / 2,
    "SigmoidGrad": lambda y, dy: dy * y * (1 - y),
    "TanhGrad": lambda y, dy: dy * (1 - y * y),
    "ReluGrad": lambda g, x: g * (x > 0),
    "Relu6Grad": lambda g, x: g * (0 < x < 6),
    "LeakyReluGrad": lambda g, x: g if x > 0 else g * ALPHA,
    "EluGrad": lambda g, y: g * (min(y, 0) + 1),
    "SeluGrad": lambda g, y: g * (y + SELU_FLOOR if y < 0 else SELU_SCALE),
    "SoftplusGrad": lambda g, x: g * _sigmoid(x),
    "SoftsignGrad": lambda g, x: g / (1 + abs(x)) ** 2,
    "Igamma": _gamma_head,
    "Igammac": _gamma_tail,
    "IgammaGradA": _igamma_by_a,
    "Polygamma": lambda a, x: (-1) ** (a + 1) * mp.gamma(a + 1) * _hurwitz(a + 1, x),
    "Zeta": _hurwitz,
}
TERNARY = {"Betainc": lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True)}
EXACT = UNARY | BINARY | TERNARY
# These only copy or choose a value, which their rows in the op table show.
UNROUNDED = {"Cast", "Real", "Imag", "NextAfter", "SelectV2"}

# Slopes by input, where differences are slow or span a jump. None is for no gradient.
SLOPES = {
    **_each("Mod TruncateMod", (lambda x, y: 1, lambda x, y: -_truncated(x / y))),
    "FloorMod": (lambda x, y: 1, lambda x, y: -mp.floor(x / y)),
    "Pow": (lambda x, y: y * _power(x, y - 1), lambda x, y: _power(x, y) * mp.log(x)),
    "Lgamma": (mp.digamma,),
    "FresnelSin": (lambda x: mp.sinpi(_half_square(x)),),
    "FresnelCos": (lambda x: mp.cospi(_half_square(x)),),
    "BesselK0": (lambda x: -_scaled_k(1, x) / mp.exp(x),),
    "BesselK1": (lambda x: -(_scaled_k(0, x) + _scaled_k(1, x) / x) / mp.exp(x),),
    "BesselK0e": (lambda x: _scaled_k(0, x) - _scaled_k(1, x),),
    "BesselK1e": (lambda x: _scaled_k(1, x) - _scaled_k(0, x) - _scaled_k(1, x) / x,),
    "BesselY0": (lambda x: -mp.bessely(1, x),),
    "BesselY1": (lambda x: mp.bessely(0, x) - mp.bessely(1, x) / x,),
    "Igamma": (_igamma_by_a, _gamma_density),
    "Igammac": (lambda a, x: -_igamma_by_a(a, x), lambda a, x: -_gamma_density(a, x)),
    "IgammaGradA": (
        None,
        lambda a, x: _gamma_density(a, x) * (mp.log(x) - mp.digamma(a)),
    ),
    "Polygamma": (None, lambda a, x: BINARY["Polygamma"](a + 1, x)),
    "Zeta": (None, lambda x, q: -x * _hurwitz(x + 1, q)),
    "Betainc": (
        None,
        None,
        lambda a, b, x: x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b),
    ),
}

# The values tried for each input, where not the dtype's whole range: a list, or the
# open interval of the function's domain. mpmath cannot sum series with huge parameters.
POSITIVE, PROBABILITY = (0, np.inf), (0, 1)
SHAPES = [1e-4, 0.3, 1.0, 2.5, 30.0, 400.0]
DOMAINS = {
    **_each("Expint Spence", [POSITIVE]),
    **_each("BesselK0 BesselK1 BesselK0e BesselK1e BesselY0 BesselY1", [POSITIVE]),
    **_each("Asin Acos Atanh Erfinv", [(-1, 1)]),
    "Ndtri": [PROBABILITY],
    **_each("Igamma Igammac IgammaGradA", [SHAPES, [1e-30, *SHAPES, 28.0, 430.0, 1e4]]),
    "Polygamma": [[1.0, 2.0, 7.0, 30.0], POSITIVE],
    "Zeta": [[1.01, 2.0, 3.5, 30.0], POSITIVE],
    "Betainc": [SHAPES[1::2], SHAPES[::2], [1e-30, 1e-3, 0.1, 0.5, 0.93, 0.999]],
}

# What docs/accuracy.md lists: whether a fault is one of those, from its error, its
# inputs, the true result and the dtype's least normal number.
EXEMPT = {
    ("Pow", "gradient 0"): lambda error, inputs, result, tiny: abs(inputs[0]) < tiny,
    **dict.fromkeys(
        [("Igamma", "gradient 0"), ("Igammac", "gradient 0"), ("IgammaGradA", "value")],
        lambda error, inputs, result, tiny: error < 5e-12 or abs(result) < 1e-290,
    ),
}
