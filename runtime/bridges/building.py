"""Builds the computation of one call, from its constants and its tensors' types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from opwright.runtime.bridges.computation import Computation, Provenance, with_residuals
from opwright.runtime.building import binding
from opwright.runtime.building.applying import constant
from opwright.runtime.building.wrappers import NoOutputOp, build
from opwright.runtime.graph.functions import effects_among, parameter_of
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.layout import Layout
from opwright.runtime.values.shapes import Spec


class Built(NamedTuple):
    """A call's computation, whose first outputs are the op's public ones."""

    computation: Computation
    call: Call
    places: Sequence[int | slice]
    """Where each public output lies among the computation's."""


def build_call(provenance: Provenance) -> Built:
    """Builds the op of `provenance` in a new graph."""
    graph = Graph()
    parameters: list[Output[Any]] = []

    def operand(value: Any) -> Any:
        if isinstance(value, Spec):
            parameters.append(parameter_of(graph, value))
            return parameters[-1]
        return list(map(operand, value)) if isinstance(value, list) else value

    op_type, inputs = provenance.op_type, operand(list(provenance.inputs))
    if op_type.signature.is_random and isinstance(inputs[-1], np.ndarray):
        inputs[-1] = constant(Scope(graph), inputs[-1])  # it is a seed already
    wrapper = build(op_type.wrapper, Scope(graph), inputs, provenance.attrs)
    targets = effects_among(graph.operations)
    if isinstance(wrapper, NoOutputOp):
        targets.append(wrapper.op())
    results = wrapper.outputs()
    outputs = with_residuals(results, targets, parameters)
    if op_type.signature.is_random:
        inputs[-1] = 0  # whichever seed `build` has made
    call, _ = binding.bind(op_type, inputs, provenance.attrs)
    computation = Computation(provenance, parameters, outputs, targets)
    return Built(computation, call, public_places(call))


def public_places(call: Call) -> list[Any]:
    """Returns the index or slice of each public output among the flat public ones."""
    return Layout(call.op_type.signature.public_outputs, call.attrs).places


def leaves(value: Any) -> Iterator[Any]:
    """Yields the items of nested lists and tuples."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value
