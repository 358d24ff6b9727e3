"""Makes a Graph of a GraphDef file. Nothing in the file is run."""

from __future__ import annotations

from collections.abc import Iterable, MutableMapping
from os import PathLike
from typing import Any

from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.graph_pb2 import FunctionDef, GraphDef, NodeDef
from opwright.runtime.formats import files
from opwright.runtime.formats.access import FileAccess
from opwright.runtime.formats.folder import Folder
from opwright.runtime.formats.graphdef import large_constants
from opwright.runtime.formats.graphdef.assumptions import read_assumptions
from opwright.runtime.formats.graphdef.importer import Importer, InputName
from opwright.runtime.formats.graphdef.resolver import (
    Bindings,
    LoadedGraph,
    Resolver,
    dtypes_by_argument,
)
from opwright.runtime.formats.meta_graph import MetaGraph
from opwright.runtime.graph.functions import Body, effects_among, parameter_of
from opwright.runtime.graph.graph import contents_of
from opwright.runtime.graph.operand import Output
from opwright.runtime.ops.library import as_library
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import errors_in, require
from opwright.runtime.values.shapes import Spec

# The GraphDef version of the TensorFlow whose signatures the built-in ops have.
GRAPH_VERSION = 2000
# Marks the AssignVariableOp that gives a Variable its initial value.
INITIALIZER_ATTR = "_opwright_initializer"


def read(folder: Folder, name: str) -> list[MetaGraph]:
    """Reads the frozen graph in the file `name`."""
    with folder.open(name) as file:
        graph_def, constants = large_constants.read(file, GraphDef(), name)
    return [MetaGraph(graph_def, constants=constants)]


def graph_of(
    meta_graph: MetaGraph,
    folder: Folder,
    name: str,
    libraries: Iterable[object],
    assets: str | PathLike[str] | None,
) -> LoadedGraph:
    """Builds the graph that the file `name` held, with the ops of `libraries`."""
    files.require_readable(meta_graph.graph_def.versions, GRAPH_VERSION)
    is_one = isinstance(libraries, str) or not isinstance(libraries, Iterable)
    given = list(map(as_library, [libraries] if is_one else libraries))
    access = FileAccess(folder, meta_graph, assets)
    graph = LoadedGraph(Resolver(meta_graph, access, name, given, _read_body))
    graph.setup = meta_graph.setup
    Importer(graph, meta_graph.graph_def.node)
    for node in graph.node_defs.values():
        operation = graph.operation(node.name)
        if INITIALIZER_ATTR in node.attr and operation.inputs:
            contents_of(graph).initializers[operation.inputs[0].op()] = operation
    read_assumptions(graph)
    return graph


def _read_body(resolver: Resolver, definition: FunctionDef, bindings: Bindings) -> Body:
    declared, graph = definition.signature, LoadedGraph(resolver)
    with errors_in(f"{resolver.source}: function {declared.name!r}"):
        for node in definition.node_def:  # so that no parameter takes a node's name
            contents_of(graph).names.unique(node.name)
        arguments = {
            name: [parameter_of(graph, Spec(dtype, None), name) for dtype in members]
            for name, members in dtypes_by_argument(
                declared.input_arg, bindings
            ).items()
        }
        nodes = [_bound(node, bindings) for node in definition.node_def]
        importer = Importer(graph, nodes, arguments)
        results: list[Output[Any]] = []
        for name, wanted in dtypes_by_argument(declared.output_arg, bindings).items():
            require(name in definition.ret, f"nothing is returned for {name!r}")
            found = importer.tensors(InputName.parse(definition.ret[name]))
            got = [y.dtype for y in found]
            require(
                got == wanted or dtypes.unknown in got,
                f"what is returned for {name!r} is not of the declared dtype",
            )
            results += found
        effects = list(map(graph.operation, sorted(definition.control_ret.values())))
    parameters = [x for members in arguments.values() for x in members]
    return Body(graph, parameters, results, effects + effects_among(graph.operations))


def _bound(node: NodeDef, bindings: Bindings) -> NodeDef:
    """`node` with the function's own attrs filled in where it refers to them."""
    if not bindings:
        return node
    copy = NodeDef()
    copy.CopyFrom(node)
    _fill_in(copy.attr, bindings)
    return copy


def _fill_in(attrs: MutableMapping[str, AttrValue], bindings: Bindings) -> None:
    for value in attrs.values():
        if value.HasField("placeholder") and value.placeholder in bindings:
            value.CopyFrom(bindings[value.placeholder])
        else:
            for reference in (
                [value.func] if value.HasField("func") else value.list.func
            ):
                _fill_in(reference.attr, bindings)
