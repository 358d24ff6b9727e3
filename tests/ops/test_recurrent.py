"""The gradients of BlockLSTM, which flow from only two of its outputs."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import BlockLSTM, BlockLSTMV2, Ops
from opwright.testing import check_gradient

SHAPES = (3, 2, 1), (2, 2), (2, 2), (3, 8), (2,), (2,), (2,), (8,)
RANDOM = np.random.default_rng(0)
INPUTS = [RANDOM.normal(size=shape).astype(np.float32) for shape in SHAPES]


@pytest.mark.parametrize("op", [BlockLSTM, BlockLSTMV2])
@pytest.mark.parametrize(
    ("steps", "attrs"), [(2, {}), (3, {"use_peephole": True, "cell_clip": 0.75})]
)
def test_agree_with_finite_differences(op, steps, attrs):
    def states(scope, *inputs):
        run = op.create(scope, steps, *inputs, **attrs)
        return [run.cs, run.h]

    check_gradient(states, *INPUTS)


def test_a_gate_has_no_gradient():
    def gate(scope, *inputs):
        return BlockLSTM.create(scope, 3, *inputs).f

    with pytest.raises(ow.UnimplementedError, match="only the outputs cs and h"):
        check_gradient(gate, *INPUTS)


@pytest.mark.slow
def test_agree_with_tensorflow():
    tf = pytest.importorskip("tensorflow")
    names = "x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b"
    attrs = {"use_peephole": True, "cell_clip": -1.0}
    theirs = dict(zip(names, map(tf.Variable, INPUTS), strict=True))
    with tf.GradientTape() as tape:
        h = tf.raw_ops.BlockLSTM(seq_len_max=3, **theirs, **attrs).h

    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    ours = list(map(ops.constant, INPUTS))
    grads = ow.gradients(ops.nn.block_lstm(3, *ours, **attrs).h, ours)
    expected = tape.gradient(h, list(theirs.values()))
    for got, wanted in zip(ow.Session(graph).run(grads), expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-6)
