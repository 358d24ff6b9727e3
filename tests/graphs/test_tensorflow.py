"""Graphs that travel to and from TensorFlow."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

import opwright as ow
from tests.graphs import programs
from tests.graphs.programs import ANSWERS, FEEDS, graph_of

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def tf():
    return pytest.importorskip("tensorflow")


def run_imported(tf, path, feeds, initializers=()):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        graph_def = tf.compat.v1.GraphDef.FromString(path.read_bytes())
        tf.import_graph_def(graph_def, name="")
        session.run([o for o in graph.get_operations() if o.type in initializers])
        return [session.run("y:0", feeds) for _ in range(2)][-1]


@pytest.mark.parametrize("program", ANSWERS)
def test_tensorflow_imports_what_we_save(tf, program, tmp_path):
    graph_of(program).save(tmp_path / "graph.pb")
    result = run_imported(tf, tmp_path / "graph.pb", FEEDS, ["AssignVariableOp"])
    assert result.tolist() == ANSWERS[program]


@pytest.mark.parametrize("program", ANSWERS)
def test_the_engine_runs_built_and_loaded_graphs(program, tmp_path):
    graph_of(program).save(tmp_path / "graph.pb")
    for graph in (graph_of(program), ow.Graph.load(tmp_path / "graph.pb")):
        with ow.Session(graph, engine="tensorflow") as session:
            for _ in range(2):
                assert session.run("y", FEEDS).tolist() == ANSWERS[program]


def test_the_engine_follows_a_growing_graph(graph, ops):
    session, counter = ow.Session(graph, engine="tensorflow"), ops.variable(1)
    session.run(ops.assign_add_variable_op(counter, 1))
    value = ops.read_variable_op(counter, np.int32)
    assert session.run([value * 10, ops.constant("a")]) == [20, b"a"]
    assert ow.Session(session.freeze([value])).run(value.name) == 2


def test_tensorflow_imports_a_frozen_loop(tf, tmp_path):
    session = ow.Session(graph_of(programs.variables_in_a_loop))
    session.freeze(["y"]).save(tmp_path / "frozen.pb")
    assert run_imported(tf, tmp_path / "frozen.pb", FEEDS).tolist() == [21, 24]


def test_the_engines_errors_are_ours(graph, ops):
    index = ops.placeholder(np.int32)
    picked = ops.withName("pick").array.gather([1], index, 0)
    with pytest.raises(ow.InvalidArgumentError, match="node 'pick'"):
        ow.Session(graph, engine="tensorflow").run(picked, {index: 3})


def test_wrappers_of_tensorflows_ops_run_and_python_kernels_do_not(graph, ops):
    library = ow.load_ops("""
    op { name: "StringToHashBucketStrong" input_arg { name: "input" type: DT_STRING }
         output_arg { name: "output" type: DT_INT64 }
         attr { name: "num_buckets" type: "int" }
         attr { name: "key" type: "list(int)" } }
    op { name: "Doubled" input_arg { name: "x" type: DT_INT64 }
         output_arg { name: "y" type: DT_INT64 } }
    """)
    ow.kernel("Doubled", library=library)(lambda x: x * 2)
    bucket = library.StringToHashBucketStrong(ops.scope, "a", 1, [1, 2])
    doubled = library.Doubled(ops.scope, bucket)
    session = ow.Session(graph, engine="tensorflow")
    assert session.run(bucket) == 0
    assert session.run(doubled + 1, {doubled: 4}) == 5
    with pytest.raises(ow.UnimplementedError, match=r"\(Doubled\) is not an op of"):
        session.run(doubled)


WORKER = """
import sys, tensorflow as tf
cluster = tf.train.ClusterSpec({"worker": sys.argv[2:]})
server = tf.distribute.Server(cluster, job_name="worker", task_index=int(sys.argv[1]))
print("ready", flush=True)
sys.stdin.read()
"""


def free_addresses(count):
    with ExitStack() as stack:
        held = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [f"127.0.0.1:{stack.enter_context(s).getsockname()[1]}" for s in held]


@pytest.fixture
def cluster():
    addresses = free_addresses(2)
    with ExitStack() as stack:
        workers = []
        for task in "01":
            command = [sys.executable, "-c", WORKER, task, *addresses]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            workers.append(stack.enter_context(subprocess.Popen(command, **pipes)))
            stack.callback(workers[-1].kill)
        assert [worker.stdout.readline().strip() for worker in workers] == [
            b"ready"
        ] * 2
        yield f"grpc://{addresses[0]}"


def test_two_workers_each_do_their_part(tf, graph, ops, cluster):
    x = ops.placeholder(np.float32, shape=[2, 2])
    first, second = (ops.withDevice(f"/job:worker/task:{task}") for task in "01")
    square = first.withName("square").math.mat_mul(x, x)
    total = second.withName("total").math.sum(square, [0, 1])
    metadata = tf.compat.v1.RunMetadata()
    with ow.Session(graph, engine="tensorflow", target=cluster) as session:
        assert session.run(total, {x: [[1, 2], [3, 4]]}, metadata=metadata) == 54
    placed = {
        node.node_name: device.device
        for device in metadata.step_stats.dev_stats
        for node in device.node_stats
    }
    assert "task:0" in placed["square"]
    assert "task:1" in placed["total"]


def test_a_frozen_resnet50_matches(tf, tmp_path):
    keras = pytest.importorskip("keras")
    from tensorflow.python.framework import convert_to_constants

    keras.utils.set_random_seed(0)
    model = keras.applications.ResNet50(weights=None, classifier_activation=None)
    image = np.random.default_rng(0).random((1, 224, 224, 3), np.float32)
    traced = tf.function(model).get_concrete_function(tf.TensorSpec(image.shape))
    frozen = convert_to_constants.convert_variables_to_constants_v2(traced)
    (tmp_path / "net.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    session = ow.Session(ow.Graph.load(tmp_path / "net.pb"))
    logits = session.run(frozen.outputs[0].name, {frozen.inputs[0].name: image})
    expected = model(image).numpy()
    np.testing.assert_allclose(logits, expected, atol=1e-4 * abs(expected).max())
