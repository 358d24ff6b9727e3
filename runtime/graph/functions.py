"""A function is a small graph that an op calls: a branch, or the body of a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from opwright.runtime.graph import inference
from opwright.runtime.graph.graph import Graph, contents_of
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation, call_of
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import builtin_op
from opwright.runtime.ops.signature import Callee
from opwright.runtime.values.shapes import Shape, Spec


class Body(NamedTuple):
    """A function's graph, its parameters, its results, and its stateful operations."""

    graph: Graph
    parameters: Sequence[Output[Any]]
    results: Sequence[Output[Any]]
    effects: Sequence[Operation]


class Function(Callee):
    """The value of a `func` attr. A loaded one's body is read on first need."""

    def __init__(self, name: str, body: Body | Callable[[], Body]) -> None:
        self.name = name
        self._body = body

    def __repr__(self) -> str:
        return f"<Function {self.name!r}>"

    @property
    def body(self) -> Body:
        """The function's graph."""
        if not isinstance(self._body, Body):
            self._body = self._body()
        return self._body

    @property
    def shapes(self) -> list[Shape] | None:
        """The shapes of the results, if they are known."""
        return [y.shape for y in self.body.results]


class FunctionGraph(Graph):
    """A function's graph. A tensor captured from an outer graph becomes a parameter."""

    def __init__(self, outer: Graph | None) -> None:
        super().__init__()
        self.outer = outer
        if outer is not None:
            contents_of(self).gradient_overrides = contents_of(outer).gradient_overrides
        self.captured: dict[Output[Any], Output[Any]] = {}
        self.has_gradient = False
        """Whether constants of an outer graph may be built into a gradient here."""

    def lies_within(self, graph: Graph | None) -> bool:
        """Whether the function was written inside `graph`; None is eager code."""
        outer = self.outer
        return graph is outer or (
            isinstance(outer, FunctionGraph) and outer.lies_within(graph)
        )

    def capture(self, tensor: Output[Any]) -> Output[Any]:
        """The parameter that represents `tensor`, of an outer graph, in this one."""
        if tensor not in self.captured:
            parameter = self.captured[tensor] = parameter_of(self, spec_of(tensor))
            if tensor.op().graph is not None:  # an axis stays known to shape rules
                inference.producer(parameter).stands_for = tensor
        return self.captured[tensor]


def parameter_of(graph: Graph, spec: Spec, name: str = "argument") -> Output[Any]:
    """Adds a parameter to a function's graph."""
    call = Call(builtin_op("Placeholder"), {"dtype": spec.dtype, "shape": spec.shape})
    node, contents = GraphOperation(call, Scope(graph), ()), contents_of(graph)
    node.specs = [Spec(spec.dtype, spec.shape, spec.element)]
    contents.add(node, contents.names.unique(name))
    return node.outputs[0]


def spec_of(tensor: Output[Any]) -> Spec:
    """What is known of a tensor, whether it is eager or in a graph."""
    if tensor.op().graph is None:
        return Spec(tensor.dtype, tensor.shape)
    return inference.specs_of(inference.producer(tensor))[tensor.index]


def called_by(operation: Operation) -> Iterator[Function]:
    """The functions among an operation's attrs."""
    for value in call_of(operation).attrs.values():
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, Function):
                yield item


def effects_among(operations: Iterable[Operation]) -> list[Operation]:
    """The operations that a function runs even if no result depends on them."""
    return [each for each in operations if call_of(each).op_type.signature.stateful]
