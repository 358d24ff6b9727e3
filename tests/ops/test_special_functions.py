"""What rows of the op table cannot say about the special functions."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.ops.op_type import builtin_op
from opwright.runtime.values.arrays import read_only


@pytest.mark.parametrize(
    ("method", "others", "name"),
    [("zeta", [1.0], "x"), ("betainc", [1.0, 0.5], "a"), ("igamma_grad_a", [1.0], "a")],
)
def test_a_missing_derivative_is_an_error_and_not_a_zero(method, others, name):
    ops = Ops(ow.Scope(ow.Graph()))
    parameter = ops.constant(2.0)
    y = getattr(ops.math, method)(parameter, *others)
    with pytest.raises(ow.UnimplementedError, match=f"no gradient for {name}"):
        ow.gradients([y], [parameter])


@pytest.mark.parametrize("extra", [-2, 0, 2])
def test_erf_around_the_threshold(extra):
    x = np.linspace(
        -5, 5, builtin_op("Erf").interfaces.lowering.threshold + extra, dtype=np.float32
    )
    x[:7] = np.nan, np.inf, -np.inf, 1e30, 1e-30, 0, -0.0
    x = read_only(x).reshape(2, -1).T
    erf = Ops(ow.Scope()).math.erf
    got, wide = erf(x).numpy(), erf(x.astype(np.float64)).numpy()
    np.testing.assert_allclose(got, wide, rtol=5e-7)
    assert np.nanmax(abs(got)) == 1
