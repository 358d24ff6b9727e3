"""Models that travel to and from TensorFlow."""

import numpy as np
import pytest

import opwright as ow
from tests.models import making
from tests.models.making import X, Y

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def tf():
    return pytest.importorskip("tensorflow")


def v1_answers(tf, folder, fetches, feeds):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        return session.run(fetches, feeds)


def test_tensorflow_loads_what_we_save(tf, tmp_path):
    folder = making.saved_model(tmp_path / "model")
    loaded = tf.saved_model.load(str(folder))
    assert np.array_equal(loaded.signatures["serving_default"](x=X)["y"], Y)
    assert np.array_equal(loaded.variables[0], making.WEIGHTS)
    y, words = v1_answers(tf, folder, ["y:0", "words:0"], {"x:0": X})
    assert (y.tolist(), words.tolist()) == (Y.tolist(), [b"", b"two\0", b"3" * 200])


def test_a_reference_as_an_output(tf, graph, ops, tmp_path):
    total, session = ops.variable_v2([], np.float32), ow.Session(graph)
    session.run(ops.assign(total, 1.0))
    step = ops.assign_add(total, 2.0)
    session.save(tmp_path, inputs={}, outputs={"first": step, "same": step})
    for call in (
        ow.load_model(tmp_path),
        tf.saved_model.load(str(tmp_path)).signatures["serving_default"],
    ):
        assert list(map(float, call().values())) == [3, 3]


def test_the_tensorflow_engine_restores_and_saves(tmp_path):
    model = ow.load_model(making.saved_model(tmp_path / "1"))
    with ow.Session(model.graph, engine="tensorflow") as session:
        session.run("train", {"x": X})
        session.save(tmp_path / "2", inputs={"x": "x"}, outputs={"y": "y"})
    assert np.allclose(ow.load_model(tmp_path)(x=X)["y"], Y / 2)


def test_shards_slices_and_every_dtype(tf, tmp_path):
    names = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16"
    numbers = tf.reshape(tf.range(1, 421), [3, 140])
    module = tf.Module()
    values = {
        name: tf.Variable(tf.cast(numbers, name))
        for name in [*names.split(), "float32", "float64", "complex64", "complex128"]
    } | {"string": tf.Variable("some text")}
    module.variables_ = list(values.values())
    read = tf.function(lambda: {k: v.value() for k, v in values.items()})
    policy = tf.train.experimental.MaxShardSizePolicy(700)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(module, tmp_path, read.get_concrete_function(), options)
    assert len(list(tmp_path.glob("variables/*.data-*"))) > 20
    for name, got in ow.load_model(tmp_path)().items():
        expected = np.asarray(
            values[name].numpy(), object if name == "string" else None
        )
        assert (got.dtype, got.tolist()) == (expected.dtype, expected.tolist())


def test_a_checkpoint_of_references_is_read_under_another_partition(tf, tmp_path):
    v1, values = tf.compat.v1, np.arange(9000 * 4, dtype=np.float32).reshape(9000, 4)

    def partitioned(count, axis):
        whole = v1.get_variable(
            "table",
            values.shape,
            partitioner=v1.fixed_size_partitioner(count, axis),
            use_resource=False,
        )
        tf.identity(whole, "whole")
        return whole, v1.train.Saver()

    prefix = str(tmp_path / "model.ckpt")
    with tf.Graph().as_default(), v1.Session() as session:
        parts, saver = partitioned(20, 0)
        session.run(list(map(v1.assign, parts, np.split(values, 20))))
        saver.save(session, prefix)
    assert np.array_equal(ow.load_model(tmp_path).run("whole"), values)
    with tf.Graph().as_default():
        partitioned(2, 1)[1].export_meta_graph(f"{prefix}.meta", as_text=True)
    model = ow.load_model(prefix)
    model.session.save(tmp_path / "again", inputs={}, outputs={"y": "whole"})
    assert np.array_equal(ow.load_model(tmp_path / "again")()["y"], values)
    assert np.array_equal(v1_answers(tf, tmp_path / "again", "whole:0", {}), values)


def test_tables_and_assets_survive_a_save(tf, tmp_path):
    (tmp_path / "words.txt").write_text("a\nb\nc\n")
    module, lookup = tf.Module(), tf.lookup
    index = lookup.TextFileIndex
    lines = (tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
    file = lookup.TextFileInitializer(str(tmp_path / "words.txt"), *lines)
    module.ids = lookup.StaticHashTable(file, -1)
    module.counts = lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    module.dense = lookup.experimental.DenseHashTable(tf.string, tf.int64, 0, "", "-")
    for table in (module.counts, module.dense):
        table.insert(["b"], tf.constant([10], tf.int64))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def count(x):
        for table in (module.counts, module.dense):
            table.insert(x, table.lookup(x) + 1)
        return {
            "y": tf.stack([t[x] for t in (module.ids, module.counts, module.dense)])
        }

    tf.saved_model.save(module, tmp_path / "1", count)
    (tmp_path / "words.txt").unlink()
    model = ow.load_model(tmp_path / "1")
    assert model(x=["b", "z"])["y"].tolist() == [[1, -1], [11, 1], [11, 1]]
    signature = model.signatures["serving_default"]
    model.session.save(
        tmp_path / "2", inputs=signature.inputs, outputs=signature.outputs
    )
    theirs = tf.saved_model.load(str(tmp_path / "2")).signatures["serving_default"]
    for again in (ow.load_model(tmp_path / "2"), theirs):
        y = again(x=tf.constant(["b", "z"]))["y"]
        assert np.array_equal(y, [[1, -1], [12, 2], [12, 2]])


def test_state_that_only_tensorflow_has_does_not_stop_a_load(tf, tmp_path):
    module = tf.Module()
    module.scale = tf.Variable(3.0)
    module.queue = tf.data.Dataset.range(3).map(lambda n: (n, n))
    module.table = tf.lookup.StaticHashTable(
        tf.data.experimental.DatasetInitializer(module.queue), -1
    )
    triple = tf.function(lambda x: {"y": x * module.scale})
    spec = tf.TensorSpec([], tf.float32)
    tf.saved_model.save(module, tmp_path, triple.get_concrete_function(spec))
    assert ow.load_model(tmp_path)(x=2.0) == {"y": 6}


def test_sparse_and_ragged_keys(tf, tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.sparse_placeholder(tf.float32)
        y = tf.RaggedTensor.from_row_splits(x.values, [0, 2, 2], validate=False)
        v1.saved_model.simple_save(session, str(tmp_path / "1"), {"x": x}, {"y": y})
    values, splits = ow.load_model(tmp_path)(x=([[0], [3]], [5.0, 6.0], [4]))["y"]
    assert (values.tolist(), splits.tolist()) == ([5, 6], [0, 2, 2])
