"""Reads which of a model's variables are trainable.

TensorFlow keeps that outside the graph. It is copied to an attr of each variable's
node, so that it lasts through any later save.
"""

from __future__ import annotations

from collections.abc import Iterator

from google.protobuf.message import DecodeError

from opwright.opdefs.schema.graph_pb2 import NodeDef
from opwright.opdefs.schema.saved_model_pb2 import (
    MetaGraphDef,
    SavedObjectGraph,
    VariableDef,
)
from opwright.runtime.formats.graphdef.resolver import node_def_of
from opwright.runtime.formats.tensors import read_dtype
from opwright.runtime.graph.operation import Operation
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import InvalidArgumentError

TRAINABLE_ATTR = "_opwright_trainable"
_VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")


def is_trainable(variable: Operation) -> bool:
    """The flag that a variable's file gave it, or else whether it holds floats."""
    node = node_def_of(variable)
    if node is not None and TRAINABLE_ATTR in node.attr:
        return node.attr[TRAINABLE_ATTR].b
    return dtypes.is_inexact(variable.attrs["dtype"])


def mark_variables(graph: MetaGraphDef) -> None:
    """Sets `TRAINABLE_ATTR` where the file's flag is not what the dtype suggests."""
    nodes = [node for node in graph.graph_def.node if node.op in _VARIABLE_OPS]
    if graph.object_graph_def.nodes:
        flags = dict(_object_flags(graph, nodes))
    elif {"variables", "trainable_variables"} & set(graph.collection_def):
        flags = dict.fromkeys(_collected(graph), True)
    else:
        return
    for node in nodes:
        flag = flags.get(node.name, False)
        dtype = read_dtype(node.attr["dtype"].type) if "dtype" in node.attr else None
        node.attr.pop(TRAINABLE_ATTR, None)
        if dtype is not None and flag != dtypes.is_inexact(dtype):
            node.attr[TRAINABLE_ATTR].b = flag


def _collected(graph: MetaGraphDef) -> list[str]:
    """The nodes in TensorFlow 1's collection of trainable variables."""
    if "trainable_variables" not in graph.collection_def:
        return []
    entries = graph.collection_def["trainable_variables"].bytes_list.value
    try:
        names = [VariableDef.FromString(each).variable_name for each in entries]
    except DecodeError:
        raise InvalidArgumentError("its list of variables is damaged") from None
    return [name.partition(":")[0] for name in names]


def _object_flags(
    graph: MetaGraphDef, nodes: list[NodeDef]
) -> Iterator[tuple[str, bool]]:
    """Yields TensorFlow 2's flag for each node. A later one replaces an earlier.

    Variables may share a name, so a name decides only for one that no signature reads.
    """
    objects = graph.object_graph_def
    frozen = _frozen(objects)
    flags = {
        number: each.variable.trainable and number not in frozen
        for number, each in enumerate(objects.nodes)
        if each.HasField("variable")
    }
    by_name: dict[str, bool] = {}
    for number, flag in flags.items():
        name = objects.nodes[number].variable.name
        by_name[name] = by_name.get(name, True) and flag
    for node in nodes:
        stem = node.name.rstrip("0123456789").removesuffix("_")  # of a repeated name
        yield node.name, by_name.get(node.name, by_name.get(stem, False))
    for call in graph.graph_def.node:
        function = call.attr["f"].func.name if "f" in call.attr else ""
        if function in objects.concrete_functions:
            bound = objects.concrete_functions[function].bound_inputs
            inputs = [name for name in call.input if not name.startswith("^")]
            for name, number in zip(inputs[::-1], bound[::-1], strict=False):
                if number in flags:
                    yield name.partition(":")[0], flags[number]


def _frozen(objects: SavedObjectGraph) -> set[int]:
    """The variables of frozen layers: Keras flags them, but lists them apart."""
    lists = {
        child.local_name: {x.node_id for x in objects.nodes[child.node_id].children}
        for child in objects.nodes[0].children
        if 0 <= child.node_id < len(objects.nodes)
    }
    if {"variables", "trainable_variables"} <= lists.keys():
        return lists["variables"] - lists["trainable_variables"]
    return set()
