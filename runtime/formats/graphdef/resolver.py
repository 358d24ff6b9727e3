"""Resolves the op and function names of a loaded file."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeAlias, cast

from opwright.opdefs.schema.attr_value_pb2 import AttrValue, NameAttrList
from opwright.opdefs.schema.graph_pb2 import FunctionDef, NodeDef
from opwright.opdefs.schema.op_def_pb2 import OpDef
from opwright.runtime.autodiff import array_rules
from opwright.runtime.formats.access import FileAccess
from opwright.runtime.formats.graphdef import attr_values, foreign
from opwright.runtime.formats.meta_graph import MetaGraph, Setup
from opwright.runtime.formats.tensors import read_dtype, read_shape
from opwright.runtime.graph.functions import Body, Function
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operation import GraphOperation, Operation
from opwright.runtime.ops import attrs as attr_checks
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.layout import MAX_LIST_LENGTH
from opwright.runtime.ops.library import Library
from opwright.runtime.ops.op_type import OpType, op_type_in
from opwright.runtime.ops.signature import Arg, Signature
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    OpError,
    UnimplementedError,
    require,
    suggestion,
)

Bindings: TypeAlias = Mapping[str, AttrValue]
BodyReader: TypeAlias = Callable[["Resolver", FunctionDef, Bindings], Body]

# Written only where one graph has two ops of one name, to say whose each is.
LIBRARY_ATTR = "_opwright_library"
SHAPES_ATTR = "_output_shapes"
_LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS = 21
_MAX_INSTANCES = 1000  # of functions with attrs, which could multiply without end


class LoadedFunction(Function):
    """A function of a file's library, with the `reference` by which nodes name it."""

    def __init__(
        self, name: str, read_body: Callable[[], Body], reference: NameAttrList
    ) -> None:
        super().__init__(name, read_body)
        self.reference = reference
        self._read_body = read_body

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_body": self._read_body}  # a body may be recursive

    @property
    def shapes(self) -> None:
        """Shapes are not inferred, because the function may be recursive."""


class LoadedGraph(Graph):
    """A graph with what its file held, so that it can be saved as it was loaded."""

    def __init__(self, resolver: Resolver) -> None:
        super().__init__()
        self.resolver = resolver
        self.node_defs: dict[str, NodeDef] = {}
        self.setup = Setup()

    def function_named(self, name: str) -> Function:
        """The function of the file's library that is called `name`."""
        return self.resolver.function_named(name)


def node_def_of(operation: Operation) -> NodeDef | None:
    """The message from which `operation` was loaded, if it was."""
    graph = operation.graph
    if (
        not isinstance(graph, LoadedGraph)
        or cast(GraphOperation, operation).is_extended
    ):
        return None
    return graph.node_defs.get(operation.name)


class Resolver:
    """Gives the `Call` of each node of one file."""

    def __init__(
        self,
        meta_graph: MetaGraph,
        access: FileAccess,
        source: str,
        given: Sequence[Library],
        read_body: BodyReader,
    ) -> None:
        self.graph_def = graph_def = meta_graph.graph_def
        self.constants = meta_graph.constants
        self.access = access
        self.source = source
        self._libraries = [*given, libraries.builtin()]
        self._read_body = read_body
        self._definitions = {f.signature.name: f for f in graph_def.library.function}
        self._functions: dict[bytes, Function] = {}
        self._calls: dict[Hashable, Call] = {}
        self._refuse_endless_recursion()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_calls": {}}  # a call cannot be in a cycle

    def call_of(self, node: NodeDef, in_function: bool) -> Call:
        """The call of `node`. Raises `UnimplementedError` if no library has its op."""
        if node.op == "Const" and node.name in self.constants and not in_function:
            op_type, value = self._find_op(node), self.constants[node.name]
            attrs = {"value": value, "dtype": read_dtype(node.attr["dtype"].type)}
            return Call(op_type, attr_checks.resolve(op_type.signature, attrs))
        if any(value.HasField("tensor") for value in node.attr.values()):
            return self._make_call(node)
        spelled = ((name, v.SerializeToString()) for name, v in node.attr.items())
        key = (node.op, _input_count(node), *sorted(spelled))
        if key not in self._calls:
            self._calls[key] = self._make_call(node)
        return self._calls[key]

    def readable_attrs(self, node: NodeDef) -> dict[str, Any]:
        """Whatever can be read of the attrs of a node that cannot run."""
        attrs = {}
        for name in sorted(node.attr):
            with suppress(OpError):
                attrs[name] = attr_values.read(node.attr[name], lambda f: f.name)
        return attrs

    def function_named(self, name: str) -> Function:
        """The function of the file's library that is called `name`."""
        return self._function(NameAttrList(name=name))

    def defines(self, function: str) -> bool:
        """Whether the file's library has a function of this name."""
        return function in self._definitions

    def _make_call(self, node: NodeDef) -> Call:
        if definition := self._definitions.get(node.op):
            declared = definition.signature
            given = {
                a.name: node.attr[a.name] for a in declared.attr if a.name in node.attr
            }
            function = self._function(NameAttrList(name=node.op, attr=given))
            inputs, outputs = (
                dtypes_by_argument(args, _with_defaults(declared, given))
                for args in (declared.input_arg, declared.output_arg)
            )
            return foreign.function_call(
                node.op, function, inputs, outputs, declared.is_stateful
            )
        op_type = foreign.switch_n() if node.op == "_SwitchN" else self._find_op(node)
        attrs = attr_values.read_all(node.attr, op_type.signature, self._function)
        attrs |= _inputs_that_became_optional(node, op_type.signature, attrs)
        if node.op == "Placeholder" and attrs.get("shape") == () and self.is_old:
            stated = node.attr.get(SHAPES_ATTR, AttrValue()).list.shape
            attrs["shape"] = () if list(map(read_shape, stated)) == [()] else None
        return Call(op_type, attr_checks.resolve(op_type.signature, attrs))

    @property
    def is_old(self) -> bool:
        """Whether a Placeholder's empty shape means an unknown one, not a scalar's."""
        producer = self.graph_def.versions.producer
        return producer <= _LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS

    def _find_op(self, node: NodeDef) -> OpType:
        package = node.attr[LIBRARY_ATTR].s if LIBRARY_ATTR in node.attr else None
        found = _op_types(self._libraries, node.op, package)[:1]
        found = found or _op_types(self._installed, node.op, package)
        if len(found) > 1:
            owners = " and ".join(each.library.package for each in found)
            raise UnimplementedError(f"is in both {owners}; name the library to use")
        if not found:
            raise UnimplementedError(foreign.why_unknown(node.op))
        return found[0]

    @cached_property
    def _installed(self) -> list[Library]:
        return libraries.installed()

    def _function(self, reference: NameAttrList) -> Function:
        name, key = reference.name, reference.SerializeToString(deterministic=True)
        if name not in self._definitions:
            hint = suggestion(name, self._definitions)
            raise InvalidArgumentError(f"the graph has no function {name!r}{hint}")
        if key not in self._functions:
            require(
                len(self._functions) < len(self._definitions) + _MAX_INSTANCES,
                f"functions are used with over {_MAX_INSTANCES} different attrs",
            )
            definition = self._definitions[name]
            bindings = _with_defaults(definition.signature, reference.attr)
            read = partial(self._read_body, self, definition, bindings)
            label = f"function {name!r} of {self.source}"
            self._functions[key] = LoadedFunction(label, read, reference)
        return self._functions[key]

    def _refuse_endless_recursion(self) -> None:
        """Refuses a function that calls itself outside any branch."""
        callers = {
            name: {
                callee: node.name
                for node in definition.node_def
                if (callee := _always_called(node)) in self._definitions
            }
            for name, definition in self._definitions.items()
        }
        try:
            graphlib.TopologicalSorter(callers).prepare()
        except graphlib.CycleError as error:
            callee, caller = error.args[1][:2]
            raise InvalidArgumentError(
                f"node {callers[caller][callee]!r} of function {caller!r} calls "
                f"{callee!r}, which starts an endless recursion"
            ) from None


def _input_count(node: NodeDef) -> int:
    return sum(not name.startswith("^") for name in node.input)


def _inputs_that_became_optional(
    node: NodeDef, signature: Signature, attrs: Mapping[str, Any]
) -> dict[str, int]:
    """A node saved before then has the input, and no attr that says so."""

    def size(arg: Arg) -> int:
        if arg.type_list_attr:
            return len(attrs.get(arg.type_list_attr, ()))
        count: int = attrs.get(arg.number_attr, 0) if arg.number_attr else 1
        return count if not arg.type_attr or arg.type_attr in attrs else 0

    optional = [arg for arg in signature.inputs if arg.optional]
    present = (
        x for x in signature.inputs if not x.optional or attrs.get(x.presence_attr)
    )
    surplus, found = _input_count(node) - sum(map(size, present)) if optional else 0, {}
    for arg in optional:
        if arg.presence_attr not in attrs and 0 < size(arg) <= surplus:
            found[arg.presence_attr], surplus = 1, surplus - size(arg)
    return found


def _always_called(node: NodeDef) -> str:
    is_call = node.op.endswith("PartitionedCall") and "f" in node.attr
    return node.attr["f"].func.name if is_call else node.op


def _op_types(
    candidates: Sequence[Library], op: str, package: bytes | None
) -> list[OpType]:
    for kind, suffix in array_rules.SUFFIXES.items():
        stem = op.removesuffix(suffix)
        if stem != op and (forward := _op_types(candidates, stem, package)):
            return [array_rules.derivative_op(each, kind) for each in forward]
    found = [
        op_type_in(library, op)
        for library in candidates
        if op in library.ops and package in (None, library.package.encode())
    ]
    # A composite never becomes a node, so a node of its name is another op.
    return [op_type for op_type in found if not op_type.signature.composite]


def _with_defaults(declared: OpDef, given: Bindings) -> Bindings:
    return {attr.name: attr.default_value for attr in declared.attr} | dict(given)


def dtypes_by_argument(
    args: Iterable[OpDef.ArgDef], bindings: Bindings
) -> dict[str, list[DType]]:
    """The dtype of each tensor in each of a function's inputs or outputs."""
    found = {}
    for arg in args:
        for name in filter(None, (arg.type_attr, arg.type_list_attr, arg.number_attr)):
            require(name in bindings, f"argument {arg.name} needs the attr {name}")
        count = bindings[arg.number_attr].i if arg.number_attr else 1
        require(0 <= count <= MAX_LIST_LENGTH, f"no list can hold {count} tensors")
        if arg.type_list_attr:
            numbers = list(bindings[arg.type_list_attr].list.type)
        else:
            numbers = [bindings[arg.type_attr].type if arg.type_attr else arg.type]
        found[arg.name] = list(map(read_dtype, numbers)) * count
    return found
