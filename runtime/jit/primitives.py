"""The primitives: what compiled code can do to vectors of float32.

Arithmetic gives NumPy's bits. The others keep a relative error under 1e-5, in their
tails too, and give NaN for NaN. Truth values are the floats 0 and 1.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # kernels import this module, and must not load LLVM
    from opwright.runtime.jit.values import Value

# Adding this leaves a float's nearest integer in the low bits of the sum.
_ROUNDER, _ROUNDER_BITS = 1.5 * 2**23, 0x4B400000
_WIDE_ROUNDER = 1.5 * 2**52  # likewise for a float64
# ln(2) in two parts, of which the first multiplies exactly.
_LN_2_HIGH = 0.693359375
_LN_2_LOW = math.log(2) - _LN_2_HIGH
# Polynomials have their highest power first.
_EXP = [1 / math.factorial(n) for n in reversed(range(8))]
_LOG = (2 / 9, 2 / 7, 2 / 5, 2 / 3, 2)
_ROOT_HALF_BITS = 0x3F3504F3
# The bits of 2 / π, of which any 28 times a float32 are exact in float64.
_TWO_OVER_PI = 0xA2F9836E4E441529FC2757D1F534DDC0DB6295993C439041F
_TWO_OVER_PI_PARTS = [
    (_TWO_OVER_PI >> 196 - end) % 2**28 / 2**end for end in range(28, 197, 28)
]
# tan(x) / x up to π / 4 as a ratio of polynomials in x²: Lambert's continued fraction.
_TAN_ABOVE, _TAN_BELOW = (1 / 945, -105 / 945, 1.0), (15 / 945, -420 / 945, 1.0)
# tanh(x) / x and erf(x) / x as ratios of polynomials in x²: minimax fits.
_TANH_ABOVE = (1.3419826e-8, 2.0661266e-5, 3.4989961e-3, 0.1338398, 1.0)
_TANH_BELOW = (7.804731e-7, 3.2910387e-4, 0.025890207, 0.467173, 1.0)
_ERF_ABOVE = (1.9867784e-6, 2.845678e-4, 3.8834047e-3, 0.05310193, 0.1935464, 1.1283791)
_ERF_BELOW = (3.7420235e-5, 1.1855869e-3, 0.015207371, 0.11535056, 0.5048586, 1.0)
# erfc(x) * exp(x²) / t in t = 2 / (2 + x): a least-squares fit up to where erfc is 0.
_ERFC = (
    *(-0.0602094, 0.2899281, -0.49780524, 0.2896017, -0.034124315),
    *(0.2056563, 0.24240765, 0.28246325, 0.28208184),
)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total.fma(x, coefficient)
    return total


def _exp_parts(x: Value) -> tuple[Value, Value]:
    """`m` and the integer `k` for which exp(x) is m * 2**k."""
    shifted = x.fma(1 / math.log(2), _ROUNDER)
    k = shifted - _ROUNDER
    rest = k.fma(-_LN_2_LOW, k.fma(-_LN_2_HIGH, x))
    return _polynomial(rest, _EXP), shifted.reinterpreted() - _ROUNDER_BITS


def _two_to(k: Value) -> Value:
    return ((k + 127) << 23).reinterpreted()


def _exp(x: Value) -> Value:
    m, k = _exp_parts(x.at_least(-105).at_most(89))
    m = (x < -104).select(m.like(0), m)  # a masked logit must not underflow slowly
    return m * _two_to(k >> 1) * _two_to(k - (k >> 1))  # 2**k may be no normal float


def _decay(x: Value) -> Value:
    """exp(x) for an x that is not positive, which takes fewer instructions."""
    m, k = _exp_parts(x.at_least(-105))
    return m * _two_to(k + 64) * 2.0**-64


def _expm1(x: Value) -> Value:
    return (abs(x) < 0.35).select(x * _polynomial(x, _EXP[:-1]), _exp(x) - 1)


def _log_parts(x: Value) -> tuple[Value, Value]:
    """The whole number `k` and `log(m)`, where a positive x is m * 2**k."""
    is_subnormal = x < 2.0**-126
    bits = is_subnormal.select(x * 2.0**24, x).reinterpreted()
    k = (bits - _ROOT_HALF_BITS) >> 23  # so m is between √½ and √2
    m = (bits - (k << 23)).reinterpreted()
    power = (k + _ROUNDER_BITS).reinterpreted() - _ROUNDER
    s = (m - 1) / (m + 1)
    return is_subnormal.select(power - 24, power), s * _polynomial(s * s, _LOG)


def _log(x: Value) -> Value:
    k, series = _log_parts(x)
    special = x.equals(0).select(x.like(-math.inf), (x > 0).select(x, math.nan))
    return ((x > 0) & (x < math.inf)).select(k.fma(math.log(2), series), special)


def _power(x: Value, y: Value) -> Value:
    """|x| ** y, for a `y` that is not 0 and at most 32 in size.

    `y * k` is split into exact parts, so that a large result loses no precision.
    """
    k, series = _log_parts(size := abs(x))
    high = (y.reinterpreted() & -(2**12)).reinterpreted()
    whole = high * k + _ROUNDER - _ROUNDER
    fraction = high * k - whole + (y - high) * k
    m, power = _exp_parts(fraction.fma(math.log(2), y * series))
    power += (whole + _ROUNDER).reinterpreted() - _ROUNDER_BITS
    power = power.at_least(-160).at_most(160)
    finite = m * _two_to(power >> 1) * _two_to(power - (power >> 1))
    is_usual = (size > 0) & (size < math.inf)
    return is_usual.select(finite, (y > 0).select(size, 1 / size))


def _tan(x: Value) -> Value:
    """The argument is reduced in float64, by Payne and Hanek's method if it is huge."""
    wide, (first, *others) = x.as_float64(), _TWO_OVER_PI_PARTS

    def centred(turns: Value) -> Value:  # tan repeats after 2 quarter turns
        shift = turns.like(2.0**53).intrinsic("copysign", turns)
        return (abs(turns) < 2.0**53).select(turns - (turns + shift - shift), turns * 0)

    def exactly() -> Value:
        turns = centred(wide * first)
        for part in others:
            turns = centred(turns + centred(wide * part))
        return is_huge.select(turns, wide * first)

    # The angle in quarter turns is `major + minor`, of which the first is exact.
    is_huge = abs(x) > 2.0**24
    major = (wide * first).replaced_if(is_huge.any(), exactly)
    minor = is_huge.select(wide.like(0), wide * sum(others))
    shifted = major + minor + _WIDE_ROUNDER
    angle = ((major - (shifted - _WIDE_ROUNDER) + minor) * (math.pi / 2)).as_float32()
    above = angle * _polynomial(angle * angle, _TAN_ABOVE)
    below = _polynomial(angle * angle, _TAN_BELOW)
    is_odd = (shifted.low_bits() & 1).equals(1)
    y = is_odd.select(-below, above) / is_odd.select(above, below)
    return (abs(x) < 2.0**-12).select(x, y)


def _log1p(x: Value) -> Value:
    """The quotient undoes the rounding of `1 + x`."""
    rounded = 1 + x
    is_exact = rounded.equals(1) | x.equals(math.inf)
    return is_exact.select(x, _log(rounded) * (x / (rounded - 1)))


def _truth(test: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    return lambda x, y: test(x, y).select(x.like(1), 0)


def _of_bits(join: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    return lambda x, y: join(x.reinterpreted(), y.reinterpreted()).reinterpreted()


def _sigmoid(x: Value) -> Value:
    small = _decay(-abs(x))
    return (x < 0).select(small, 1) / (1 + small)


def _saturating(
    x: Value, above: Sequence[float], below: Sequence[float], reach: float
) -> Value:
    """An odd function that rounds to 1 from `reach` on."""
    near = x * _polynomial(x * x, above) / _polynomial(x * x, below)
    is_saturated = (abs(x) >= reach) | (abs(near) > 1)
    return is_saturated.select(x.like(1).intrinsic("copysign", x), near)


def _erfc(x: Value) -> Value:
    t = 2 / (2 + abs(x))
    tail = _decay(-(x * x)) * (t * _polynomial(t, _ERFC))
    return (x < 0).select(2 - tail, tail)


def maximum(x: Value, y: Value) -> Value:
    return ((x > y) | ~x.equals(x)).select(x, y)


def minimum(x: Value, y: Value) -> Value:
    return ((x < y) | ~x.equals(x)).select(x, y)


PRIMITIVES: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "abs": abs,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "round_to_float16": lambda x: x.rounded("float16"),
    "round_to_bfloat16": lambda x: x.rounded("bfloat16"),
    "copysign": lambda x, y: x.intrinsic("copysign", y),
    "floor": lambda x: x.floor(),
    "maximum": maximum,
    "minimum": minimum,
    "at_least": lambda x, bound: x.at_least(bound),
    "at_most": lambda x, bound: x.at_most(bound),
    "less": _truth(operator.lt),
    "less_equal": _truth(operator.le),
    "equal": _truth(lambda x, y: x.equals(y)),
    "select": lambda condition, x, y: (condition > 0).select(x, y),
    "bitwise_and": _of_bits(operator.and_),
    "bitwise_or": _of_bits(operator.or_),
    "bitwise_xor": _of_bits(operator.xor),
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "power": _power,
    "tan": _tan,
    "sigmoid": _sigmoid,
    "tanh": lambda x: _saturating(x, _TANH_ABOVE, _TANH_BELOW, 9),
    "erf": lambda x: _saturating(x, _ERF_ABOVE, _ERF_BELOW, 4),
    "erfc": _erfc,
}

REDUCTIONS = "sum", "mean", "rms", "max"
