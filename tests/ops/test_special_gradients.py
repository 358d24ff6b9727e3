"""A parameter with no gradient is an error, never a silent zero."""

import pytest

import opwright as ow
from opwright.generated import Ops


@pytest.mark.parametrize(
    ("method", "others", "name"),
    [("zeta", [1.0], "x"), ("betainc", [1.0, 0.5], "a"), ("igamma_grad_a", [1.0], "a")],
)
def test_a_missing_derivative_is_named(method, others, name):
    ops = Ops(ow.Scope(ow.Graph()))
    parameter = ops.constant(2.0)
    y = getattr(ops.math, method)(parameter, *others)
    with pytest.raises(ow.UnimplementedError, match=f"no gradient for {name}"):
        ow.gradients([y], [parameter])
