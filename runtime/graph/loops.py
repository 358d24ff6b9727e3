"""The one kind of cycle that a graph may have: a TensorFlow 1 loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, cast

from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.call import Call
from opwright.runtime.values.shapes import Spec


class LoopHead(GraphOperation):
    """A Merge that also reads the previous iteration's value, from a later node.

    Until it is closed it reads its first value in those places, so inference never
    meets the cycle.
    """

    __slots__ = ()

    def __init__(self, call: Call, scope: Scope, inputs: Sequence[Output[Any]]) -> None:
        super().__init__(call, scope, inputs)
        value, index = call.outputs.dtypes
        self.specs = [
            Spec(value, None),
            Spec(index, ()),
        ]  # shapes may vary by iteration

    @property
    def back_edges(self) -> Mapping[int, Output[Any]]:
        """The inputs that come after this node, by their index."""
        return contents_of(cast(Graph, self.graph)).back_edges.get(self, {})

    def close(self, back_edges: Mapping[int, Output[Any]]) -> None:
        """Gives the node those inputs, once their nodes exist."""
        contents_of(cast(Graph, self.graph)).back_edges[self] = back_edges

    @property
    def inputs(self) -> tuple[Output[Any], ...]:
        later = self.back_edges
        return tuple(later.get(place, x) for place, x in enumerate(self._inputs))


def opened_inputs(node: GraphOperation) -> tuple[Output[Any], ...]:
    """The inputs with which a copy of `node` can be made before any later node."""
    return node._inputs
