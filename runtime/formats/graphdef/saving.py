"""Makes a GraphDef of a Graph, such that TensorFlow computes the same from it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from opwright.opdefs.schema.attr_value_pb2 import AttrValue, NameAttrList
from opwright.opdefs.schema.graph_pb2 import FunctionDef, GraphDef, NodeDef
from opwright.runtime.autodiff.stored import StoredGradient
from opwright.runtime.formats import files, tensors
from opwright.runtime.formats.graphdef import attr_values, custom_gradients
from opwright.runtime.formats.graphdef.assumptions import write_assumptions
from opwright.runtime.formats.graphdef.reading import GRAPH_VERSION, INITIALIZER_ATTR
from opwright.runtime.formats.graphdef.resolver import (
    LIBRARY_ATTR,
    SHAPES_ATTR,
    LoadedFunction,
    LoadedGraph,
    node_def_of,
)
from opwright.runtime.graph.functions import Function, called_by
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.names import Names
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation, call_of
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    errors_in,
    require,
)


def save(graph: Graph, path: str | PathLike[str]) -> None:
    """Writes `graph` to the file at `path`."""
    file = files.as_path(path)
    with errors_in(file):
        files.write(graph_def_of(graph), file)


def graph_def_of(graph: Graph) -> GraphDef:
    """Converts a graph: its loaded nodes in their order, then those added since."""
    require(_size_of_tensors(graph) <= files.MAX_BYTES, files.TOO_LARGE)
    graph_def = GraphDef()
    order: dict[str, int] = {}
    if isinstance(graph, LoadedGraph):
        graph_def.CopyFrom(graph.resolver.graph_def)
        order = {node.name: place for place, node in enumerate(graph_def.node)}
        graph_def.ClearField("node")
    else:
        graph_def.versions.producer = GRAPH_VERSION
    shared = Shared(graph)
    writer = Writer(graph, shared)
    operations = contents_of(graph).nodes.values()
    for operation in sorted(operations, key=lambda o: order.get(o.name, len(order))):
        graph_def.node.extend(writer.nodes(operation))
    write_assumptions(graph, graph_def)
    known = {function.signature.name for function in graph_def.library.function}
    for name, definition in shared.library.items():
        if name not in known:
            graph_def.library.function.append(definition)
    return graph_def


def _size_of_tensors(graph: Graph) -> int:
    """Counts the bytes of the tensors in the graph's attrs, without copying any."""
    size, pending, seen = 0, list(graph.operations), set()
    for operation in pending:
        for value in operation.attrs.values():
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, np.ndarray) and item.dtype != object:
                    size += item.nbytes
                elif isinstance(item, np.ndarray):
                    size += sum(len(x) for x in item.flat if isinstance(x, bytes))
        for function in called_by(operation):
            if not isinstance(function, LoadedFunction) and function not in seen:
                seen.add(function)
                pending += function.body.graph.operations
    return size


class Shared:
    """The function library and variable names that all writers of one graph share."""

    def __init__(self, graph: Graph) -> None:
        self.library: dict[str, FunctionDef] = {}
        self.variable_names: dict[Operation, str] = {}
        self.names = Names()
        pending = list(graph.operations)
        for operation in pending:
            if name := operation.attrs.get("shared_name"):
                self.names.unique(str(name))
            for function in called_by(operation):
                if not isinstance(function, LoadedFunction):
                    pending += function.body.graph.operations


class Writer:
    """Writes one graph's operations, and the functions that they call."""

    def __init__(self, graph: Graph, shared: Shared) -> None:
        self._shared = shared
        self._graph = graph
        self._resolver = graph.resolver if isinstance(graph, LoadedGraph) else None
        self._added_names = Names()
        self._initializers = set(contents_of(graph).initializers.values())
        self._ambiguous = _ambiguous_ops(contents_of(graph).nodes.values())

    def nodes(self, operation: GraphOperation) -> list[NodeDef]:
        """The node for `operation`, last, after any that TensorFlow needs before it."""
        with errors_in(f"node {operation.name!r} ({operation.type})"):
            node = self._node(operation)
        added = []
        if call_of(operation).op_type.interfaces.writes_input and not _has_own_copy(
            operation
        ):
            # TensorFlow would write into a value that other nodes read.
            added = [self._before(node, "copy", "DeepCopy", node.attr["T"])]
        if (
            node.op == "Fill"
            and not node_def_of(operation)
            and not operation.inputs[0].shape
        ):
            # TensorFlow refuses scalar dims in a graph.
            added = [self._flat_shape(node)]
            added.append(self._before(node, "dims", "Reshape", node.attr["index_type"]))
            added[1].input.append(self._spell(added[0].name, "output", 0, 0))
            added[1].attr["Tshape"].CopyFrom(added[0].attr["dtype"])
        return [*added, node]

    def tensor_name(self, tensor: Output[Any]) -> str:
        """How a node's input names `tensor`."""
        operation, index = tensor.op(), tensor.index
        output, _, within = call_of(operation).outputs.names[index].partition("[")
        return self._spell(operation.name, output, int(within[:-1] or 0), index)

    def _spell(self, node: str, output: str, within_output: int, index: int) -> str:
        return f"{node}:{index}" if index else node

    def _node(self, operation: GraphOperation) -> NodeDef:
        node = NodeDef()
        if loaded := node_def_of(operation):
            node.CopyFrom(loaded)
            if (
                self._resolver
                and node.op == "Const"
                and node.name in self._resolver.constants
            ):
                tensor = node.attr["value"].tensor
                tensor.ClearField("tensor_shape")
                tensor.MergeFrom(tensors.write_tensor(operation.attrs["value"]))
            return node
        node.name, node.op, node.device = (
            operation.name,
            operation.type,
            operation.device,
        )
        node.input.extend(map(self.tensor_name, operation.inputs))
        node.input.extend(f"^{each.name}" for each in operation.control_inputs)
        op_type = call_of(operation).op_type
        attrs, signature = call_of(operation).attrs, op_type.signature
        for name, value in attr_values.write_all(attrs, signature, self._reference):
            node.attr[name].CopyFrom(value)
        if op_type.interfaces.makes_variable and not operation.attrs.get("shared_name"):
            # In TensorFlow all unnamed variables would be one.
            node.attr["shared_name"].s = self._variable_name(operation).encode()
        if gradient := operation.gradient_name:
            node.attr[custom_gradients.NAME_ATTR].s = gradient.encode()
        if isinstance(gradient, StoredGradient):
            reads = operation.inputs[len(operation.inputs) - gradient.reads :]
            function = self._reference(gradient.function)
            custom_gradients.note(
                node, function, map(self.tensor_name, reads), gradient.gives
            )
        if node.op == "Placeholder" and self._resolver and self._resolver.is_old:
            node.attr[SHAPES_ATTR].list.shape.append(node.attr["shape"].shape)
        if operation in self._initializers:
            node.attr[INITIALIZER_ATTR].b = True
        if node.op in self._ambiguous:
            node.attr[LIBRARY_ATTR].s = op_type.library.package.encode()
        return node

    def _variable_name(self, operation: Operation) -> str:
        """A name that no other variable has, in this graph or in any function."""
        given = self._shared.variable_names
        if operation not in given:
            given[operation] = self._shared.names.unique(operation.name)
        return given[operation]

    def _before(self, node: NodeDef, role: str, op: str, dtype: AttrValue) -> NodeDef:
        """A new node between `node` and its first input."""
        name = self._free_name(f"{node.name}/{role}")
        added = NodeDef(name=name, op=op, device=node.device, attr={"T": dtype})
        added.input.append(node.input[0])
        node.input[0] = self._spell(name, "y" if op == "DeepCopy" else "output", 0, 0)
        return added

    def _flat_shape(self, node: NodeDef) -> NodeDef:
        value = tensors.write_tensor(np.array([-1], np.int32))
        attrs = {"value": AttrValue(tensor=value), "dtype": AttrValue(type=value.dtype)}
        return NodeDef(
            name=self._free_name(f"{node.name}/flat"), op="Const", attr=attrs
        )

    def _free_name(self, wanted: str) -> str:
        while (name := self._added_names.unique(wanted)) in contents_of(
            self._graph
        ).nodes:
            pass
        return name

    def _reference(self, function: Any) -> NameAttrList:
        if isinstance(function, str):
            return NameAttrList(name=function)
        if not isinstance(function, Function):
            raise InvalidArgumentError(
                "a Python function can be saved only if its op declares how it calls "
                "it, with opwright.authoring.traits(..., calls=Calls(...))"
            )
        if isinstance(function, LoadedFunction):
            return function.reference
        definition = _FunctionWriter(function, self._shared).definition()
        self._shared.library[definition.signature.name] = definition
        return NameAttrList(name=definition.signature.name)


class _FunctionWriter(Writer):
    """Writes a traced function, in which tensors are named another way."""

    def __init__(self, function: Function, shared: Shared) -> None:
        self._function = function
        graph, parameters, results, effects = function.body
        self._operations = needed_operations(results, effects, parameters)
        super().__init__(graph, shared)
        self._arguments: Mapping[str, str] = {
            x.op().name: self._free_name(f"input_{place}")
            for place, x in enumerate(parameters)
        }

    def _spell(self, node: str, output: str, within_output: int, index: int) -> str:
        return self._arguments.get(node) or f"{node}:{output}:{within_output}"

    def definition(self) -> FunctionDef:
        """The function, named by its content so that saving is deterministic."""
        _, parameters, results, effects = self._function.body
        definition = FunctionDef()
        declared = definition.signature
        for x in parameters:
            name = self._arguments[x.op().name]
            declared.input_arg.add(name=name, type=tensors.write_dtype(x.dtype))
        for place, y in enumerate(results):
            name = self._free_name(f"output_{place}")
            declared.output_arg.add(name=name, type=tensors.write_dtype(y.dtype))
            definition.ret[name] = self.tensor_name(y)
        # Effects happen in the order they were written, so each waits for the last.
        earlier = dict(zip(effects[1:], effects, strict=False))
        for operation in self._operations:
            definition.node_def.extend(self.nodes(operation))
            if operation in earlier:
                definition.node_def[-1].input.append(f"^{earlier[operation].name}")
        if effects:
            declared.is_stateful = True
            declared.control_output.append("effects")
            definition.control_ret["effects"] = effects[-1].name
        digest = hashlib.sha256(definition.SerializeToString(deterministic=True))
        declared.name = f"function_{digest.hexdigest()[:16]}"
        return definition


def _has_own_copy(operation: GraphOperation) -> bool:
    source = operation.inputs[0].op()
    return source.type == "DeepCopy" and source.name.startswith(
        f"{operation.name}/copy"
    )


def _ambiguous_ops(operations: Iterable[GraphOperation]) -> set[str]:
    """The names under which the graph has ops that compute different things."""
    owners: dict[str, set[str]] = {}
    for op_type in {
        call_of(each).op_type for each in operations if not node_def_of(each)
    }:
        found = op_type.implementation
        is_builtin = all(x.is_builtin for x in (found, *found.by_dtype.values()))
        owner = "" if is_builtin else op_type.original.library.package
        owners.setdefault(op_type.name, set()).add(owner)
    return {name for name, packages in owners.items() if len(packages) > 1}
