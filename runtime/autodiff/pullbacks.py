"""The gradient of a function, as another function."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from opwright.runtime.autodiff.backward import backward, recall_node
from opwright.runtime.building.applying import apply_call
from opwright.runtime.building.inlining import inline
from opwright.runtime.graph import recording
from opwright.runtime.graph.functions import (
    Body,
    Function,
    FunctionGraph,
    effects_among,
    parameter_of,
    spec_of,
)
from opwright.runtime.graph.inference import producer
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import call_of
from opwright.runtime.graph.scope import Scope
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.values import dtypes
from opwright.runtime.values.shapes import Spec


class Forward:
    """A copy of a function, to which results that its gradient needs can be added."""

    def __init__(self, function: Function, specs: Sequence[Spec]) -> None:
        self.name = function.name
        self.graph = FunctionGraph(None)
        self.scope = Scope(self.graph)
        self.parameters = [parameter_of(self.graph, spec) for spec in specs]
        with recording.tracing_into(self.graph):
            self.results = inline(self.scope, function, self.parameters)

    def function(self) -> Function:
        """The copy, with the parameters and results that it has now."""
        effects = effects_among(self.graph.operations)
        body = Body(self.graph, [*self.parameters], [*self.results], effects)
        return Function(self.name, body)

    def dependencies(self) -> list[set[int]]:
        """For each result, the parameters to which a gradient could flow from it."""
        sources = {x: {place} for place, x in enumerate(self.parameters)}
        for node in needed_operations(self.results, (), self.parameters):
            carrying = (x for x in node.inputs if dtypes.carries_gradient(x.dtype))
            found = set().union(*(sources[x] for x in carrying))
            sources.update(dict.fromkeys(node.outputs, found))
        return [
            sources[y] if dtypes.carries_gradient(y.dtype) else set()
            for y in self.results
        ]


class Pullback(NamedTuple):
    """A function from the gradients of some results to those of some parameters."""

    function: Function
    """It takes those gradients, and then the values of `needs`."""
    needs: list[Output[Any]]
    """The tensors of the forward function that it reads."""
    places: list[int]
    """Which parameters' gradients it gives. The others' are zero."""


class _BackwardGraph(FunctionGraph):
    def capture(self, tensor: Output[Any]) -> Output[Any]:
        """Recreates a constant, which costs less than saving it in the forward pass."""
        node = tensor.op()
        call = call_of(node)
        traits = call.op_type.traits
        if (
            node.graph is self.outer
            and not node.inputs
            and traits.pure
            and not call.op_type.interfaces.fed
        ):
            return apply_call(Scope(self), call, (), None).outputs[tensor.index]
        return super().capture(tensor)


def pullback(
    forward: Forward, given: dict[int, Spec], wanted: Collection[int]
) -> Pullback:
    """The gradient for the `wanted` parameters, from that of the `given` results."""
    graph = _BackwardGraph(forward.graph)
    weights = [parameter_of(graph, spec) for spec in given.values()]
    ys = [forward.results[place] for place in given]
    xs = [forward.parameters[place] for place in wanted]
    with recording.tracing_into(graph):
        grads = backward(Scope(graph), ys, xs, weights, recall_node, are_exact=True)
    found = {p: grad for p, grad in zip(wanted, grads, strict=True) if grad is not None}
    results = list(found.values())
    used = set(needed_operations(results, (), ()))
    captured = {x: own for x, own in graph.captured.items() if producer(own) in used}
    body = Body(graph, [*weights, *captured.values()], results, ())
    return Pullback(
        Function(f"the gradient of {forward.name}", body), list(captured), list(found)
    )


def gradient_spec(result: Output[Any], grad: Output[Any]) -> Spec:
    """The spec of `grad`, the gradient of a function's `result`, in the pullback."""
    is_value = result.dtype is not dtypes.resource
    return Spec(grad.dtype, spec_of(result).shape if is_value else None)
