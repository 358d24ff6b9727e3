"""Turns the NodeDefs of a graph or a function into connected operations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, cast

from opwright.opdefs.schema.graph_pb2 import NodeDef
from opwright.runtime.formats.graphdef import custom_gradients, foreign
from opwright.runtime.formats.graphdef.resolver import LoadedGraph
from opwright.runtime.graph.functions import spec_of
from opwright.runtime.graph.graph import contents_of
from opwright.runtime.graph.loops import LoopHead
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.graph.scope import Scope, placed
from opwright.runtime.ops.call import Call
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    UnimplementedError,
    errors_in,
    require,
)

_MAX_UNKNOWN_OUTPUTS = 10_000


class InputName(NamedTuple):
    """The name of an input in a file: "node:1", or in a function "node:output:1"."""

    node: str
    output: str | None
    position: int | None

    @staticmethod
    def parse(text: str) -> InputName:
        node, *rest = text.split(":")
        is_indexed = rest and rest[-1].isdecimal() and len(rest[-1]) < 10
        index = int(rest.pop()) if is_indexed else None
        return InputName(node, ":".join(rest) or None, index)


class _Node:
    """A NodeDef with its parsed inputs, before it becomes an operation."""

    __slots__ = (
        "proto",
        "reads",
        "follows",
        "call",
        "reason",
        "read_as",
        "back_edges",
        "gradient_reads",
    )

    def __init__(self, proto: NodeDef) -> None:
        self.proto = proto
        self.reads = [InputName.parse(x) for x in proto.input if x[:1] != "^"]
        self.follows = [x[1:] for x in proto.input if x[:1] == "^"]
        self.call: Call | None = None
        self.reason = ""  # why there is no call
        self.read_as: dict[int, DType] = {}  # what readers take its outputs to be
        self.back_edges: dict[int, InputName] = {}  # by the input's place
        self.gradient_reads: list[InputName] | None = None


class Importer:
    """Adds `protos` to `graph`, each after its inputs."""

    def __init__(
        self,
        graph: LoadedGraph,
        protos: Sequence[NodeDef],
        arguments: Mapping[str, Sequence[Output[Any]]] | None = None,
    ) -> None:
        """Only a function has `arguments`."""
        self._graph = graph
        self._scope = Scope(graph)
        self._resolver = graph.resolver
        self._arguments = arguments or {}
        self._in_function = arguments is not None
        self._nodes: dict[str, _Node] = {}
        for proto in protos:
            with _naming(proto):
                self._read(proto)
        for node in self._nodes.values():
            with _naming(node.proto):
                self._note_readers(node)
        for node in self._in_order():
            with _naming(node.proto):
                self._add(node)
        for node in self._nodes.values():
            if node.back_edges:
                with _naming(node.proto):
                    self._close(node)
            if node.gradient_reads is not None:
                with _naming(node.proto):
                    self._attach_gradient(node.proto, node.gradient_reads)

    def tensors(self, reference: InputName) -> Sequence[Output[Any]]:
        """What an input names: one tensor or, in a function, perhaps a list."""
        name, output, index = reference
        if name in self._arguments:
            found = self._arguments[name]
        else:
            operation = self._graph.operation(name)
            found = operation.outputs
            if output is None or self._nodes[name].call is None:
                index = index or 0
            else:
                declared = [
                    a.name for a in call_of(operation).op_type.signature.outputs
                ]
                require(output in declared, f"{name!r} has no output {output!r}")
                place = call_of(operation).outputs.places[declared.index(output)]
                found = (
                    [found[place]]
                    if isinstance(place, int)
                    else found[place or slice(0)]
                )
        if index is None:
            return found
        require(index < len(found), f"{name!r} has no output {index}")
        return [found[index]]

    def _read(self, proto: NodeDef) -> None:
        name = proto.name
        require(
            name and name[0] != "^" and ":" not in name,
            "a name is not empty, has no ':' and does not start with '^'",
        )
        is_new = name not in self._nodes and name not in self._arguments
        require(is_new, "the name is a duplicate; each node needs its own")
        node = self._nodes[name] = _Node(proto)
        try:
            node.call = self._resolver.call_of(proto, self._in_function)
        except UnimplementedError as error:
            node.reason = str(error)

    def _note_readers(self, node: _Node) -> None:
        """Infers the dtypes of unknown ops' outputs from how `node` reads them."""
        for name in (*(each.node for each in node.reads), *node.follows):
            if name not in self._nodes and name not in self._arguments:
                raise InvalidArgumentError(f"its input node {name!r} is missing")
        wanted = dict(enumerate(node.call.inputs.dtypes if node.call else ()))
        for position, (name, _, index) in enumerate(node.reads):
            source = self._nodes.get(name)
            if source and source.call is None:
                index = index or 0
                require(index < _MAX_UNKNOWN_OUTPUTS, f"{name!r} has no output {index}")
                if source.read_as.get(index, dtypes.unknown) is dtypes.unknown:
                    source.read_as[index] = wanted.get(position, dtypes.unknown)
        node.gradient_reads = self._gradient_reads(node.proto)
        # A TensorFlow 1 loop is a cycle, so its back edges are connected last.
        if node.call and node.call.op_type.interfaces.flow == "merge":
            reads = dict(enumerate(node.reads))
            node.back_edges = {
                p: x for p, x in reads.items() if self._is_next_iteration(x.node)
            }
            first = [x for p, x in reads.items() if p not in node.back_edges][:1]
            require(first or not reads, "needs an input from before its loop")
            node.reads = [
                first[0] if p in node.back_edges else x for p, x in reads.items()
            ]

    def _gradient_reads(self, proto: NodeDef) -> list[InputName] | None:
        """The tensors that a node's custom gradient reads, if the file has them all."""
        if proto.op != "IdentityN" or custom_gradients.FUNCTION_ATTR not in proto.attr:
            return None
        function = proto.attr[custom_gradients.FUNCTION_ATTR].func.name
        reads = list(map(InputName.parse, custom_gradients.noted_reads(proto)))
        is_whole = all(
            x.node in self._nodes or x.node in self._arguments for x in reads
        )
        return reads if is_whole and self._resolver.defines(function) else None

    def _attach_gradient(self, proto: NodeDef, reads: Sequence[InputName]) -> None:
        """Adds what the gradient reads to the IdentityN, so its copies keep them."""
        operation = cast(GraphOperation, self._graph.operation(proto.name))
        added, call = [self.tensors(x)[0] for x in reads], call_of(operation)
        types = (*call.attrs["T"], *(x.dtype for x in added))
        operation.extend(
            Call(call.op_type, {"T": types}), added, list(map(spec_of, added))
        )
        function = proto.attr[custom_gradients.FUNCTION_ATTR].func.name
        operation.gradient_name = custom_gradients.noted_gradient(
            proto,
            operation.gradient_name or "",
            self._resolver.function_named(function),
        )

    def _is_next_iteration(self, name: str) -> bool:
        call = self._nodes[name].call if name in self._nodes else None
        return call is not None and call.op_type.interfaces.flow == "next"

    def _close(self, node: _Node) -> None:
        head = cast(LoopHead, self._graph.operation(node.proto.name))
        head.close({p: self.tensors(x)[0] for p, x in node.back_edges.items()})
        _require_inputs(call_of(head), head.inputs)

    def _in_order(self) -> Iterator[_Node]:
        """The file's own order, except that each node follows its inputs."""
        is_done = dict.fromkeys(self._arguments, True)
        pending = [(name, False) for name in reversed(self._nodes)]
        while pending:
            name, is_ready = pending.pop()
            if is_ready:
                is_done[name] = True
                yield self._nodes[name]
            elif name not in is_done:
                is_done[name], node = False, self._nodes[name]
                reads = (*node.reads, *(node.gradient_reads or ()))
                needed = [*(each.node for each in reads), *node.follows]
                pending += [(name, True), *((each, False) for each in needed[::-1])]
            elif not is_done[name]:
                raise InvalidArgumentError(
                    f"node {name!r} is in a cycle: it depends on its own output"
                )

    def _add(self, node: _Node) -> None:
        proto, graph, scope = node.proto, self._graph, self._scope
        inputs = [x for reference in node.reads for x in self.tensors(reference)]
        if node.call:
            _require_inputs(node.call, inputs)
        if node.follows or proto.device:
            follows = [graph.operation(n) for n in node.follows if n in self._nodes]
            scope = placed(scope, proto.device, follows)
        call = node.call or self._unknown_call(node, inputs)
        operation = (LoopHead if node.back_edges else GraphOperation)(
            call, scope, inputs
        )
        graph.node_defs[proto.name] = proto
        contents_of(graph).names.unique(proto.name)
        contents_of(graph).add(operation, proto.name)
        if custom_gradients.NAME_ATTR in proto.attr:
            name = proto.attr[custom_gradients.NAME_ATTR].s.decode(errors="replace")
            operation.gradient_name = name

    def _unknown_call(self, node: _Node, inputs: Sequence[Output[Any]]) -> Call:
        attrs = self._resolver.readable_attrs(node.proto)
        stated = attrs.get("dtype") if not inputs else None
        default = stated if isinstance(stated, type) else dtypes.unknown
        count = max(node.read_as, default=0) + 1
        outputs = [node.read_as.get(index, default) for index in range(count)]
        return foreign.unknown_call(
            node.proto.op, node.reason, [x.dtype for x in inputs], outputs, attrs
        )


def _require_inputs(call: Call, inputs: Sequence[Output[Any]]) -> None:
    layout = call.inputs
    if len(inputs) != len(layout.dtypes):
        raise InvalidArgumentError(
            f"must have {len(layout.dtypes)} inputs, got {len(inputs)}"
        )
    for x, name, dtype in zip(inputs, layout.names, layout.dtypes, strict=True):
        if x.dtype is not dtype and not foreign.is_guessed(x):
            raise InvalidArgumentError(
                f"input {name} must be {dtypes.name_of(dtype)}, but {x.name} is "
                f"{dtypes.name_of(x.dtype)}"
            )


def _naming(proto: NodeDef) -> AbstractContextManager[None]:
    return errors_in(f"node {proto.name!r} ({proto.op})")
