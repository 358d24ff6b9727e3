import numpy as np
import pytest
from transformer_ops.generated import AddRMSNorm, RMSNorm

import opwright as ow
from opwright.generated import Ops
from opwright.testing import check_op

X, RESIDUAL = np.random.default_rng(0).normal(size=(2, 2, 3, 4))
GAIN = np.array([1.0, -2.0, 0.5, 3.0])


def by_formula(x, epsilon=1e-6):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * GAIN


@pytest.mark.parametrize("x", [X, X[0, 0], X[:, ::2], X[:0]])
def test_rms_norm_and_its_gradients(x):
    (y,) = check_op(RMSNorm, x, GAIN, epsilon=0.25, gradient_order=2)
    np.testing.assert_allclose(y, by_formula(x, 0.25))


def test_large_float32_values_do_not_overflow():
    y = RMSNorm(ow.Scope(), np.float32([3e30, -3e30]), [1, 1]).numpy()
    np.testing.assert_allclose(y, [1, -1])


def test_bad_arguments_are_refused():
    with pytest.raises(ow.InvalidArgumentError, match=r"gain must have shape \(4,\)"):
        RMSNorm(ow.Scope(), X, GAIN[:3])
    with pytest.raises(ow.InvalidArgumentError, match="epsilon must not be negative"):
        RMSNorm(ow.Scope(), X, GAIN, epsilon=-1)


def test_the_composite_gets_its_gradient_from_its_parts():
    y, total = check_op(AddRMSNorm, X, RESIDUAL, GAIN)
    np.testing.assert_allclose(total, X + RESIDUAL)
    np.testing.assert_allclose(y, by_formula(X + RESIDUAL))


def test_it_mixes_with_built_in_ops_in_a_saved_graph(tmp_path):
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    x = ops.withName("x").array.placeholder(np.float64, shape=[None, 3, 4])
    ops.withName("y").nn.relu(RMSNorm(ops.scope, x, GAIN))
    graph.save(tmp_path / "model.pb")

    loaded = ow.Graph.load(tmp_path / "model.pb", ["transformer_ops.generated"])
    y = ow.Session(loaded).run("y:0", {"x:0": X})
    np.testing.assert_allclose(y, np.maximum(by_formula(X), 0))
