import numpy as np
import pytest
from scipy.signal import lfilter
from sequence_ops import iir_filter
from sequence_ops.generated import IirFilter

import opwright as ow
from opwright.testing import check_op

B, A = np.array([0.5, -0.2, 0.1]), np.array([2.0, -0.9, 0.3])
X, ZI = np.random.default_rng(0).normal(size=7), np.array([0.3, -1.0])


@pytest.mark.parametrize("zi", [None, ZI])
@pytest.mark.parametrize("op", [iir_filter, IirFilter])
def test_values_and_gradients(op, zi):
    outputs = check_op(op, B, A, X, zi)
    expected = lfilter(B, A, X, zi=np.zeros(2) if zi is None else zi)
    for actual, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(actual, wanted)


def test_the_final_state_continues_the_signal():
    head = iir_filter(B, A, X[:3])
    tail = iir_filter(B, A, X[3:], zi=head.zf)
    np.testing.assert_allclose([*head.y, *tail.y], iir_filter(B, A, X).y)


def test_a_state_of_the_wrong_length_is_refused():
    with pytest.raises(ow.InvalidArgumentError, match=r"zi must have shape \(2,\)"):
        iir_filter(B, A, X, np.zeros(3))


def test_a_saved_graph_remembers_which_inputs_were_given(tmp_path):
    graph = ow.Graph()
    scope = ow.Scope(graph)
    state = IirFilter.create(scope, B, A, X[:3]).zf
    IirFilter.create(scope.withName("tail"), B, A, X[3:], state)
    graph.save(tmp_path / "filter.pb")

    loaded = ow.Graph.load(tmp_path / "filter.pb", ["sequence_ops.generated"])
    np.testing.assert_allclose(ow.Session(loaded).run("tail:0"), lfilter(B, A, X)[3:])


@pytest.mark.parametrize("framework", ["torch", "jax", "tensorflow"])
@pytest.mark.parametrize("zi", [None, ZI])
def test_it_trains_in_each_framework(framework, zi):
    pytest.importorskip(framework)
    check_op(iir_filter, B, A, X, zi, frameworks=[framework])
