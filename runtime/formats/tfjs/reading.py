"""Reads a model.json: a GraphDef as JSON, a signature, and where the weights lie."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from google.protobuf import json_format

from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.graph_pb2 import GraphDef, NodeDef
from opwright.opdefs.schema.saved_model_pb2 import SignatureDef
from opwright.opdefs.schema.types_pb2 import DT_FLOAT, DT_RESOURCE
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.folder import Folder
from opwright.runtime.formats.meta_graph import DEFAULT_SIGNATURE, MetaGraph, Setup
from opwright.runtime.formats.tfjs import fused, weights
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require

_LAYERS_MODEL = (
    "is a TensorFlow.js layers model; convert the Keras model that it came from with "
    'model.export("folder"), or run it with tf.loadLayersModel in TensorFlow.js'
)
_INITIALIZER = "initializer/"  # starts the names of the nodes that fill tables
# The errors that JSON with another structure causes.
_MALFORMED = (
    json_format.Error,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def read(folder: Folder, name: str) -> list[MetaGraph]:
    """The graph of the model whose main file is `name`."""
    with folder.open(name) as file:
        content = files.contents(file)
    try:
        return [_meta_graph(json.loads(content, object_hook=_modernized), folder)]
    except OpError:
        raise
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InvalidArgumentError(
            f"is damaged, or is not a TensorFlow.js model: {cause[:300]}"
        ) from None


def _modernized(item: dict[str, Any]) -> dict[str, Any]:
    """Converts to base64 the strings that early converters wrote as lists of bytes."""

    def spelled(value: Any) -> Any:
        if not (value and isinstance(value, list)):
            return value
        if isinstance(value[0], int):
            return base64.b64encode(bytes(value)).decode()
        return list(map(spelled, value))

    return item | {"s": spelled(item["s"])} if "s" in item else item


def _meta_graph(model: Mapping[str, Any], folder: Folder) -> MetaGraph:
    topology = model["modelTopology"]
    is_layers = "model_config" in topology or "class_name" in topology
    require(not is_layers and model.get("format") != "layers-model", _LAYERS_MODEL)
    graph_def = _parsed(topology, GraphDef())
    require(graph_def.node, "holds no graph")
    metadata = model.get("userDefinedMetadata") or {}
    declared = model.get("signature") or metadata.get("signature") or {}
    signature = _signature(declared, graph_def.node)
    initializer = _parsed(model.get("modelInitializer") or {}, GraphDef())
    setup = Setup([_INITIALIZER + node.name for node in _ends(initializer.node)])
    _merge(initializer, graph_def)
    _add_unused_inputs(signature, graph_def)
    _connect_tables(model, declared, signature, graph_def)
    fused.unfuse(graph_def)
    stored = weights.read(folder, model.get("weightsManifest") or ())
    constants = dict(_constants(graph_def.node, stored))
    for function in graph_def.library.function:
        # A function's node may share its name with a weight of the main graph.
        stripped = [node for node in function.node_def if not _holds_value(node)]
        inner = dict(_constants(stripped, stored))
        for node in function.node_def:
            if node.name in inner:
                node.attr["value"].tensor.CopyFrom(
                    tensors.write_tensor(inner[node.name])
                )
    signatures = {DEFAULT_SIGNATURE: signature}
    return MetaGraph(graph_def, (), signatures, setup, constants=constants)


def _parsed(item: Any, message: files.M) -> files.M:
    return json_format.ParseDict(item, message, ignore_unknown_fields=True)


def _signature(declared: Mapping[str, Any], nodes: Iterable[NodeDef]) -> SignatureDef:
    """The declared signature, or else one from the placeholders to the unread nodes."""
    signature = _parsed(declared, SignatureDef())
    placeholders = [node for node in nodes if node.op == "Placeholder"]
    ends = [node for node in _ends(nodes) if node.input and node.op != "NoOp"]
    for side, implied in ((signature.inputs, placeholders), (signature.outputs, ends)):
        for key in list(side) or [node.name for node in implied]:
            side[key].name = side[key].name or key
    return signature


def _add_unused_inputs(signature: SignatureDef, graph_def: GraphDef) -> None:
    """The converter prunes an input that nothing reads, but still declares it."""
    known = {node.name for node in graph_def.node}
    for _, x in sorted(signature.inputs.items()):
        if (name := _node_of(x.name)) not in known:
            known.add(name)
            node = graph_def.node.add(name=name, op="Placeholder")
            node.attr["dtype"].type = x.dtype or DT_FLOAT
            node.attr["shape"].shape.unknown_rank = True


def _ends(nodes: Iterable[NodeDef]) -> list[NodeDef]:
    read = {_node_of(x) for node in nodes for x in node.input}
    return [node for node in nodes if node.name not in read]


def _node_of(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]


def _merge(initializer: GraphDef, graph_def: GraphDef) -> None:
    """Adds the graph that fills the tables. A table in both is one, by its name."""
    for node in (*graph_def.node, *initializer.node):
        if node.op.startswith("HashTable") and not node.attr["shared_name"].s:
            node.attr["shared_name"].s = node.name.encode()
    for node in initializer.node:
        node.name = _INITIALIZER + node.name
        node.input[:] = [
            f"^{_INITIALIZER}{x[1:]}" if x.startswith("^") else _INITIALIZER + x
            for x in node.input
        ]
    graph_def.node.extend(initializer.node)
    known = {function.signature.name for function in graph_def.library.function}
    graph_def.library.function.extend(
        each
        for each in initializer.library.function
        if each.signature.name not in known
    )


def _connect_tables(
    model: Mapping[str, Any],
    declared: Mapping[str, Any],
    signature: SignatureDef,
    graph_def: GraphDef,
) -> None:
    """Connects each input with a `resourceId` to the initializer's table."""
    outputs = (model.get("initializerSignature") or {}).get("outputs", {})
    tables = {y.get("resourceId"): y.get("name", key) for key, y in outputs.items()}
    nodes = {node.name: node for node in graph_def.node}
    for key, x in declared.get("inputs", {}).items():
        if x.get("resourceId") is not None:
            node = nodes[_node_of(signature.inputs.pop(key).name)]
            table = _INITIALIZER + tables[x["resourceId"]]
            attrs = {"T": AttrValue(type=DT_RESOURCE)}
            node.CopyFrom(
                NodeDef(name=node.name, op="Identity", input=[table], attr=attrs)
            )


def _holds_value(node: NodeDef) -> bool:
    """Whether the converter left a Const's elements in the node, or it has none."""
    if "value" not in node.attr:
        return False
    tensor = node.attr["value"].tensor
    fields = {field.name for field, _ in tensor.ListFields()}
    is_empty = any(dim.size == 0 for dim in tensor.tensor_shape.dim)
    return is_empty or bool(fields - {"dtype", "tensor_shape", "version_number"})


def _constants(
    nodes: Iterable[NodeDef], stored: Mapping[str, Array]
) -> Iterable[tuple[str, Array]]:
    """The weights of Const nodes, in their own dtypes, which JavaScript may lack."""
    for node in nodes:
        if node.op != "Const":
            continue
        name = (
            node.name if node.name in stored else node.name.removeprefix(_INITIALIZER)
        )
        if name not in stored and _holds_value(node):
            continue
        require(name in stored, f"its manifest has no weight for the node {name!r}")
        dtype = node.attr["dtype"].type or node.attr["value"].tensor.dtype
        node.attr["dtype"].type = dtype
        with np.errstate(all="ignore"):
            storage = tensors.storage_of(tensors.read_dtype(dtype))
            require(
                (storage.kind == "O") == (stored[name].dtype.kind == "O"),
                f"the weight {name!r} is not of its node's dtype",
            )
            yield node.name, read_only(stored[name].astype(storage, copy=False))
