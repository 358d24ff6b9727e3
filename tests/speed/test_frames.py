"""TensorFlow 1's own loops and branches become structured loops with its answers."""

import numpy as np
import pytest

import opwright as ow

from .helpers import floats

pytestmark = pytest.mark.slow


@pytest.fixture
def tf():
    tf = pytest.importorskip("tensorflow")
    tf.compat.v1.disable_control_flow_v2()
    with tf.Graph().as_default():
        yield tf
    tf.compat.v1.enable_control_flow_v2()


def recurrent(tf, x, lengths):
    def step(state, inputs):
        t, row = inputs
        new = tf.tanh(tf.concat([row, state], 1) @ floats(16, 8) / 4)
        return tf.compat.v1.where(t >= lengths, state, new)

    return tf.scan(step, (tf.range(tf.shape(x)[0]), x), tf.zeros_like(x[0]))


def nested(tf, x, lengths):
    def count_to(limit, step, y):
        ends = tf.while_loop(
            lambda i, _: i < limit, lambda i, y: (i + 1, step(i, y)), (0, y)
        )
        return ends[1]

    def outer(i, y):
        z = count_to(i, lambda _, z: tf.tanh(z + y), y)
        return tf.cond(
            i % 2 > 0, lambda: z * 0.5, lambda: count_to(2, lambda _, z: z - x[0], z)
        )

    return tf.cond(lengths[0] > 0, lambda: count_to(4, outer, x[0]), lambda: x[0] * 2)


@pytest.mark.parametrize("build", [recurrent, nested])
def test_loops_and_their_gradients(tf, build, tmp_path):
    x = tf.compat.v1.placeholder(tf.float32, [None, None, 8], "x")
    lengths = tf.compat.v1.placeholder(tf.int32, [None], "lengths")
    y = build(tf, x, lengths)
    names = [y.name, tf.convert_to_tensor(tf.gradients(y, x)[0]).name]
    (path := tmp_path / "graph.pb").write_bytes(
        x.graph.as_graph_def().SerializeToString()
    )
    session = ow.Session(ow.Graph.load(path))
    with tf.compat.v1.Session() as theirs:
        for steps, each in (1, [0]), (3, [0, 2]), (60, [60, 0, 17]):
            feeds = {"x:0": floats(steps, len(each), 8), "lengths:0": each}
            pairs = zip(
                session.run(names, feeds), theirs.run(names, feeds), strict=True
            )
            for got, wanted in pairs:
                np.testing.assert_allclose(got, wanted, 1e-4, 1e-4, strict=True)
    with ow.profile() as profile:
        session.run(y.name, feeds)
    remarks = {entry.remark for entry in profile.nodes if entry.op == "loop"}
    assert ("" if build is recurrent else "it holds another loop") in remarks
