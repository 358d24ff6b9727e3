"""Factors that are not unique, by the properties that define them."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.testing import check_gradient

linalg = Ops(ow.Scope()).linalg
SHAPES = [(3, 3), (2, 5, 2), (2, 4), (1, 1), (0, 2, 3), (3, 0)]
TOLERANCES = {"float16": 2e-2, "float32": 1e-5, "float64": 1e-12, "complex64": 1e-5}

every_dtype = pytest.mark.parametrize("dtype", TOLERANCES)
real_and_complex = pytest.mark.parametrize("dtype", ["float64", "complex128"])
thin_and_full = pytest.mark.parametrize("full", [False, True])


def matrices(shape, dtype):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def factors(op, dtype):
    assert all(output.dtype is np.dtype(dtype).type for output in op.outputs())
    return [output.numpy().astype(np.complex128) for output in op.outputs()]


def assert_close(got, expected, dtype):
    np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCES[dtype])


def assert_orthonormal(vectors, rows, columns, dtype):
    assert vectors.shape[-2:] == (rows, columns)
    assert_close(vectors.mT.conj() @ vectors - np.eye(columns), 0, dtype)


@every_dtype
@thin_and_full
@pytest.mark.parametrize("shape", SHAPES)
def test_qr(shape, full, dtype):
    a, rows = matrices(shape, dtype), shape[-2]
    q, r = factors(linalg.qr(a, full_matrices=full), dtype)
    assert_orthonormal(q, rows, rows if full else min(shape[-2:]), dtype)
    assert not np.tril(r, -1).any()
    assert_close(q @ r, a, dtype)


@every_dtype
@thin_and_full
@pytest.mark.parametrize("shape", SHAPES)
def test_svd(shape, full, dtype):
    a, rank = matrices(shape, dtype), min(shape[-2:])
    s, u, v = factors(linalg.svd(a, full_matrices=full), dtype)
    for vectors, size in zip((u, v), shape[-2:], strict=True):
        assert_orthonormal(vectors, size, size if full else rank, dtype)
    assert (s == abs(s)).all() and (np.diff(s.real) <= 0).all()
    assert_close(u[..., :rank] * s[..., None, :] @ v[..., :rank].mT.conj(), a, dtype)


@every_dtype
@pytest.mark.parametrize("shape", [(3, 3), (2, 4, 4), (1, 1), (0, 2, 2), (0, 0)])
def test_eigenvectors(shape, dtype):
    a = matrices(shape, dtype)
    a += a.mT.conj()
    e, v = factors(linalg.self_adjoint_eig(np.tril(a)), dtype)
    assert_orthonormal(v, *shape[-2:], dtype)
    assert not e.imag.any() and (np.diff(e.real) >= 0).all()
    assert_close(v * e[..., None, :] @ v.mT.conj(), a, dtype)


@pytest.mark.parametrize("decompose", [linalg.svd, linalg.self_adjoint_eig])
def test_a_matrix_with_nan_leaves_its_batch_intact(decompose):
    batch = np.stack([np.eye(2), np.full((2, 2), np.nan), np.full((2, 2), np.inf)])
    for output in decompose(batch).outputs():
        assert np.isfinite(output.numpy()[0]).all()
        assert np.isnan(output.numpy()[1:]).all()


def outer(ops, left, right):
    """Each column times the adjoint of its partner, in which their phases cancel."""
    return ops.linalg.einsum(
        [left, ops.math.conj(right) if left.dtype is np.complex128 else right],
        "ik,jk->kij",
    )


def projector(ops, columns):
    return ops.math.batch_mat_mul_v2(columns, columns, adj_y=True)


@real_and_complex
def test_cholesky_gradient(dtype):
    def factor(scope, x):
        ops = Ops(scope)
        return ops.linalg.cholesky(projector(ops, x))

    check_gradient(factor, matrices((2, 3, 5), dtype), order=2)


@real_and_complex
@pytest.mark.parametrize("shape", [(4, 2), (2, 3)])
def test_full_qr_gradient(shape, dtype):
    def invariants(scope, x):
        ops = Ops(scope)
        q, r = ops.linalg.qr(x, full_matrices=True)
        return [q[:, :2], projector(ops, q[:, 2:]), r]

    check_gradient(invariants, matrices(shape, dtype), order=2)


@real_and_complex
@pytest.mark.parametrize(("shape", "full"), [((4, 2), True), ((2, 3), False)])
def test_svd_gradient(shape, full, dtype):
    def invariants(scope, x):
        ops = Ops(scope)
        s, u, v = ops.linalg.svd(x, full_matrices=full)
        return [s, outer(ops, u[:, :2], v[:, :2]), projector(ops, u[:, 2:])]

    check_gradient(invariants, matrices(shape, dtype), order=2)


@real_and_complex
def test_eigenvector_gradient(dtype):
    def invariants(scope, x):
        ops = Ops(scope)
        e, v = ops.linalg.self_adjoint_eig(x)
        return [e, outer(ops, v, v)]

    check_gradient(invariants, matrices((3, 3), dtype), order=2)


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-6), (np.float64, 1e-10)])
def test_a_polynomial_fit_is_accurate(scope, fast, dtype, error):
    x = np.linspace(0, 4, 200)
    matrix, rhs = np.vander(x, 6).astype(dtype), np.cos(x)[:, None].astype(dtype)
    expected = np.linalg.lstsq(np.float64(matrix), np.float64(rhs))[0]
    found = ow.generated.MatrixSolveLs.create(scope, matrix, rhs, 0.0, fast=fast)
    np.testing.assert_allclose(found.numpy(), expected, rtol=error)
    huge = ow.generated.MatrixSolveLs.create(scope, matrix * 2.0**70, rhs, 0.0)
    np.testing.assert_allclose(huge.numpy() * 2.0**70, expected, rtol=error)
