import shutil
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from google.protobuf import text_format

import opwright as ow
from opwright.opdefs.schema.saved_model_pb2 import SaverDef
from opwright.runtime.formats import tensors
from tests.models import making
from tests.models.making import X, Y


def answer(path, **options):
    with ow.load_model(path, **options) as model:
        return model.run("y", {"x": X}).tolist()


@pytest.fixture
def saved(tmp_path):
    return making.saved_model(tmp_path / "model")


@pytest.mark.parametrize("make", making.FORMATS)
def test_each_format_loads_from_a_folder_with_any_name(make, tmp_path):
    assert answer(str(make(tmp_path / "mödel [1] *"))) == Y.tolist()


def test_a_signature_takes_and_gives_arrays_by_key(saved):
    model = ow.load_model(saved / "saved_model.pb")
    signature = model.signatures["serving_default"]
    assert signature.inputs["x"].shape == (None, 2)
    assert list(signature.outputs) == ["y"]
    for results in (model(x=X), model(X), signature(x=[[1, 2]])):
        assert results["y"].tolist() == Y.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model(), "needs the input 'x'"),
        (lambda model: model(x=X, self=1), r"no input 'self'; it has \['x'\]"),
        (lambda model: model(X, X), "takes its inputs by key: x"),
        (lambda model: model(x=[1.0]), r"takes float32 of shape \(None, 2\)"),
        (lambda model: model.signatures["serving"], "did you mean 'serving_default'"),
        (lambda model: model.close() or model(x=X), "closed"),
    ],
)
def test_a_wrong_call(saved, call, message):
    with pytest.raises(ow.OpError, match=message):
        call(ow.load_model(saved))


def test_defaults_unneeded_inputs_and_sparse_outputs(saved):
    def change(graph):
        signature = graph.signature_def["serving_default"]
        signature.defaults["x"].CopyFrom(tensors.write_tensor(X))
        signature.inputs["not needed"].name = "words:0"
        sparse = signature.outputs["sparse"].coo_sparse
        sparse.indices_tensor_name, sparse.values_tensor_name = "x:0", "y:0"
        sparse.dense_shape_tensor_name = "x:0"

    making.edit(saved, change)
    assert np.array_equal(ow.load_model(saved)()["sparse"], (X, Y, X))


def test_a_text_saved_model_may_have_fields_that_we_lack(saved):
    content = text_format.MessageToString(making.edit(saved, lambda graph: None))
    content = content.replace(
        "  saver_def {", "  object_graph_def { a: 1 } saver_def {"
    )
    (saved / "saved_model.pb").unlink()
    (saved / "saved_model.pbtxt").write_text(content, "utf-8-sig", newline="\r\n")
    assert answer(saved) == Y.tolist()


def test_the_highest_complete_version_is_loaded(tmp_path):
    session = making.linear_session()
    session.save(tmp_path / "10", inputs={}, outputs={})
    session.run("train", {"x": X})
    session.save(tmp_path / "9", inputs={}, outputs={})
    (tmp_path / "11").mkdir()
    assert answer(tmp_path) == Y.tolist() != answer(tmp_path / "9")


def test_tags_choose_among_graphs(saved):
    model = making.edit(saved, lambda graph: None)
    model.meta_graphs.append(model.meta_graphs[0])
    model.meta_graphs[1].meta_info_def.tags.append("gpu")
    (saved / "saved_model.pb").write_bytes(model.SerializeToString())
    assert ow.load_model(saved, tags="serve").tags == ("serve",)
    assert ow.load_model(saved, tags={"gpu", "serve"}).tags == ("serve", "gpu")
    for tags in (None, ["train"]):
        with pytest.raises(ow.OpError, match=r"\['serve'\] or \['serve', 'gpu'\]"):
            ow.load_model(saved, tags=tags)


@pytest.mark.parametrize("prefix", ["model.ckpt-7", ""])
@pytest.mark.parametrize("suffix", ["", ".meta", ".index", ".data-00000-of-00001"])
def test_a_checkpoint_is_named_by_its_prefix_or_any_file(tmp_path, prefix, suffix):
    making.checkpoint(tmp_path, prefix)
    assert answer(f"{tmp_path}/{prefix}{suffix}") == Y.tolist()


@pytest.mark.parametrize("recorded", ["/home/trainer/run/b-2", "C:\\\\run\\\\b-2"])
def test_the_latest_checkpoint_is_found_after_a_move(tmp_path, recorded):
    making.checkpoint(tmp_path, "b-2")
    (tmp_path / "b-2.meta").rename(tmp_path / "b.meta")
    (tmp_path / "b-3.index").write_bytes(b"unfinished")
    with pytest.raises(ow.OpError, match="several models; name one: b-2, b-3"):
        ow.load_model(tmp_path)
    (tmp_path / "checkpoint").write_text(f'model_checkpoint_path: "{recorded}"')
    assert answer(tmp_path) == answer(tmp_path / "checkpoint") == Y.tolist()


def test_a_missing_latest_checkpoint_is_named(tmp_path):
    making.checkpoint(tmp_path, "b-2")
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "/run/b-3"')
    for path in (tmp_path, tmp_path / "checkpoint"):
        with pytest.raises(ow.OpError, match=r"names 'b-3', which is missing.*: b-2"):
            ow.load_model(path)
    assert answer(tmp_path / "b-2") == Y.tolist()


@pytest.mark.parametrize("is_link", [False, True])
def test_a_broken_highest_version_is_named(tmp_path, is_link):
    making.saved_model(tmp_path / "1")
    if is_link:
        (tmp_path / "2").symlink_to("gone")
    else:
        (making.saved_model(tmp_path / "2") / "saved_model.pb").unlink()
    with pytest.raises(ow.OpError, match="version 2 has no saved_model"):
        ow.load_model(tmp_path)
    assert answer(tmp_path / "1") == Y.tolist()


@pytest.mark.parametrize("load", [ow.load_model, ow.Graph.load])
@pytest.mark.parametrize("content", [b"secret" * 999, "secret" * 999, [1] * 999])
def test_content_in_place_of_a_path_is_not_printed(load, content):
    with pytest.raises(ow.OpError, match="given by its path") as raised:
        load(content)
    assert len(str(raised.value)) < 150


def test_a_table_is_filled_from_its_asset_and_saved_without_it(tmp_path):
    model = ow.load_model(making.with_vocabulary(tmp_path / "1", "words.txt"))
    signature = model.signatures["serving_default"]
    model.session.save(
        tmp_path / "2", inputs=signature.inputs, outputs=signature.outputs
    )
    shutil.rmtree(tmp_path / "1")
    assert model(x="yes") == ow.load_model(tmp_path / "2")(x="yes") == {"y": 1}


@pytest.mark.parametrize("is_named", [True, False])
def test_a_checkpoints_vocabulary_is_looked_for_in_assets(tmp_path, is_named):
    def change(graph):
        graph.ClearField("asset_file_def")
        graph.collection_def.clear()
        graph.collection_def["asset_filepaths"].node_list.value.append("path:0")
        graph.collection_def["table_initializer"].node_list.value.append("fill")
        graph.graph_def.node.add(name="restore", op="NoOp")
        graph.saver_def.MergeFrom(
            SaverDef(restore_op_name="restore", version=SaverDef.V2)
        )

    saved = making.edit(making.with_vocabulary(tmp_path, "words.txt"), change)
    (tmp_path / "ckpt.meta").write_bytes(saved.meta_graphs[0].SerializeToString())
    shutil.copy(tmp_path / "assets/words.txt", tmp_path)
    if is_named:
        model = ow.load_model(tmp_path / "ckpt", assets=tmp_path / "assets")
        assert model(x="yes") == {"y": 1}
    else:
        model = ow.load_model(tmp_path / "ckpt")
        with pytest.raises(ow.FailedPreconditionError, match=r"words.txt.*assets="):
            model(x="yes")


def test_ops_that_no_call_reaches_do_not_stop_a_load(saved):
    def change(graph):
        graph.graph_def.node.add(name="reader", op="DeserializeIterator")
        restore = graph.saver_def.restore_op_name
        next(n for n in graph.graph_def.node if n.name == restore).input.append(
            "^reader"
        )
        graph.collection_def["legacy_init_op"].node_list.value.append("reader")

    making.edit(saved, change)
    assert answer(saved) == Y.tolist()


def test_each_session_of_a_models_graph_starts_from_the_saved_values(saved):
    model = ow.load_model(saved)
    model.run("train", {"x": X})
    assert model(x=X)["y"].tolist() != Y.tolist()
    assert ow.Session(model.graph).run("y", {"x": X}).tolist() == Y.tolist()
    assert np.array_equal(
        ow.Session(model.session.freeze(["y"])).run("y", {"x": X}), model(x=X)["y"]
    )


def test_threads_share_a_model_and_lose_no_update(graph, ops, tmp_path):
    step = ops.placeholder(np.int64, shape=[])
    total = ops.variable(np.int64(0))

    def add(amount):
        ops.assign_add_variable_op(total, amount)
        return amount * 2

    (twice,) = ops.stateful_partitioned_call([step], [np.int64], add)
    ops.withName("total").read_variable_op(total, np.int64)
    ow.Session(graph).save(tmp_path, inputs={"step": step}, outputs={"twice": twice})
    model = ow.load_model(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: int(model(step=n)["twice"]), range(400)))
    assert (results, model.run("total")) == (list(range(0, 800, 2)), sum(range(400)))


def large_saved_model(folder, values):
    graph = ow.Graph()
    ops = ow.generated.Ops(ow.Scope(graph))
    weights = ops.variable(ops.array.fill([values.size], values[0]))
    y = ops.read_variable_op(weights, np.float32)[-1]
    ow.Session(graph).save(folder, inputs={}, outputs={"y": y})


def large_tfjs(folder, values):
    nodes = [making.js_source("w"), making.js_node("y", "Identity", "w")]
    making.write_tfjs(folder, nodes, [making.js_weight("w", values)], 2**22)


def large_graph(folder, values):
    graph = ow.Graph()
    ow.Scope(graph).constant(values)
    graph.save(folder / "graph.pb")


@pytest.mark.parametrize("make", [large_saved_model, large_tfjs, large_graph])
def test_loading_holds_the_weights_once(make, tmp_path):
    values = np.ones(2**22, np.float32)
    make(tmp_path, values)
    ow.load_model(tmp_path)  # imports what loading needs
    tracemalloc.start()
    ow.load_model(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values.nbytes < peak < 1.1 * values.nbytes


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("net.tflite", b"\x1c\0\0\0TFL3", "a TensorFlow Lite model; load the Saved"),
        ("net.pb", b"\x1c\0\0\0TFL3", "a TensorFlow Lite model"),
        ("net.onnx", b"\x08\x01\x12\x02tf", "an ONNX model; export"),
        ("net", b"\x08\x08\x12\x07pytorch", "an ONNX model"),
        ("net.h5", b"\x89HDF\r\n", r"in HDF5; .*load_weights.*\.export\("),
        ("net.keras", b"", r"a Keras model; .*\.export\("),
        ("net.tar.gz", b"\x1f\x8b\x08", "an archive; unpack it"),
        ("net.pb", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (
            "model.json",
            b'{"modelTopology": {"model_config": {}}}',
            "layers model; conv",
        ),
        ("model.json", b'{"name": "x"}', "not a TensorFlow.js model.*modelTopology"),
        ("ckpt-1.index", b"", r"no ckpt-1\.meta.*no graph"),
    ],
)
def test_other_formats_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ow.OpError, match=f"{name}: .*{message}"):
        ow.load_model(tmp_path / name)


def test_a_keras_file_is_known_under_any_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.zip", "w") as archive:
        archive.writestr("metadata.json", "{}")
    with pytest.raises(ow.OpError, match="is a Keras model"):
        ow.load_model(tmp_path / "net.zip")


@pytest.mark.parametrize(
    "part", ["fingerprint.pb", "variables", "variables/variables.index"]
)
def test_a_part_of_a_saved_model_stands_for_it(saved, part):
    (saved / "fingerprint.pb").write_bytes(b"\x08\x01")
    assert np.array_equal(ow.load_model(saved / part)(x=X)["y"], Y)


def test_what_is_not_there(saved, tmp_path):
    shutil.rmtree(saved / "variables")
    for path, message in [
        (tmp_path / "absent", "absent: No such file"),
        (tmp_path, "holds no model"),
        (saved, r"variables/variables\.index is missing"),
    ]:
        with pytest.raises(ow.OpError, match=message):
            ow.load_model(path)
