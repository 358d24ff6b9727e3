"""Small models in each format, written without TensorFlow."""

import base64
import json

import numpy as np

import opwright as ow
from opwright.opdefs.schema.saved_model_pb2 import SavedModel

X = np.float32([[1, 2]])
WEIGHTS = np.float32([[1, -2], [3, -4]])
Y = X @ WEIGHTS


def linear_session():
    """Has `y = x @ w`, and "train" takes a step towards `y == 0`."""
    graph = ow.Graph()
    ops = ow.generated.Ops(ow.Scope(graph))
    x = ops.withName("x").placeholder(np.float32, shape=[None, 2])
    w = ops.withName("w").variable(np.zeros((2, 2), np.float32))
    y = ops.withName("y").math.mat_mul(x, ops.read_variable_op(w, np.float32))
    (slope,) = ow.gradients(ops.math.sum(y * y, [0, 1]), [w])
    ops.withName("train").assign_sub_variable_op(w, 0.05 * slope)
    words = ops.variable([b"", b"two\0", b"3" * 200])
    ops.withName("words").read_variable_op(words, ow.string)
    session = ow.Session(graph)
    session.run(ops.assign_variable_op(w, WEIGHTS))
    return session


def saved_model(folder):
    linear_session().save(folder, inputs={"x": "x"}, outputs={"y": "y"})
    return folder


def edit(folder, change):
    """Applies `change` to the first graph of a SavedModel."""
    file = folder / "saved_model.pb"
    model = SavedModel.FromString(file.read_bytes())
    change(model.meta_graphs[0])
    file.write_bytes(model.SerializeToString())
    return model


def checkpoint(folder, name="model.ckpt-7"):
    model = edit(saved_model(folder / "saved"), lambda g: g.ClearField("signature_def"))
    (folder / f"{name}.meta").write_bytes(model.meta_graphs[0].SerializeToString())
    for file in list((folder / "saved/variables").iterdir()):
        file.rename(folder / f"{name}{file.suffix}")
    (folder / "saved/saved_model.pb").unlink()
    return folder


def with_vocabulary(folder, asset):
    """A SavedModel that gives the line of `x` in its asset."""
    graph = ow.Graph()
    scope, ops = ow.Scope(graph), ow.generated
    table = ops.HashTableV2.create(scope, key_dtype=ow.string, value_dtype=np.int64)
    path = scope.withName("path").constant("/on/the/exporting/machine/words.txt")
    ops.InitializeTableFromTextFileV2.create(
        scope.withName("fill"), table, path, key_index=-2, value_index=-1
    )
    x = ops.Placeholder.create(scope, ow.string, shape=[])
    y = ops.LookupTableFindV2.create(scope, table, x, np.int64(-1))
    ow.Session(graph).save(folder, inputs={"x": x}, outputs={"y": y})

    def change(meta_graph):
        meta_graph.asset_file_def.add(filename=asset, tensor_info={"name": "path:0"})
        meta_graph.collection_def["saved_model_main_op"].node_list.value.append("fill")

    edit(folder, change)
    (folder / "assets").mkdir()
    (folder / "assets/words.txt").write_text("no\nyes\n")
    return folder


def text(value):
    return base64.b64encode(value.encode()).decode()


def js_node(name, op, *inputs, **attrs):
    attrs = {"T": {"type": "DT_FLOAT"}} | attrs
    return {"name": name, "op": op, "input": list(inputs), "attr": attrs}


def js_source(name, op="Const", dtype="DT_FLOAT"):
    return {"name": name, "op": op, "attr": {"dtype": {"type": dtype}}}


def js_fused(*steps):
    return {"list": {"s": list(map(text, steps))}}


def write_tfjs(folder, nodes, weights, shard_bytes=7, **extra):
    """`weights` are pairs of a manifest's entry and the stored bytes."""
    folder.mkdir(exist_ok=True)
    content = b"".join(stored for _, stored in weights)
    paths = []
    for start in range(0, len(content), shard_bytes):
        paths.append(f"shard{len(paths)}.bin")
        (folder / paths[-1]).write_bytes(content[start : start + shard_bytes])
    manifest = [{"paths": paths, "weights": [entry for entry, _ in weights]}]
    model = {"modelTopology": {"node": nodes}, "weightsManifest": manifest, **extra}
    (folder / "model.json").write_text(json.dumps(model))
    return folder


def js_weight(name, array):
    entry = {"name": name, "shape": list(array.shape), "dtype": array.dtype.name}
    return entry, array.tobytes()


def tfjs(folder):
    nodes = [
        js_source("x", "Placeholder"),
        js_source("w"),
        js_source("b"),
        js_node("y", "_FusedMatMul", "x", "w", "b", fused_ops=js_fused("BiasAdd")),
    ]
    weights = [js_weight("w", WEIGHTS), js_weight("b", np.float32([0, 0]))]
    return write_tfjs(folder, nodes, weights)


def frozen_graph(folder):
    folder.mkdir(exist_ok=True)
    linear_session().freeze(["y"]).save(folder / "graph.pb")
    return folder


FORMATS = [saved_model, checkpoint, tfjs, frozen_graph]
