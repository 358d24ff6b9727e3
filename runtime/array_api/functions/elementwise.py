"""NumPy's ufuncs, and its other functions that work element by element."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import (
    FLOAT,
    Array,
    backend_of,
    differ,
    lifted,
    smaller,
)
from opwright.runtime.array_api.dispatch import covers, special, xp
from opwright.runtime.array_api.promotion import (
    along,
    as_array,
    cast,
    inexact,
    promoted,
    real_dtype,
    result_type,
)
from opwright.runtime.array_api.selection import Selection, by_rows
from opwright.runtime.array_api.ufuncs import UFUNCS, Formula, primitive, truth, ufunc
from opwright.runtime.values import dtypes


def _same(x: Any) -> Any:
    return x


def _as_bytes(name: str) -> Formula:
    """Few backends order or add bools, so they count as 0 and 1."""
    return lambda *args: getattr(xp, name)(*(cast(x, np.uint8) for x in args))


def from_parts(real: Any, imag: Any) -> Any:
    """The complex array with these parts."""
    real, imag = xp.broadcast_arrays(*promoted(real, imag))
    return primitive("complex", result_type(real, 1j), real, imag)


def _by_parts(name: str) -> Formula:
    return lambda x: from_parts(getattr(xp, name)(x.real), getattr(xp, name)(x.imag))


def _logical(name: str) -> None:
    def on_numbers(*args: Any) -> Any:
        return getattr(xp, name)(*(x != 0 for x in args))

    ufunc(name, iufcV=on_numbers)


def _integer_division(name: str) -> Formula:
    """NumPy gives 0 for a division by 0, which a backend would refuse or garble."""

    def divide(x: Any, y: Any) -> Any:
        if y.backend is None and y.tensor.all():
            return UFUNCS[name].natively(x, y)
        is_zero = y == 0
        return xp.where(is_zero, 0, UFUNCS[name].natively(x, xp.where(is_zero, 1, y)))

    return divide


def _floor_divide(x: Any, y: Any) -> Any:
    """Agrees with the remainder, as Python does: 1 // 0.1 is 9."""
    plain = xp.floor(x / y)
    whole = xp.rint((x - xp.remainder(x, y)) / y)
    is_regular = xp.isfinite(whole) & (whole != 0)
    is_below = xp.isinf(y) & (xp.sign(x) == -xp.sign(y))
    rest = xp.where(is_below, -1, xp.where(whole == 0, plain * 0, plain))
    return xp.where(xp.isinf(x) & (y != 0), np.nan, xp.where(is_regular, whole, rest))


def _integer_power(x: Any, y: Any) -> Any:
    if y.backend is None and (y.tensor < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")
    return UFUNCS["power"].natively(x, y)


def _shift(name: str) -> Formula:
    """NumPy shifts every bit out if the count is too large, or negative."""

    def shift(x: Any, count: Any) -> Any:
        fits = (count >= 0) & (count < 8 * x.dtype.itemsize)
        shifted = UFUNCS[name].natively(x, xp.where(fits, count, 0))
        keeps_sign = name == "right_shift" and x.dtype.kind == "i"
        return xp.where(fits, shifted, -cast(x < 0, x.dtype) if keeps_sign else 0)

    return shift


def _logarithm(base: int) -> Formula:
    """Takes out a whole power of `base` first, so that powers come out exact."""

    def logarithm(x: Any) -> Any:
        rough = xp.log(x) / math.log(base)
        if x.dtype.kind == "c":
            return rough
        most = int(math.log(dtypes.finfo(x.dtype).max, base)) - 2
        whole = xp.clip(xp.rint(xp.where(xp.isnan(rough), 0, rough)), -most, most)
        return whole + xp.log(x / base**whole) / math.log(base)

    return logarithm


def _logaddexp(x: Any, y: Any) -> Any:
    """Selects where it could take a maximum, to keep the gradient right at a tie."""
    high, low = xp.where(x >= y, x, y), xp.where(x >= y, y, x)
    gap = xp.where(xp.isinf(high) & (high == low), 0, low - high)
    return high + xp.log1p(xp.exp(gap))


def _hypot(x: Any, y: Any) -> Any:
    largest = xp.maximum(abs(x), abs(y))
    is_regular = (largest > 0) & xp.isfinite(largest)
    scale = xp.where(is_regular, largest, 1)
    a, b = (xp.where(is_regular, each, 1) / scale for each in (x, y))
    rest = xp.where(xp.isinf(x) | xp.isinf(y), np.inf, largest)
    return xp.where(is_regular, scale * xp.sqrt(a * a + b * b), rest)


def _cbrt(x: Any) -> Any:
    rough = xp.copysign(abs(x) ** (1 / 3), x)
    is_regular = xp.isfinite(x) & (x != 0)
    root = xp.where(is_regular, rough, 1)
    polished = root - (root - xp.where(is_regular, x, 1) / (root * root)) / 3
    return xp.where(is_regular, polished, rough)


def _signbit(x: Any) -> Any:
    return (x < 0) | (1 / x < 0)


def _never(x: Any) -> Any:
    return xp.zeros_like(x, bool)


for _name in (
    *("subtract", "divide", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos"),
    *("tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh"),
    *("arcsinh", "arccosh", "arctanh", "equal", "not_equal", "nextafter"),
):
    ufunc(_name)
for _name in ("less", "less_equal", "greater", "greater_equal"):
    ufunc(_name, b=_as_bytes(_name))
for _name in ("logical_and", "logical_or", "logical_xor", "logical_not"):
    _logical(_name)
for _name in ("floor", "ceil"):
    ufunc(_name, biu=_same)
for _name in ("remainder", "fmod"):
    ufunc(_name, iu=_integer_division(_name))
for _name in ("left_shift", "right_shift"):
    ufunc(_name, iu=_shift(_name))
for _name in ("deg2rad", "radians"):
    ufunc(_name, lambda x: x * (math.pi / 180))
for _name in ("rad2deg", "degrees"):
    ufunc(_name, lambda x: x * (180 / math.pi))

ufunc("add", b=lambda x, y: xp.logical_or(x, y))
ufunc("multiply", b=lambda x, y: xp.logical_and(x, y))
ufunc("maximum", b=lambda x, y: xp.logical_or(x, y))
ufunc("minimum", b=lambda x, y: xp.logical_and(x, y))
ufunc("bitwise_and", b=lambda x, y: xp.logical_and(x, y))
ufunc("bitwise_or", b=lambda x, y: xp.logical_or(x, y))
ufunc("bitwise_xor", b=lambda x, y: xp.logical_xor(x, y))
ufunc("invert", b=lambda x: xp.logical_not(x))
ufunc("floor_divide", _floor_divide, iu=_integer_division("floor_divide"))
ufunc("power", i=_integer_power)
ufunc("float_power", lambda x, y: x**y)
ufunc("positive", _same)
ufunc("negative", u=lambda x: 0 - x)
ufunc("absolute", bu=_same)
ufunc("fabs", abs)
ufunc("sign", u=lambda x: x != 0)
ufunc("signbit", _signbit)
ufunc("copysign", lambda x, y: xp.where(xp.signbit(x) != xp.signbit(y), -x, x))
ufunc("square", lambda x: x * x)
ufunc("reciprocal", lambda x: 1 / x, iu=lambda x: xp.where(abs(x) == 1, x, 0))
ufunc("cbrt", _cbrt)
ufunc("exp2", lambda x: 2**x)
ufunc("log2", _logarithm(2))
ufunc("log10", _logarithm(10))
ufunc("logaddexp", _logaddexp)
ufunc(
    "logaddexp2",
    lambda x, y: xp.logaddexp(x * math.log(2), y * math.log(2)) / math.log(2),
)
ufunc("hypot", _hypot)
ufunc("trunc", lambda x: xp.where(x < 0, xp.ceil(x), xp.floor(x)), biu=_same)
ufunc("rint", c=_by_parts("rint"))
ufunc("fmax", lambda x, y: xp.where((x >= y) | xp.isnan(y), x, y))
ufunc("fmin", lambda x, y: xp.where((x <= y) | xp.isnan(y), x, y))
ufunc("heaviside", lambda x, at_0: xp.where(x == 0, at_0, xp.maximum(xp.sign(x), 0)))
ufunc("conjugate", biufV=_same)
ufunc("isnan", biu=_never, c=lambda x: xp.isnan(x.real) | xp.isnan(x.imag))
ufunc("isinf", biu=_never, c=lambda x: xp.isinf(x.real) | xp.isinf(x.imag))
ufunc(
    "isfinite",
    biu=lambda x: ~_never(x),
    c=lambda x: xp.isfinite(x.real) & xp.isfinite(x.imag),
)


@covers("divmod")
def divmod_(x1: Any, x2: Any, /) -> Any:
    return xp.floor_divide(x1, x2), xp.remainder(x1, x2)


@covers("modf")
def modf(x: Any, /) -> Any:
    x = xp.sqrt(np.ones((), as_array(x).dtype)) * x
    whole = xp.trunc(x)
    return xp.copysign(xp.where(xp.isinf(x), 0, x - whole), x), whole


@covers("where")
def where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    if x is None and y is None:
        return xp.nonzero(condition)
    if Selection in map(type, (condition, x, y)):
        return by_rows(where, (condition, x, y))
    backend = backend_of((condition, x, y))
    x, y = promoted(x, y, backend=backend)
    chosen = backend.where(lifted(truth(condition), backend).tensor, x.tensor, y.tensor)
    return Array(chosen, x.dtype, backend)


@covers("select")
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    result, *choices = promoted(default, *choicelist)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = xp.where(condition, choice, result)
    return result


@covers("piecewise")
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = as_array(x)
    masks = list(map(truth, condlist if isinstance(condlist, list) else [condlist]))
    if len(funclist) == len(masks) + 1:
        masks.append(~xp.any(xp.stack(masks), 0))
    result = xp.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        result[mask] = piece(x[mask], *args, **kw) if callable(piece) else piece
    return result


@covers("ldexp")
def ldexp(x1: Any, x2: Any, /) -> Any:
    x, half = inexact(x1), as_array(x2) // 2  # either factor is in range
    return x * 2 ** cast(half, x.dtype) * 2 ** cast(x2 - half, x.dtype)


@covers("isreal")
def isreal(x: Any) -> Any:
    return xp.imag(x) == 0


@covers("iscomplex")
def iscomplex(x: Any) -> Any:
    return xp.imag(x) != 0


@covers("clip")
def clip(
    a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    a = as_array(a)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if a.dtype.kind in "iu":  # a Python int may lie beyond the dtype
        limits = np.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    a = cast(a, result_type(a, *(x for x in (low, high) if x is not None)))
    a = a if low is None else xp.maximum(a, low)
    return a if high is None else xp.minimum(a, high)


@covers("round", "around")
def round_(a: Any, decimals: int = 0) -> Any:
    a = as_array(a)
    if a.dtype.kind in "iu" and decimals >= 0:
        return a
    if not decimals:
        return xp.rint(a)
    scale = 10.0 ** abs(decimals)
    rounded = xp.rint(a * scale) / scale if decimals > 0 else xp.rint(a / scale) * scale
    return cast(rounded, a.dtype)


@covers("fix")
def fix(x: Any) -> Any:
    return xp.trunc(x)


@covers("real", view=True)
def real(val: Any) -> Any:
    x = as_array(val)
    return primitive("real", real_dtype(x.dtype), x) if x.dtype.kind == "c" else x


@covers("imag", view=True)
def imag(val: Any) -> Any:
    x = as_array(val)
    if x.dtype.kind != "c":
        return xp.zeros_like(x)
    return primitive("imag", real_dtype(x.dtype), x)


@covers("angle")
def angle(z: Any, deg: bool = False) -> Any:
    z = as_array(z)
    radians = xp.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return xp.degrees(radians) if deg else radians


@covers("sinc")
def sinc(x: Any) -> Any:
    y = np.pi * inexact(x)
    safe = xp.where(y == 0, 1, y)
    # The series gives the derivatives at 0.
    return xp.where(y == 0, 1 - y * y / 6, xp.sin(safe) / safe)


@covers("i0")
def i0(x: Any) -> Any:
    x = inexact(x)
    return cast(special.i0(x), x.dtype)


@covers("isposinf")
def isposinf(x: Any) -> Any:
    return xp.equal(x, np.inf)


@covers("isneginf")
def isneginf(x: Any) -> Any:
    return xp.equal(x, -np.inf)


@covers("nan_to_num")
def nan_to_num(
    x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    x = as_array(x)
    if x.dtype.kind == "c":
        options = {"nan": nan, "posinf": posinf, "neginf": neginf}
        return from_parts(nan_to_num(x.real, **options), nan_to_num(x.imag, **options))
    if not dtypes.is_floating(x.dtype):
        return x
    largest = dtypes.finfo(x.dtype).max
    fillers = (
        nan,
        largest if posinf is None else posinf,
        -largest if neginf is None else neginf,
    )
    places = [xp.isnan(x), x == np.inf, x == -np.inf]
    return select(places, [cast(each, x.dtype) for each in fillers], x)


@covers("isclose")
def isclose(
    a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False
) -> Any:
    b = b * 1.0 if xp.isscalar(b) else inexact(b)
    near = (abs(xp.subtract(a, b)) <= atol + rtol * abs(b)) & xp.isfinite(b)
    close = near | xp.equal(a, b)
    return close | (xp.isnan(a) & xp.isnan(b)) if equal_nan else close


@covers("allclose")
def allclose(
    a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False
) -> Any:
    return xp.all(isclose(a, b, rtol, atol, equal_nan))


@covers("array_equal")
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    a, b = as_array(a1), as_array(a2)
    if a.ndim != b.ndim or any(map(differ, a.shape, b.shape)):
        return False
    # Unknown sizes may differ too, so only the part that both have is compared.
    common = tuple(slice(size) for size in map(smaller, a.shape, b.shape))
    x, y = a[common], b[common]
    same = (x == y) | (xp.isnan(x) & xp.isnan(y)) if equal_nan else x == y
    return xp.all(same) & xp.all(xp.equal(a.shape, b.shape))


@covers("polyval")
def polyval(p: Any, x: Any) -> Any:
    x = as_array(x)
    total = xp.zeros_like(x)
    for coefficient in as_array(p):
        total = total * x + coefficient
    return total


@covers("unwrap")
def unwrap(
    p: Any, discont: Any = None, axis: int = -1, *, period: float = 2 * np.pi
) -> Any:
    p = as_array(p)
    p = p if dtypes.is_floating(p.dtype) else cast(p, FLOAT)
    steps, half = xp.diff(p, axis=axis), period / 2
    wrapped = (steps + half) % period - half
    wrapped = xp.where((wrapped == -half) & (steps > 0), half, wrapped)
    is_small = abs(steps) < (half if discont is None else discont)
    shifts = xp.cumsum(xp.where(is_small, 0, wrapped - steps), axis)
    first, rest = p[along(axis, slice(1))], p[along(axis, slice(1, None))]
    return xp.concatenate([first, rest + shifts], axis)
