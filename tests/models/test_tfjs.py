import json

import numpy as np
import pytest

import opwright as ow
from tests.models import making
from tests.models.making import js_fused, js_node, js_source, js_weight, text

IMAGE = np.linspace(-4, 4, 8, dtype=np.float32).reshape(1, 2, 2, 2)
BIAS, SLOPE = np.float32([1, -1]), np.float32([0.5, 3])
WINDOW = {"strides": {"list": {"i": ["1"] * 4}}, "padding": {"s": text("SAME")}}
FUSED = {
    "_FusedConv2D": (IMAGE, 2 * np.eye(2).reshape(1, 1, 2, 2), WINDOW),
    "FusedDepthwiseConv2dNative": (IMAGE, np.full((1, 1, 2, 1), 2), WINDOW),
    "_FusedMatMul": (IMAGE.reshape(4, 2), 2 * np.eye(2), {"transpose_b": {"b": True}}),
}
ACTIVATIONS = {
    "NoOp": lambda y: y,
    "Relu": lambda y: np.maximum(y, 0),
    "Relu6": lambda y: np.clip(y, 0, 6),
    "Elu": lambda y: np.where(y > 0, y, np.expm1(y)),
    "LeakyRelu": lambda y: np.where(y > 0, y, y / 4),
    "Prelu": lambda y: np.where(y > 0, y, y * SLOPE),
    "Sigmoid": lambda y: 1 / (1 + np.exp(-y)),
    "Tanh": np.tanh,
}


def in_function(node):
    """A model's keys that make `node` the body of the function "f"."""
    signature = {
        "name": "f",
        "inputArg": [{"name": name, "type": "DT_FLOAT"} for name in node["input"]],
        "outputArg": [{"name": "result", "type": "DT_FLOAT"}],
    }
    return {"signature": signature, "nodeDef": [node], "ret": {"result": "y:output:0"}}


@pytest.mark.parametrize("is_called", [False, True])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("op", FUSED)
def test_fused_ops_are_spelled_out(tmp_path, op, activation, is_called):
    x, w, attrs = FUSED[op]
    arrays = {"w": np.float32(w), "b": BIAS} | (
        {"slope": SLOPE} if activation == "Prelu" else {}
    )
    steps = {
        "fused_ops": js_fused("BiasAdd", activation),
        "leakyrelu_alpha": {"f": 0.25},
    }
    fused = js_node("y", op, "x", *arrays, **attrs, **steps)
    nodes = [js_source("x", "Placeholder"), *map(js_source, arrays)]
    topology = {"node": [*nodes, fused]}
    if is_called:
        topology = {
            "node": [*nodes, js_node("y", "f", "x", *arrays)],
            "library": {"function": [in_function(fused)]},
        }
    weights = list(map(js_weight, arrays, arrays.values()))
    making.write_tfjs(tmp_path, [], weights, modelTopology=topology)
    got = ow.load_model(tmp_path)(x=x)["y"]
    assert np.allclose(got, ACTIVATIONS[activation](2 * x + BIAS), atol=1e-6)


def test_an_unknown_fusion_stops_only_a_run(tmp_path):
    fused = js_node("y", "_FusedMatMul", "x", "x", fused_ops=js_fused("Novel"))
    nodes = [js_source("x", "Placeholder"), fused, js_node("z", "Prelu", "x", "x")]
    model = ow.load_model(making.write_tfjs(tmp_path, nodes, []))
    assert model.run("z", {"x": [-2.0, 3.0]}).tolist() == [4, 3]
    with pytest.raises(ow.UnimplementedError, match="_FusedMatMul"):
        model(x=[[1.0]])


def quantized(kind):
    return {"quantization": {"dtype": kind, "min": -1.4, "scale": 0.5}}


@pytest.mark.parametrize(
    ("entry", "stored", "dtype", "expected"),
    [
        (quantized("uint8"), np.uint8([0, 255]), "DT_FLOAT", np.float32([-1.4, 126.1])),
        (
            quantized("uint16"),
            np.uint16([1, 300]),
            "DT_FLOAT",
            np.float32([-0.9, 148.6]),
        ),
        (quantized("float16"), np.float16([0.5, 9]), "DT_FLOAT", np.float32([0.5, 9])),
        (
            quantized("uint8") | {"dtype": "int32"},
            np.uint8([1, 4]),
            "DT_INT32",
            np.int32([-1, 1]),
        ),
        ({"dtype": "int32"}, np.int32([-1, 7]), "DT_INT64", np.int64([-1, 7])),
        ({"dtype": "bool"}, np.uint8([0, 1]), "DT_BOOL", np.array([False, True])),
        (
            {"dtype": "complex64"},
            np.float32([1, 2, 3, 4]),
            "DT_COMPLEX64",
            np.complex64([1 + 2j, 3 + 4j]),
        ),
        (
            {"dtype": "string"},
            np.uint8([0] * 4 + [1, 0, 0, 0, 97]),
            "DT_STRING",
            np.array([b"", b"a"], object),
        ),
    ],
)
def test_weights_across_shards(tmp_path, entry, stored, dtype, expected):
    entry = {"name": "w", "shape": [2], "dtype": "float32"} | entry
    nodes = [js_source("w", dtype=dtype)]
    model = ow.load_model(
        making.write_tfjs(tmp_path, nodes, [(entry, stored.tobytes())], 3)
    )
    model.graph.save(tmp_path / "graph.pb")
    for got in (model.run("w"), ow.load_model(tmp_path / "graph.pb").run("w")):
        assert (got.dtype, got.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.parametrize("is_input", [False, True], ids=["by name", "by resourceId"])
def test_the_initializer_fills_tables(tmp_path, is_input):
    def typed(*names):
        return {name: {"type": "DT_INT32"} for name in names}

    table = js_node("table", "HashTableV2", **typed("key_dtype", "value_dtype"))
    fill = js_node(
        "fill", "LookupTableImportV2", "table", "k", "v", **typed("Tin", "Tout")
    )
    constants = [js_source(name, dtype="DT_INT32") for name in "kv"]
    extra = {"modelInitializer": {"node": [table, *constants, fill]}}
    if is_input:
        table = js_source("table", "Placeholder", "DT_RESOURCE")
        handle = {"table": {"name": "table:0", "resourceId": 7}}
        extra["initializerSignature"] = {"outputs": handle}
        extra["signature"] = {"inputs": handle | {"x": {"name": "x:0"}}}
    find = js_node("y", "LookupTableFindV2", "table", "x", "x", **typed("Tin", "Tout"))
    nodes = [table, js_source("x", "Placeholder", "DT_INT32"), find]
    weights = [js_weight("k", np.int32([1, 2])), js_weight("v", np.int32([10, 20]))]
    model = ow.load_model(making.write_tfjs(tmp_path, nodes, weights, **extra))
    assert [model(x=key)["y"] for key in (2, 3)] == [20, 3]


@pytest.mark.parametrize("nest", [lambda x: x, lambda x: {"userDefinedMetadata": x}])
def test_the_declared_signature(tmp_path, nest):
    file = making.tfjs(tmp_path) / "model.json"
    signature = {"inputs": {"in:0": {"name": "x:0"}}, "outputs": {"y:0": {}}}
    model = json.loads(file.read_text()) | nest({"signature": signature})
    model["modelTopology"]["node"][-1]["attr"]["fused_ops"]["list"]["s"] = [
        [*b"BiasAdd"]
    ]
    file.write_text(json.dumps(model), "utf-8-sig")
    assert np.array_equal(ow.load_model(file)(**{"in:0": making.X})["y:0"], making.Y)


@pytest.mark.parametrize("own", [{"floatVal": [3]}, {"tensorContent": "AABAQA=="}])
def test_a_const_in_a_function_may_hold_its_value(tmp_path, own):
    function = in_function(js_node("y", "Mul", "x", "w:output:0") | {"input": ["x"]})
    constant = js_source("w")
    constant["attr"]["value"] = {"tensor": {"dtype": "DT_FLOAT", **own}}
    function["nodeDef"] = [constant, js_node("y", "Mul", "x", "w:output:0")]
    function["ret"] = {"result": "y:z:0"}
    nodes = [js_source("x", "Placeholder"), js_source("w"), js_node("y", "f", "x")]
    topology = {"node": nodes, "library": {"function": [function]}}
    weights = [js_weight("w", np.float32(100))]
    making.write_tfjs(tmp_path, [], weights, modelTopology=topology)
    assert ow.load_model(tmp_path)(x=[2.0])["y"].tolist() == [6]


def test_a_declared_input_may_have_no_node(tmp_path):
    nodes = [js_source("x", "Placeholder"), js_node("y", "Neg", "x")]
    inputs = {"x": {"name": "x:0"}, "ids": {"name": "ids:0", "dtype": "DT_INT32"}}
    signature = {"inputs": inputs, "outputs": {"y": {"name": "y:0"}}}
    model = ow.load_model(making.write_tfjs(tmp_path, nodes, [], signature=signature))
    assert model(x=1.0) == model(x=1.0, ids=np.int32([1, 2])) == {"y": -1}
