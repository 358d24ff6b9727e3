# ruff: noqa: E501
"""One row for each use of a covered function. The oracle is NumPy, on the same text.

A row is an expression, or statements that end in one. Its variables are `INPUTS`.
"""

import ast
import math
from functools import cache

import numpy as np
import scipy.fft
import scipy.linalg
from scipy import special

_rng = np.random.default_rng(0)


def _normal(*shape):
    return _rng.normal(size=shape)


_root = _normal(2, 3, 3)
INPUTS = {
    "x": _normal(3, 4),
    "y": _normal(3, 4),
    "v": _normal(4),
    "w": _normal(3),
    "u": _normal(7),
    "t": _normal(2, 3, 4),
    "s": _normal(),
    "p": _rng.uniform(0.1, 0.9, (3, 4)),
    "m": _normal(3, 3) + 2 * np.eye(3),
    "h": _root @ _root.mT + np.eye(3),  # positive definite
    "f": _normal(3, 4).astype(np.float32),
    "g": _normal(4).astype(np.float16),
    "z": _normal(3, 4) + 1j * _normal(3, 4),
    "e": np.array([0.0, -0.0, 1.0, -2.5, 0.1, 8.0, 1000.0, np.inf, -np.inf, np.nan]),
    "i": _rng.integers(-9, 10, (3, 4)),
    "j": np.array([2, 0, -1, 2], np.int32),
    "k": np.array([1, 0, 2, 1, 1]),
    "n": np.array([200, 3, 0, 255], np.uint8),
    "b": _rng.random((3, 4)) < 0.5,
}
INPUTS["s"] = np.asarray(INPUTS["s"])
VARIED = "xyvwutspmh"
"""The inputs whose gradients are checked."""


def _each(pattern, names):
    return [pattern.replace("?", name) for name in names.split()]


_REAL = """negative positive absolute fabs sign signbit square reciprocal cbrt exp exp2
    expm1 sin cos tan arctan sinh cosh tanh arcsinh deg2rad radians rad2deg degrees floor
    ceil trunc fix rint round around isnan isinf isfinite isposinf isneginf conjugate
    real imag angle sinc nan_to_num modf logical_not"""
_BOUNDED = "sqrt log log2 log10 log1p arcsin arccos arctanh"
_BINARY = """add subtract multiply divide floor_divide remainder fmod divmod maximum minimum
    fmax fmin arctan2 hypot logaddexp logaddexp2 copysign heaviside equal not_equal less
    less_equal greater greater_equal logical_and logical_or logical_xor isclose"""
_ON_INTEGERS = """add subtract multiply floor_divide remainder fmod maximum minimum divide
    bitwise_and bitwise_or bitwise_xor left_shift right_shift less logical_or"""
_REDUCTIONS = """sum prod mean max amax min amin var std ptp all any count_nonzero median
    nansum nanprod nanmean nanvar nanstd nanmax nanmin average"""
_ACCUMULATED = "add multiply maximum minimum logaddexp logical_and logical_or"

ROWS = [
    *_each("np.?(x), np.?(e), np.?(i)", _REAL),
    *_each("np.?(p), np.?(e), np.?(n)", _BOUNDED),
    *_each("np.?(x, v), np.?(f, 0.3), np.?(e[:, None], e)", _BINARY),
    *_each("np.?(i, j), np.?(n, 3), np.?(7, n)", _ON_INTEGERS),
    *_each("np.?(b, b[0])", "add multiply maximum minimum less bitwise_xor"),
    *_each(
        "np.?(z)", "negative abs sign square exp log sqrt tanh conj real imag angle"
    ),
    *_each("np.?(z)", "rint isnan isinf isfinite nan_to_num log2 sum mean var cumsum"),
    "np.arccosh(p + 1), np.i0(x), np.invert(i), ~b, -n, abs(n), np.sign(n), +x",
    "np.nextafter(f, 1)",
    "p**x, x**2, p**0.5, p**-1.5, 2**x, i**2, np.power(n, 2), np.float_power(i, 2), e**3",
    "x + f, f * 2, f * np.float64(2), i / 2, i * 0.5, j * f, n + 1, b + 1, g * g, g + f",
    "z * f, f * 1j, z / x, z == z, 1 - b * 2.0, x // 0.1, i % -4, x.astype(int), i << 70",
    "x.astype(np.float32), z.astype(bool), b.astype(np.int8), x.astype(complex)",
    "np.log2(2.0 ** np.abs(i)) == np.abs(i), np.floor(np.log10(10.0 ** (j + 1)))",
    "np.round(x * 100, -1), x.round(2), np.round(i, -1), np.angle(z, deg=True)",
    "np.where(x > 0, x, 0), np.where(b, 1, 0.5), np.where(i, f, v), np.where(b, n, 1)",
    "np.select([x > 1, x > 0], [x, y], -1)",
    "np.clip(x, -0.5, v), x.clip(min=0), np.clip(i, 0, 2.5), np.clip(n, -1, 300)",
    "np.divide(x, i, out=np.zeros_like(x), where=i != 0), np.add(f, 1, dtype=float)",
    "np.allclose(x, y), np.array_equal(x, x), np.array_equal(x, v), np.isclose(e, e, equal_nan=True)",
    "np.polyval([1, -2, 3], x), np.unwrap(4 * u)",
    # scipy.special
    *_each(
        "special.?(x), special.?(f)", "erf erfc expit log_expit ndtr log_ndtr expm1"
    ),
    *_each(
        "special.?(x)", "gamma gammasgn gammaln exprel softplus i0 i1 i0e i1e fresnel"
    ),
    *_each("special.?(p)", "erfinv erfcinv ndtri logit log1p digamma entr expi spence"),
    *_each("special.?(p)", "dawsn j0 j1 y0 y1 k0 k1 k0e k1e"),
    *_each("special.?(p, p[0] + 1)", "xlogy xlog1py rel_entr kl_div beta betaln"),
    *_each("special.?(e[:7, None], e[:7])", "xlogy rel_entr"),
    *_each("special.?(1.5, p)", "gammainc gammaincc zeta"),
    "special.betainc(2, 3, p), special.polygamma(1, p), special.huber(0.5, x)",
    "special.log_ndtr(x * 30), special.entr(e[:7])",
    "special.logsumexp(t, axis=1), special.logsumexp(x, b=p), special.logsumexp(e[:2] - np.inf)",
    "special.softmax(x, axis=-1), special.log_softmax(x * 500, axis=0)",
    # Reductions and scans
    *_each(
        "np.?(x), np.?(t, (0, 2), keepdims=True), np.?(i, -1), np.?(e)", _REDUCTIONS
    ),
    *_each("np.?(b), np.?(n), np.?(g), np.?(j)", "sum prod mean max var cumsum argmax"),
    *_each(
        "np.?(x), np.?(t, 1, keepdims=True), np.?(e)",
        "argmax argmin nanargmax nanargmin",
    ),
    *_each("np.?(x), np.?(t, 1), np.?(j)", "cumsum cumprod"),
    *_each("np.?(x, axis=1, include_initial=True)", "cumulative_sum cumulative_prod"),
    *_each("np.?.reduce(x), np.?.accumulate(x, axis=1)", _ACCUMULATED),
    "x.sum(where=b), x.mean(0, where=x > -9), x.max(where=b, initial=-1), x.sum(initial=2)",
    "x.var(1, ddof=1), np.std(f, correction=1), x.sum(()), i.sum(dtype=np.int32), s.sum()",
    "x[:0].sum(0), x[:, :0].max(1, initial=0), np.average(x, 1, weights=p[0])",
    "np.diff(x), np.diff(u, 2), np.diff(x, axis=0, prepend=0), np.diff(b), np.ediff1d(x)",
    "np.quantile(x, 0.3), np.quantile(f, 0.3, 1), np.percentile(t, [10, 75], (0, 2), keepdims=True)",
    "np.quantile(i, 0.4, method='lower'), np.quantile(u, 0.4, method='midpoint')",
    "np.cov(x), np.cov(x, y, rowvar=False, bias=True), np.cov(u), np.corrcoef(x)",
    "np.gradient(x), np.gradient(u, 0.5), np.gradient(x, np.cumsum(p[0]), axis=1)",
    "np.trapezoid(x), np.trapezoid(x, w, axis=0), np.trapezoid(f, dx=0.1)",
    "np.interp(x, np.sort(u), u), np.interp(e, [0, 1, 8], w, left=-5, right=5)",
    "np.histogram(x, 4), np.histogram(u, [-1, 0, 1], weights=u), np.histogram(p, 3, (0, 1), True)",
    "np.interp(x, u, u * u, period=2), np.polyfit(u, u**3, 2), np.nancumsum(e[:4] / e[:4]), np.nancumprod(x, 1)",
    "a = np.where(b, np.nan, x); np.nanmedian(a), np.nanquantile(a, [0.2, 0.9], 1), np.nanpercentile(f, 30, 0)",
    "np.sum(x, 0, None, None, True), np.zeros_like(x, order='F'), np.nan_to_num(x, copy=True), np.exp(x, casting='same_kind')",
    "np.piecewise(x, [x < 0, x > 1], [np.cos, 2, lambda q: q * q]), np.ldexp(x, i), np.isreal(z), np.iscomplex(x)",
    # Making arrays
    "np.geomspace(1, p[0, 0], 4), np.mgrid[: len(x), 1:3], np.ogrid[:2, : len(v)], np.mgrid[:2, :3] * s",
    "np.rollaxis(t, 2), np.resize(x, (2, 7)), np.dsplit(t, 2), np.choose(b * 1, [x, v]), np.ravel_multi_index((k, k), x.shape)",
    "a = m * 1; a.flat[::4] += 1; np.put(a, [1, 2], s); c = np.zeros(x.shape, complex); c.real = x; c.imag = y; a, c",
    "a = x * 1; a.conj()[0] = 0; np.array(a, copy=None)[1] = 1; a[np.array(2)][0] = 2; np.array(a)[2] = 3; a",
    "scipy.linalg.cho_solve(scipy.linalg.cho_factor(h[0]), w), scipy.linalg.cholesky(h[0]), special.loggamma(p)",
    "scipy.linalg.solve(m, w), scipy.linalg.inv(m), scipy.linalg.det(m)",
    "scipy.fft.fft(x), scipy.fft.ifft(x), scipy.fft.irfft(scipy.fft.rfft(f))",
    "x * (len(x) > 2), np.where(x.shape[0] == len(w), x, y)",
    "np.zeros_like(x), np.ones_like(i, float), np.full_like(f, 0.1), np.empty_like(x).shape",
    "np.zeros(x.shape), np.ones((len(x), 2), int), np.full(v.shape, s), np.empty(v.size).size",
    "np.arange(len(u)), np.arange(1, len(u), 2), np.arange(len(u), 0, -2) * 1.0",
    "np.arange(0, len(u), 0.5)",
    "np.linspace(0, 1, len(u)), np.linspace(s, v, 5), np.logspace(0, s, 3, endpoint=False)",
    "np.eye(len(x)), np.eye(*x.shape, k=1), np.identity(len(v), int), np.tri(len(v), k=-1)",
    "np.tril(t), np.triu(x, 1), np.triu(b), np.tril(v)",
    "np.meshgrid(v, w), np.meshgrid(v, w, u, indexing='ij', sparse=True), np.indices(x.shape)",
    "x[np.ix_(k, j)], np.vander(w), m[np.diag_indices(len(m))], np.diag_indices_from(m)",
    "np.hanning(len(u)), np.hamming(len(u)), np.blackman(len(u))",
    "np.array([s, 1.0]), np.array([[v[0], 0], [1, v[1]]]), np.array(v, ndmin=2), np.copy(x)",
    "np.asarray(x, np.float32), np.asanyarray([v, v]), np.ascontiguousarray(s), np.astype(i, float)",
    "np.shape(x), np.ndim(t), np.size(x), np.size(x, 1), np.isscalar(x), np.iterable(x)",
    "np.iscomplexobj(z), np.isrealobj(z), np.can_cast(f, float), np.ones(1, np.result_type(f, 1))",
    # Unknown sizes
    "f / len(f), f * f.shape[1] ** -0.5, f / np.sqrt(f.size), f / math.sqrt(len(f)), f / float(len(f))",
    "x.reshape(np.prod(x.shape)), t.reshape(len(t), math.prod(t.shape[1:])), u[: len(u) // 2]",
    "u[len(u) - 1], u[: min(len(u), 3)], u / max(len(u) - 1, 1), np.float32(len(u)), -len(u) % 4",
    # Shapes
    "np.reshape(x, (2, -1)), x.reshape(4, 3, order='F'), np.ravel(t), x.flatten(), x.T, t.mT",
    "np.transpose(t, (1, 0, 2)), t.transpose(), np.swapaxes(t, 0, -1), np.moveaxis(t, 0, -1)",
    "np.matrix_transpose(t), np.linalg.matrix_transpose(t), np.expand_dims(x, (0, -1))",
    "np.squeeze(x[None], 0), np.atleast_1d(s), np.atleast_2d(v), np.atleast_3d(v, x)",
    "np.broadcast_to(v, x.shape), np.broadcast_arrays(w[:, None], v), np.broadcast_shapes(x.shape, 1)",
    "np.flip(t), np.flip(x, 1), np.flipud(x), np.fliplr(x), np.rot90(x), np.rot90(t, 3, (1, 2))",
    "np.roll(x, 1), np.roll(t, (-1, 5), (1, 2)), np.roll(u, k[0])",
    "np.tile(v, 2), np.tile(x, (2, 1, 2)), np.repeat(x, 2), x.repeat(2, axis=1)",
    "np.diagonal(t, 1, 1, 2), np.linalg.diagonal(t, offset=-1), np.diag(x), np.diag(v, -1), np.diagflat(x)",
    "np.lib.stride_tricks.sliding_window_view(x, 2, axis=1)",
    "np.concatenate([x, f, i]), np.concat([x, v], None), np.stack([x, y], -1), np.append(v, 1)",
    "np.hstack([v, s]), np.hstack([x, y]), np.vstack([x, v]), np.dstack([x, y]), np.column_stack([w, x])",
    "np.block([[x, m], [v, w]]), np.r_[0, v, w], np.c_[x, w], np.insert(x, 1, s, axis=1)",
    "np.split(x, 2, 1), np.split(u, [2, 3]), np.array_split(u, 3), np.hsplit(x, 2), np.vsplit(x, 3)",
    "np.pad(x, 1), np.pad(x, ((0, 1), (2, 0)), constant_values=s), np.pad(i, (1, 2), constant_values=(3, 4))",
    *_each("np.pad(x, ((1, 0), (2, 7)), '?')", "edge wrap reflect symmetric"),
    # Subscripts
    "x[1], x[-1, 2], x[:, ::2], x[::-1, -2::-2], t[..., None, 1:], x[None, ..., 0], x[5:], s[None]",
    "x[k], x[:, j], x[k[:4], j], t[:, k[:4], j], t[[0, 1], :, [1, 2]], t[1, :, j], x[k[0]], x[k[0], j[0]]",
    "t[k[:2, None], None, ..., j], np.arange(5.0)[k], x[np.arange(len(x)), k[:3]], x[:, [True, False] * 2]",
    "np.take(x, k), x.take(j, 1), np.take(v, i, mode='wrap'), np.take(v, i, mode='clip')",
    "np.take_along_axis(x, np.argsort(y), 1), np.unravel_index(k + 5, x.shape)",
    "x[b].sum(), (x[x > 0] * y[x > 0]).mean(), np.log(x[x > 0]).max(), t[t > 0].std(), i[b].min()",
    "x[w > 0].mean(0), np.linalg.norm(x[w > 0, 1:], axis=1).sum(), x[b].size, x[x > 9].sum()",
    "np.clip(x[b], 0, 1).astype(np.float32).sum(), x[w > 0][:, 0].sum(), special.logsumexp(x[b])",
    # Assignment
    "a = np.zeros_like(x); a[x > 0] = np.log(x[x > 0]); a[~(x > 0)] = y[x <= 0]; a[b] *= s; a",
    "a = x * 1; a[w > 0, 1:] = y[w > 0, :3] * w; a[w < 0, 0] += 1; a",
    "a = x.copy(); a[0] = v * 2; a[1:, ::-2] = s; a[-1, -1] = 7; a[None, :, 0] += w; a",
    "a = np.zeros(x.shape); a[:, 1] = w; a[0][2] = s; a[1:] *= 3; a",
    "a = x * 1; a[a > 0] = 0; a[b[:, 0]] = v; a[:, b[0]] = w[:, None]; a",
    "a = x * 1; a[k[:3], j[:3]] = w; a[k[0]] = 1; a[:, [3, 1]] = y[:, :2]; a",
    "a = t * 1; a[[0, 1], 1:, [1, 2]] = x[:2, :2]; a[1, :, j[:3]] += m; a",
    "a = np.zeros(4, int); a[:] = v * 3; a += j; a",
    "a = f.astype(float); a[0] = 1; c = np.asarray(i, float); c += x; a, c, f, i",
    "a = f * 1; a += x; a[...] = a + 1; a.sort(); a",
    "a = np.zeros((3, 4)); row = a[1]; a[:] = x; column = a[:, 2]; row *= 2; a, row, column",
    "a = (x * 1).reshape(-1); a[0] = 1; total = x.sum(); same = total; same += 1; a, total",
    "a = np.zeros(3); np.add.at(a, k, u[:5]); np.subtract.at(a, k[:2], 1); a",
    "a = x * 1; np.maximum.at(a, k, v); np.minimum.at(a, (k[:4], j), v * 2); a",
    "a = m * 1; np.fill_diagonal(a, 0); c = m * 1; np.fill_diagonal(c, w); a, c",
    "a = np.zeros_like(x); np.put_along_axis(a, np.argmax(x, 1, keepdims=True), s, 1); a",
    "a = np.ones(x.shape); np.copyto(a, v, where=b); np.exp(a, out=a); a",
    # Sorting and searching
    "np.sort(x), np.sort(t, 1), np.sort(e), np.sort(i, None), np.sort(b), np.sort(z), np.sort(n)",
    "np.argsort(i, stable=True), np.argsort(e, kind='stable'), np.lexsort([i[0] // 9, j])",
    "np.partition(u, 2)[2], np.argpartition(u, 2)[2]",
    "np.searchsorted(np.sort(u), x), np.searchsorted(np.sort(e), e, 'right'), np.searchsorted(k, 1, sorter=np.argsort(k))",
    "np.digitize(x, [-1, 0, 1]), np.digitize(i, [5, 0, -5], right=True)",
    "np.isin(i, j), np.isin(i, np.arange(40), invert=True)",
    # Products
    "x @ y.T, x @ v, w @ x, v @ v, t @ v, np.matmul(h, x), i @ j, b @ b.T, np.linalg.matmul(m, z)",
    "np.dot(x, v), x.dot(t.mT), np.dot(s, x), np.vdot(z, x), np.inner(x, t), np.linalg.multi_dot([m, x, v])",
    "np.outer(v, x), np.linalg.outer(v, w), np.subtract.outer(v, x), np.kron(x, w)",
    "np.vecdot(z, v), np.linalg.vecdot(x, y, axis=0), np.matvec(t, v), np.vecmat(w, t)",
    "np.tensordot(t, x), np.tensordot(t, m, (1, 0)), np.linalg.tensordot(v, w, axes=0)",
    "np.einsum('ij,kj->ik', x, y), np.einsum('ii', m), np.einsum('...ii->...i', h), np.einsum('ji', i)",
    "np.einsum('i,bij,j->b', w, t, v), np.einsum('...j,...j', t, x), np.einsum('ij,j->', i, j)",
    "np.cross(m, w), np.linalg.cross(x, y, axis=0), np.trace(x), np.linalg.trace(h, offset=1)",
    *_each(
        "np.convolve(u, v, '?'), np.convolve(w, u, '?'), np.correlate(u, v, '?'), np.correlate(v, u, '?')",
        "full same valid",
    ),
    # Linear algebra
    *_each(
        "np.linalg.?(m), np.linalg.?(h)", "inv det slogdet eigvalsh svdvals pinv cond"
    ),
    "np.linalg.cholesky(h), np.linalg.cholesky(h + np.tril(m, -1), upper=True)",
    "values, vectors = np.linalg.eigh(m, 'U'); values, vectors**2",
    "values, vectors = np.linalg.eig(m - 2 * m.T); np.sort(np.linalg.eigvals(m - 2 * m.T).imag), (values**3).sum(), (abs(vectors) ** 4).sum()",
    "q, r = np.linalg.qr(x.T); q**2, r**2, np.linalg.qr(m, 'r') ** 2",
    "U, S, Vh = np.linalg.svd(x, False); U**2, S, Vh**2, np.linalg.svd(t, compute_uv=False)",
    "np.linalg.svd(f).Vh.shape, np.linalg.qr(f.T, 'complete').Q.shape, np.linalg.svdvals(z)",
    "np.linalg.solve(m, w), np.linalg.solve(h, x), scipy.linalg.solve_triangular(m, x, lower=True)",
    "np.linalg.pinv(x), np.linalg.matrix_rank(np.outer(v, w)), np.linalg.lstsq(x.T, v)",
    "np.linalg.matrix_power(h, 3), np.linalg.matrix_power(m, -2), np.linalg.matrix_power(m, 0)",
    *_each(
        "np.linalg.norm(x, ?), np.linalg.matrix_norm(t, ord=?)",
        "'fro' 'nuc' 1 -2 np.inf",
    ),
    *_each(
        "np.linalg.norm(t, ?, 1), np.linalg.vector_norm(x, ord=?)", "2 0 1 3 -np.inf"
    ),
    "np.linalg.norm(t), np.linalg.norm(z, axis=1, keepdims=True), np.linalg.norm(i), np.linalg.norm(0 * v)",
    # Fourier transforms
    *_each(
        "np.fft.?(x), np.fft.?(f, 6, 0, 'ortho'), np.fft.?(u, 4, norm='forward')",
        "fft ifft rfft irfft hfft ihfft",
    ),
    *_each(
        "np.fft.?2(t), np.fft.?n(t), np.fft.?n(t, (3, 3), (0, 2))",
        "fft ifft rfft irfft",
    ),
    "np.fft.irfft(z, 7), np.fft.irfft(np.fft.rfft(u) * np.fft.rfft(v, 7), 7), np.fft.ifft(z)",
    "np.fft.fftfreq(len(u), 0.5), np.fft.rfftfreq(len(u)), np.fft.fftshift(x), np.fft.ifftshift(x, 0)",
]

NEED_SIZES = [
    "np.unstack(t, axis=1), [row * 2 for row in x], np.squeeze(x[:1]), np.cross(x[:, :2], y[:, :2])",
    "np.apply_along_axis(np.cumsum, 0, x), np.delete(x, [1], 1)",
    "x[np.triu_indices(len(x), 1)], np.tril_indices(len(x)), np.triu_indices_from(x), np.tril_indices_from(x)",
    "np.repeat(w, [1, 0, 2]), np.polyval(w, f), np.einsum('...j,...j', t, x[:1])",
]
"""Rows that loop or branch on a size, or whose shapes follow from one by a mask."""

NEED_VALUES = [
    "x[b], x[x[:, 0] > 0], t[:, b], t[1, b[:, 0], 2:], np.compress(b[0], x, 1), np.extract(b, x)",
    "a = x * 1; a[b] = y[b] ** 2; a[a < 0] *= 2; a",
    "np.nonzero(b), np.where(i), np.argwhere(x > 0), np.flatnonzero(b), np.repeat(u[:5], k)",
    "np.unique(i), np.unique(e), np.unique(i, True, True, True)",
    "np.sort(np.unique_values(i)), np.unique_all(k), np.unique_counts(k), np.unique_inverse(k)",
    "np.bincount(k), np.bincount(k, u[:5], 6), np.zeros(k.max() + 1), u[: k[2]]",
]
"""Rows whose shapes depend on values."""


@cache
def function_of(row):
    """The row as a function, and the names of its inputs."""
    names = {node.id for node in ast.walk(ast.parse(row)) if isinstance(node, ast.Name)}
    inputs = [name for name in INPUTS if name in names]
    *statements, result = row.split("; ")
    lines = [f"def row({', '.join(inputs)}):", *statements, f"return {result}"]
    scope = {"np": np, "special": special, "scipy": scipy, "math": math}
    exec("\n    ".join(lines), scope := {**scope, "__name__": "rows"})
    return scope["row"], inputs


def flat(result):
    """The arrays and numbers in a nested result."""
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in flat(item)]
    return [result]
