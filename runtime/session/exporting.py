"""Gathers what `Session.save` writes: a signature, and the state of each resource."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.opdefs.schema.saved_model_pb2 import SignatureDef, TensorInfo
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.graphdef.resolver import LoadedGraph
from opwright.runtime.formats.graphdef.saving import graph_def_of
from opwright.runtime.formats.saved_model.assets import assets_of
from opwright.runtime.formats.saved_model.trainable import is_trainable
from opwright.runtime.formats.saved_model.writing import SavedState, write
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.session.engines import Engine
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    FailedPreconditionError,
    OperandUsageError,
    UnimplementedError,
    errors_in,
    require,
)

Finder: TypeAlias = Callable[[Any], Sequence[Output[Any] | Operation]]


def export(
    folder: str | PathLike[str],
    graph: Graph,
    engine: Engine,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    find: Finder,
) -> None:
    """Saves `graph`. `find` gives the tensors or ops that a fetch stands for."""
    path = files.as_path(folder)
    with errors_in(path):
        signature = _signature(inputs, outputs, find)
        state = list(_state(graph.operations, engine))
        graph_def = graph_def_of(graph)
        _read_references(signature, graph, graph_def)
        is_source = isinstance(graph, LoadedGraph) and (
            graph.resolver.access.folder.root == Path(os.path.realpath(path))
        )
        write(path, graph_def, signature, state, assets_of(graph), is_source)


def _signature(
    inputs: Mapping[str, Any], outputs: Mapping[str, Any], find: Finder
) -> SignatureDef:
    fed, fetched = _by_key(inputs, "inputs", find), _by_key(outputs, "outputs", find)
    feeds = [x for x in fed.values() if isinstance(x, Output)]
    require(len(set(feeds)) == len(fed), "inputs must be tensors, each under one key")
    needed = needed_operations(
        [y for y in fetched.values() if isinstance(y, Output)],
        [y for y in fetched.values() if isinstance(y, Operation)],
        feeds,
    )
    unfed = [repr(each.name) for each in needed if each.type == "Placeholder"]
    require(not unfed, f"the outputs need {', '.join(unfed)}, which inputs leaves out")
    return SignatureDef(
        inputs={key: _info(x) for key, x in fed.items()},
        outputs={key: _info(y) for key, y in fetched.items()},
    )


def _by_key(
    given: Mapping[str, Any], role: str, find: Finder
) -> dict[str, Output[Any] | Operation]:
    if not isinstance(given, Mapping) or not all(isinstance(k, str) for k in given):
        raise OperandUsageError(
            f"{role} must be a dict of operands by key, got {given!r}"
        )
    found = {key: find(value) for key, value in given.items()}
    for key, members in found.items():
        require(len(members) == 1, f"{role}[{key!r}] must be one tensor, not several")
    return {key: members[0] for key, members in found.items()}


def _info(member: Output[Any] | Operation) -> TensorInfo:
    if isinstance(member, Operation):
        return TensorInfo(name=member.name)
    return TensorInfo(
        name=member.name,
        dtype=tensors.write_dtype(member.dtype),
        tensor_shape=tensors.write_shape(member.shape),
    )


def _read_references(
    signature: SignatureDef, graph: Graph, graph_def: GraphDef
) -> None:
    """Puts an Identity after each, as TensorFlow 2 refuses one as an output."""
    taken = {node.name for node in graph_def.node}
    for _, info in sorted(signature.outputs.items()):
        y = graph.output(info.name) if info.dtype else None
        if y is not None and y.index in call_of(y.op()).outputs.refs:
            name = f"{y.op().name}/value"
            while name in taken:
                name += "_"
            taken.add(name)
            attrs = {"T": AttrValue(type=info.dtype)}
            graph_def.node.add(name=name, op="Identity", input=[info.name], attr=attrs)
            info.name = f"{name}:0"


def _state(operations: Iterable[Operation], engine: Engine) -> Iterator[SavedState]:
    """What each variable and table holds. One that was never set is left out."""
    seen = set()
    for operation in operations:
        is_variable = call_of(operation).op_type.interfaces.makes_variable
        attrs = operation.attrs
        if not (is_variable or {"key_dtype", "value_dtype", "shared_name"} <= {*attrs}):
            continue
        identity = (
            is_variable,
            attrs.get("container"),
            attrs.get("shared_name") or operation,
        )
        if identity not in seen:
            seen.add(identity)
            handle = operation.outputs[0]
            try:
                if is_variable:
                    arrays: Sequence[Array] = [engine.variable_value(handle)]
                else:
                    arrays = engine.table_contents(handle)
            except (FailedPreconditionError, UnimplementedError):
                continue
            trainable = is_variable and is_trainable(operation)
            yield SavedState(operation.name, operation.type, arrays, trainable)
