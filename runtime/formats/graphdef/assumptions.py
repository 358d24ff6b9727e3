"""Saves and loads which constants each gradient was specialised on."""

from __future__ import annotations

from collections import defaultdict

from opwright.opdefs.schema.graph_pb2 import GraphDef
from opwright.runtime.formats.graphdef.resolver import LoadedGraph
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.operation import GraphOperation

# Gradients are numbered. Each node of a gradient holds its number, and each node
# whose value the gradient assumed lists that number.
_PART_OF = "_opwright_gradient"
_BUILT_INTO = "_opwright_built_into"


def write_assumptions(graph: Graph, graph_def: GraphDef) -> None:
    """Records the assumptions of `graph` in the attrs of its `graph_def`."""
    protos = {node.name: node for node in graph_def.node}
    for proto in protos.values():  # a loaded node has the numbers of its old file
        proto.attr.pop(_PART_OF, None)
        proto.attr.pop(_BUILT_INTO, None)
    numbers: dict[frozenset[GraphOperation], int] = {}
    for node in contents_of(graph).nodes.values():
        if node.assumes:
            number = numbers.setdefault(node.assumes, len(numbers))
            protos[node.name].attr[_PART_OF].i = number
    for assumed, number in numbers.items():
        for node in assumed:
            protos[node.name].attr[_BUILT_INTO].list.i.append(number)


def read_assumptions(graph: LoadedGraph) -> None:
    """Restores to the nodes of `graph` what `write_assumptions` recorded."""
    nodes = contents_of(graph).nodes
    members: dict[int, list[GraphOperation]] = defaultdict(list)
    for name, proto in graph.node_defs.items():
        if _BUILT_INTO in proto.attr:
            for number in proto.attr[_BUILT_INTO].list.i:
                members[number].append(nodes[name])
    assumed = {number: frozenset(each) for number, each in members.items()}
    for name, proto in graph.node_defs.items() if assumed else ():
        if _PART_OF in proto.attr:
            nodes[name].assumes = assumed.get(proto.attr[_PART_OF].i)
