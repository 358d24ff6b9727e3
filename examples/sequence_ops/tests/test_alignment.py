import numpy as np
import pytest
from sequence_ops import soft_dtw

import opwright as ow
from opwright.testing import check_op

COST = np.random.default_rng(0).random((3, 4))


def path_costs(cost):
    """The cost of every alignment."""
    if cost.size <= 1:
        return list(cost.ravel())
    rests = cost[1:], cost[:, 1:], cost[1:, 1:]
    return [cost[0, 0] + each for rest in rests for each in path_costs(rest)]


@pytest.mark.parametrize("cost", [COST, COST[:1], COST[:1, :1], COST.T])
@pytest.mark.parametrize("gamma", [0.1, 2.0])
def test_it_is_the_soft_minimum_over_all_alignments(cost, gamma):
    (distance,) = check_op(soft_dtw, cost, gamma, wrt=["cost"])
    expected = -gamma * np.logaddexp.reduce(-np.array(path_costs(cost)) / gamma)
    np.testing.assert_allclose(distance, expected)


def test_it_is_a_function_that_keeps_the_dtype():
    distance = soft_dtw(np.float32(COST), gamma=1e-9)
    assert distance.dtype == np.float32
    np.testing.assert_allclose(distance, min(path_costs(COST)), rtol=1e-6)


def test_bad_arguments_are_refused():
    with pytest.raises(ow.InvalidArgumentError, match="gamma must be above 0"):
        soft_dtw(COST, 0)
    with pytest.raises(ow.InvalidArgumentError, match="rank 2"):
        soft_dtw(COST[0])


@pytest.mark.parametrize("framework", ["torch", "jax", "tensorflow"])
def test_it_trains_in_each_framework(framework):
    pytest.importorskip(framework)
    check_op(soft_dtw, COST, 0.5, frameworks=[framework])
