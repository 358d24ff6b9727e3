"""Large inputs take other routes through some math kernels, to the same answers."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.compute.sums import LARGE, SHORT
from opwright.runtime.kernels.math.logic import BRANCHLESS_FROM
from opwright.runtime.kernels.math.matmul import BLAS_FROM
from opwright.runtime.values.arrays import read_only
from tests.ops.variations import assert_matches

math = Ops(ow.Scope()).math


def layouts(array):
    return read_only(array), np.asfortranarray(array), np.repeat(array, 2, 0)[::2]


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    "shape",
    [(LARGE - 1, 1, 1), (LARGE // SHORT, 1, SHORT), (64, 4, SHORT + 1), (700, 4, 3)],
)
def test_reductions(name, dtype, shape):
    x = np.random.default_rng(0).uniform(1, 2, shape).astype(dtype)
    x[-1, -1, -1] = np.nan
    for axes in [(), (0,), (1,), (2,), (0, 1), (1, 2), (0, 2), (0, 1, 2)]:
        expected = getattr(np, name)(x.astype(np.float64), axes)
        for laid_out in layouts(x):
            assert_matches(getattr(math, name)(laid_out, axes).numpy(), expected)


@pytest.mark.parametrize("size", [BRANCHLESS_FROM - 1, BRANCHLESS_FROM])
@pytest.mark.parametrize(
    "name", ["bool", "int8", "bfloat16", "float32", "float64", "complex128"]
)
def test_select_keeps_every_bit(size, name):
    random, dtype = np.random.default_rng(0), getattr(ow, name)
    condition = random.random((size, 1)) < 0.5
    with np.errstate(invalid="ignore"):
        t, e = random.choice([0, -0.0, -3, np.inf, np.nan], (2, size, 2)).astype(dtype)
    for laid_out in layouts(t):
        for pair in [(laid_out, e), (laid_out, e[0, 0]), (t[0, 0], e[0])]:
            chosen = math.select(condition, *pair).numpy()
            assert chosen.tobytes() == np.where(condition, *pair).tobytes()


@pytest.mark.parametrize("inner", [BLAS_FROM // 2 - 1, BLAS_FROM // 2])
@pytest.mark.parametrize(
    "dtype, bits", [(np.uint8, 8), (np.int32, 20), (np.int64, 22), (np.int64, 26)]
)
def test_integer_products_are_exact(inner, dtype, bits):
    random = np.random.default_rng(0)
    a, b = random.integers(-(2**bits), 2**bits // 8, (2, 2, inner)).astype(dtype)
    for laid_out in layouts(a):
        assert_matches(math.mat_mul(laid_out, b, transpose_b=True).numpy(), a @ b.T)


def test_cubes():
    x = np.array([-2.5, -0.0, 1e200, -np.inf, np.nan])
    assert_matches(math.pow(x, 3).numpy(), math.pow(x, [3]).numpy())
