"""The functions of `scipy.special` that are ops, or short formulas of ops."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from opwright.runtime.array_api.array import FLOAT, backend_of, lifted
from opwright.runtime.array_api.dispatch import covers, special, xp
from opwright.runtime.array_api.promotion import as_array, cast, inexact, promoted
from opwright.runtime.array_api.ufuncs import Formula, primitive, ufunc


def _ufunc(name: str, formula: Formula | None = None) -> None:
    ufunc(f"scipy.special.{name}", formula)


def _times(logarithm: str, harmless: int) -> Formula:
    """`x * logarithm(y)`, which is 0 where `x` is, with a gradient free of NaN."""

    def product(x: Any, y: Any) -> Any:
        pole = harmless - 1
        is_hidden = (x == 0) & ((y <= pole) | xp.isinf(y))
        return x * getattr(xp, logarithm)(xp.where(is_hidden, harmless, y))

    return product


def _gamma_sign(x: Any) -> Any:
    is_pole = (x < 0) & (x == xp.floor(x))
    is_negative = xp.signbit(x) & ((xp.floor(x) % 2 == 1) | (x == 0))
    sign = xp.where(is_negative, -xp.ones_like(x), 1)
    return xp.where(is_pole | xp.isnan(x), np.nan, sign)


def _gamma(x: Any) -> Any:
    return _gamma_sign(x) * xp.exp(special.gammaln(cast(x, FLOAT)))


def _betaln(a: Any, b: Any) -> Any:
    a, b = cast(a, FLOAT), cast(b, FLOAT)  # the terms cancel
    return special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b)


def _beta(a: Any, b: Any) -> Any:
    sign = _gamma_sign(a) * _gamma_sign(b) * xp.nan_to_num(_gamma_sign(a + b), nan=1)
    return sign * xp.exp(_betaln(a, b))


def _log_ndtr(x: Any) -> Any:
    """Far in the lower tail, where erfc underflows, an asymptotic series serves."""
    edge = -10
    far, near = xp.where(x < edge, x, edge), xp.where(x < edge, edge, x)
    series: Any = 1.0
    for odd in range(23, 0, -2):
        series = 1 - series * odd / (far * far)
    tail = xp.log(series / -far) - far * far / 2 - math.log(2 * math.pi) / 2
    above, below = xp.where(near > 0, near, 0), xp.where(near > 0, 0, near)
    body = xp.where(
        near > 0, xp.log1p(-special.ndtr(-above)), xp.log(special.ndtr(below))
    )
    return xp.where(x < edge, tail, body)


def _rel_entr(x: Any, y: Any) -> Any:
    is_regular = (x > 0) & (y > 0)
    ratio = xp.where(is_regular, x, 1) / xp.where(is_regular, y, 1)
    is_finite = is_regular | ((x == 0) & (y >= 0)) | xp.isnan(x + y)
    return xp.where(is_finite, (x + 0 * xp.sign(y)) * xp.log(ratio), np.inf)


def _kl_div(x: Any, y: Any) -> Any:
    return _rel_entr(x, y) - x + y


def _huber(delta: Any, r: Any) -> Any:
    loss = xp.where(abs(r) <= delta, r * r / 2, delta * (abs(r) - delta / 2))
    return xp.where(delta < 0, np.inf, loss)


def _exprel(x: Any) -> Any:
    safe = xp.where(x == 0, 1, x)
    return xp.where(x == 0, 1 + x / 2 + x * x / 6, xp.expm1(safe) / safe)


for _name in (
    *("erf", "erfc", "erfinv", "ndtri", "expit", "gammaln", "digamma", "gammainc"),
    *("gammaincc", "betainc", "dawsn", "expi", "spence", "j0", "j1", "y0", "y1"),
    *("i0", "i1", "i0e", "i1e", "k0", "k1", "k0e", "k1e", "expm1", "log1p"),
):
    _ufunc(_name)
_ufunc("xlogy", _times("log", 1))
_ufunc("xlog1py", _times("log1p", 0))
_ufunc("ndtr", lambda x: special.erfc(x * -math.sqrt(0.5)) / 2)
_ufunc("log_ndtr", _log_ndtr)
_ufunc("erfcinv", lambda x: special.ndtri(x / 2) * -math.sqrt(0.5))
_ufunc("logit", lambda x: xp.log(x / (1 - x)))
_ufunc("log_expit", lambda x: -xp.logaddexp(0, -x))
_ufunc("gamma", _gamma)
_ufunc("loggamma", lambda x: xp.where(x < 0, np.nan, special.gammaln(x)))
_ufunc("gammasgn", _gamma_sign)
_ufunc("betaln", _betaln)
_ufunc("beta", _beta)
_ufunc("entr", lambda x: xp.where(x < 0, -np.inf, -special.xlogy(x, abs(x))))
_ufunc("rel_entr", _rel_entr)
_ufunc("kl_div", _kl_div)
_ufunc("huber", _huber)
_ufunc("exprel", _exprel)


def _floating(*values: Any) -> list[Any]:
    """Arrays in the dtype that SciPy's loops for float32 and float64 would choose."""
    arrays = promoted(*values)
    dtype = arrays[0].dtype
    return [cast(x, dtype if dtype == np.float32 else FLOAT) for x in arrays]


@covers("scipy.special.softplus")
def softplus(x: Any) -> Any:
    return xp.logaddexp(0, x)


@covers("scipy.special.polygamma")
def polygamma(n: Any, x: Any) -> Any:
    x = lifted(cast(as_array(x), FLOAT), backend_of((n, x)))
    # SciPy's own formula, which also works where a backend's order must be an int.
    order = cast(as_array(n), FLOAT)
    safe = xp.where(order == 0, 1, order)
    higher = (-1) ** (safe + 1) * special.gamma(safe + 1) * zeta(safe + 1, x)
    return xp.where(order == 0, special.digamma(x), higher)


@covers("scipy.special.zeta")
def zeta(x: Any, q: Any = None) -> Any:
    if q is None:
        raise TypeError("scipy.special.zeta is covered only with q, as zeta(x, 1)")
    x, q = xp.broadcast_arrays(*_floating(x, q))
    return primitive("zeta", x.dtype, x, q)


@covers("scipy.special.fresnel")
def fresnel(z: Any, /) -> Any:
    (z,) = _floating(z)
    return primitive("fresnel_sin", z.dtype, z), primitive("fresnel_cos", z.dtype, z)


def _shifted(x: Any, axis: Any) -> tuple[Any, Any]:
    """`x` less its maximum, where that is finite, and what was taken off."""
    peak = xp.max(x, axis, keepdims=True)
    peak = xp.where(xp.isfinite(peak), peak, 0)
    return x - peak, peak


@covers("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    if b is None:
        a = inexact(a)
    else:
        a, b = map(inexact, promoted(a, b))
        a = xp.where(b == 0, -np.inf, a)
    shifted, peak = _shifted(a, axis)
    terms = xp.exp(shifted) if b is None else b * xp.exp(shifted)
    total = xp.log(xp.sum(terms, axis, keepdims=True)) + peak
    if keepdims:
        return total
    return xp.reshape(total, ()) if axis is None else xp.squeeze(total, axis)


@covers("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    x = inexact(x)
    terms = xp.exp(x - xp.max(x, axis, keepdims=True))
    return terms / xp.sum(terms, axis, keepdims=True)


@covers("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    shifted, _ = _shifted(inexact(x), axis)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis, keepdims=True))
