"""The decompositions, solvers and norms of `np.linalg`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.array_api.array import differ, larger
from opwright.runtime.array_api.dispatch import covers, xp
from opwright.runtime.array_api.promotion import (
    as_array,
    axes_of,
    cast,
    inexact,
    promoted_arrays,
    real_dtype,
    widened,
)
from opwright.runtime.values.errors import UnimplementedError


class EigResult(NamedTuple):
    """What `eig` and `eigh` give."""

    eigenvalues: Any
    eigenvectors: Any


class QRResult(NamedTuple):
    """What `qr` gives."""

    Q: Any
    R: Any


class SlogdetResult(NamedTuple):
    """What `slogdet` gives."""

    sign: Any
    logabsdet: Any


class SVDResult(NamedTuple):
    """What `svd` gives."""

    U: Any
    S: Any
    Vh: Any


def _matrices(a: Any, is_square: bool = False) -> Any:
    x = widened(a)
    if x.ndim < 2 or (is_square and differ(*x.static_shape[-2:])):
        kind = "square matrices" if is_square else "matrices"
        raise np.linalg.LinAlgError(f"this takes {kind}, got shape {x.shape}")
    return x


def _adjoint(x: Any) -> Any:
    return xp.conjugate(x.mT)


def _hermitian(a: Any, upper: bool) -> Any:
    """The matrix that one triangle of `a` stands for, which is all that NumPy reads."""
    x = _matrices(a, is_square=True)
    x = _adjoint(x) if upper else x
    return xp.tril(x) + _adjoint(xp.tril(x, -1))


def _real(x: Any, tensor: Any) -> Any:
    return x.like(tensor, real_dtype(x.dtype))


@covers("linalg.cholesky")
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    x = _hermitian(a, upper)
    lower = x.like(x.backend.linalg("cholesky", x.tensor))
    return _adjoint(lower) if upper else lower


@covers("linalg.eigh")
def eigh(a: Any, UPLO: str = "L") -> Any:
    x = _hermitian(a, UPLO.upper() == "U")
    values, vectors = x.backend.linalg("eigh", x.tensor)
    return EigResult(_real(x, values), x.like(vectors))


@covers("linalg.eigvalsh")
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    x = _hermitian(a, UPLO.upper() == "U")
    return _real(x, x.backend.linalg("eigvalsh", x.tensor))


@covers("linalg.eig")
def eig(a: Any) -> Any:
    """As in the standard, the results are complex even if every eigenvalue is real."""
    x = _matrices(a, is_square=True)
    dtype = np.promote_types(x.dtype, np.complex64)
    return EigResult(*(x.like(y, dtype) for y in x.backend.linalg("eig", x.tensor)))


@covers("linalg.eigvals")
def eigvals(a: Any) -> Any:
    x = _matrices(a, is_square=True)
    dtype = np.promote_types(x.dtype, np.complex64)
    return x.like(x.backend.linalg("eigvals", x.tensor), dtype)


@covers("linalg.qr")
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        raise UnimplementedError(
            f"qr's modes are reduced, complete and r; got {mode!r}"
        )
    x = _matrices(a)
    q, r = map(x.like, x.backend.linalg("qr", x.tensor, full=mode == "complete"))
    return r if mode == "r" else QRResult(q, r)


@covers("linalg.svd")
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not compute_uv:
        return svdvals(a)
    x = _matrices(a)
    rows, columns = x.static_shape[-2:]
    # For a square matrix both forms agree, and only the reduced one has a gradient.
    full = full_matrices and (rows is None or rows != columns)
    u, s, vh = x.backend.linalg("svd", x.tensor, full=full)
    return SVDResult(x.like(u), _real(x, s), x.like(vh))


@covers("linalg.svdvals")
def svdvals(x: Any, /) -> Any:
    x = _matrices(x)
    return _real(x, x.backend.linalg("svdvals", x.tensor))


@covers("linalg.inv", "scipy.linalg.inv")
def inv(a: Any) -> Any:
    x = _matrices(a, is_square=True)
    return x.like(x.backend.linalg("inv", x.tensor))


@covers("linalg.det", "scipy.linalg.det")
def det(a: Any) -> Any:
    x = _matrices(a, is_square=True)
    return x.like(x.backend.linalg("det", x.tensor))


@covers("linalg.slogdet")
def slogdet(a: Any) -> Any:
    x = _matrices(a, is_square=True)
    sign, logarithm = x.backend.linalg("slogdet", x.tensor)
    return SlogdetResult(x.like(sign), _real(x, logarithm))


@covers("linalg.solve", "scipy.linalg.solve")
def solve(a: Any, b: Any) -> Any:
    x, y = promoted_arrays(_matrices(a, is_square=True), widened(b))
    if y.ndim == 1:
        return solve(x, y[:, None])[..., 0]
    if differ(x.shape[-1], y.shape[-2]):
        raise ValueError(f"solve: shapes {x.shape} and {y.shape} do not fit")
    batch = xp.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, y = (xp.broadcast_to(each, (*batch, *each.shape[-2:])) for each in (x, y))
    return x.like(x.backend.linalg("solve", x.tensor, y.tensor))


@covers("scipy.linalg.solve_triangular")
def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    *,
    check_finite: bool = True,
) -> Any:
    x = xp.tril(a) if lower else xp.triu(a)
    return solve(
        x if trans in (0, "N") else x.mT if trans in (1, "T") else _adjoint(x), b
    )


@covers("scipy.linalg.cholesky")
def upper_cholesky(a: Any, lower: bool = False) -> Any:
    return cholesky(a, upper=not lower)


@covers("scipy.linalg.cho_factor")
def cho_factor(a: Any, lower: bool = False) -> Any:
    return cholesky(a, upper=not lower), lower


@covers("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any) -> Any:
    factor, lower = c_and_lower
    factor = xp.tril(factor) if lower else _adjoint(xp.triu(factor))
    return solve(_adjoint(factor), solve(factor, b))


def _epsilon(x: Any) -> Any:
    """NumPy's default for the smallest singular value that counts, over the largest."""
    return larger(*x.shape[-2:]) * float(np.finfo(x.dtype).eps)


def _counts(values: Any, share: Any) -> Any:
    """Which singular values are above `share` of the largest."""
    largest = xp.max(values, -1, keepdims=True, initial=0)
    return values > largest * (share[..., None] if xp.iterable(share) else share)


@covers("linalg.pinv")
def pinv(a: Any, rcond: Any = None, *, rtol: Any = 1e-15) -> Any:
    x = _matrices(a)
    share = rcond if rcond is not None else _epsilon(x) if rtol is None else rtol
    u, s, vh = svd(x, full_matrices=False)
    counts = _counts(s, share)
    inverses = xp.where(counts, 1 / xp.where(counts, s, 1), 0)
    return _adjoint(vh) @ (inverses[..., None] * _adjoint(u))


@covers("linalg.matrix_rank")
def matrix_rank(A: Any, tol: Any = None, *, rtol: Any = None) -> Any:
    x = as_array(A)
    if x.ndim < 2:
        return cast(xp.any(x), np.int64)
    x = _matrices(x)
    if tol is not None:
        return xp.sum(svdvals(x) > as_array(tol)[..., None], -1)
    return xp.sum(_counts(svdvals(x), _epsilon(x) if rtol is None else rtol), -1)


@covers("linalg.lstsq")
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    """The residuals are given whenever there are more rows than columns."""
    x, y = promoted_arrays(_matrices(a), widened(b))
    share = _epsilon(x) if rcond is None else rcond
    solution, values = pinv(x, share) @ y, svdvals(x)
    rank = xp.sum(_counts(values, share), dtype=np.int32)
    residuals = xp.atleast_1d(xp.sum(abs(y - x @ solution) ** 2, 0))
    rows, columns = x.shape
    count = residuals.shape[0] * (
        larger(rows - columns, 0) - larger(rows - columns - 1, 0)
    )
    return solution, residuals[:count], rank, values


@covers("linalg.matrix_power")
def matrix_power(a: Any, n: int) -> Any:
    x = as_array(a)
    _matrices(x, is_square=True)
    if n == 0:
        return xp.broadcast_to(xp.eye(x.shape[-1], dtype=x.dtype), x.shape)
    if n < 0:
        return matrix_power(inv(x), -n)
    if n == 1:
        return x
    half = matrix_power(x @ x, n // 2)
    return half @ x if n % 2 else half


def _root(total: Any, order: float) -> Any:
    """`total ** (1 / order)`, whose gradient at 0 is 0 and not NaN."""
    safe = xp.where(total == 0, 1, total)
    root = xp.sqrt(safe) if order == 2 else safe ** (1 / order)
    return xp.where(total == 0, 0 if order > 0 else np.inf, root)


@covers("linalg.vector_norm")
def vector_norm(
    x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2
) -> Any:
    x = inexact(x)
    if ord == 2 and x.dtype.kind != "c":
        return _root(xp.sum(x * x, axis, keepdims=keepdims), 2)
    sizes = abs(x)
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order {ord!r} for vectors")
    if ord == np.inf:
        return xp.max(sizes, axis, keepdims=keepdims, initial=0)
    if ord == -np.inf:
        return xp.min(sizes, axis, keepdims=keepdims)
    if ord in (0, 1):
        terms = sizes if ord else cast(sizes != 0, sizes.dtype)
        return xp.sum(terms, axis, keepdims=keepdims)
    return _root(xp.sum(sizes**ord, axis, keepdims=keepdims), ord)


@covers("linalg.matrix_norm")
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    x = inexact(x)
    if ord in ("fro", "f", None):
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in ("nuc", 2, -2):
        candidates = svdvals(x)
    elif ord in (1, -1, np.inf, -np.inf):
        candidates = xp.sum(abs(x), -2 if ord in (1, -1) else -1)
    else:
        raise ValueError(f"Invalid norm order {ord!r} for matrices")
    if ord == "nuc":
        result = xp.sum(candidates, -1)
    else:
        result = (
            xp.max(candidates, -1, initial=0) if ord > 0 else xp.min(candidates, -1)
        )
    return result[..., None, None] if keepdims else result


@covers("linalg.norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = as_array(x)
    if ord is None:
        return vector_norm(x, axis=axis, keepdims=keepdims)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"a norm with an order is over 1 or 2 axes, got {len(axes)}")
    result = matrix_norm(xp.moveaxis(x, axes, (-2, -1)), ord=ord)
    return xp.expand_dims(result, axes) if keepdims else result


@covers("linalg.cond")
def cond(x: Any, p: Any = None) -> Any:
    if p not in (None, 2, -2):
        return matrix_norm(x, ord=p) * matrix_norm(inv(x), ord=p)
    values = svdvals(x)
    ratio = values[..., 0] / values[..., -1]
    return 1 / ratio if p == -2 else ratio
