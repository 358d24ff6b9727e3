"""Builds one step for each node of a graph that has no Switch or Merge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from opwright.runtime.building.applying import require_references
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.planning.steps import Node, Program, Read, Step
from opwright.runtime.values.errors import InvalidArgumentError, errors_in


class StepBuilder:
    """Appends steps to a program. `given` has the slots of the tensors that are fed."""

    def __init__(self, program: Program, given: Mapping[Output[Any], int]) -> None:
        self.program = program
        self.given = given
        self.slots = dict(given)

    def add_all(self, operations: Sequence[GraphOperation]) -> None:
        """Appends a step for each of `operations`."""
        steps = self.program.steps
        for operation in operations:
            steps.append(self.node(operation, steps))

    def fetch(self, tensor: Output[Any]) -> int:
        """The slot that holds the value of `tensor` at the end."""
        return self.value_of(tensor, self.program.steps)

    def node(self, operation: GraphOperation, before: list[Step]) -> Node:
        """The step for `operation`. What it needs done first is added to `before`."""
        node = self.program.node(operation, self.inputs_of(operation, before))
        for output, slot in zip(operation.outputs, node.writes, strict=True):
            if output not in self.given:  # a feed wins over the computed value
                self.slots[output] = slot
        return node

    def inputs_of(self, operation: GraphOperation, before: list[Step]) -> list[int]:
        """The slots that `operation` reads. Steps that fill them go into `before`."""
        references = call_of(operation).inputs.refs
        if references:
            _require_variables(operation, self.given)
        return [
            self.slots[x] if place in references else self.value_of(x, before)
            for place, x in enumerate(operation.inputs)
        ]

    def value_of(self, tensor: Output[Any], steps: list[Step]) -> int:
        """The slot with the value of `tensor`. For a reference, it appends a `Read`."""
        if self._aliases_variable(tensor):
            (tensor,) = tensor.op().inputs
        if (
            tensor in self.given
            or tensor.index not in call_of(tensor.op()).outputs.refs
        ):
            return self.slots[tensor]
        (slot,) = self.program.new_slots(1)
        steps.append(Read([self.slots[tensor]], [slot]))
        return slot

    def _aliases_variable(self, tensor: Output[Any]) -> bool:
        """Whether `tensor` is like "v/read", through which TensorFlow 1 uses "v".

        In TensorFlow the two share memory, so a reader of "v/read" sees every write
        that is ordered before it.
        """
        node = tensor.op()
        if tensor in self.given or not call_of(node).op_type.interfaces.forwards:
            return False
        source = node.inputs[0].op()
        return (
            call_of(source).op_type.interfaces.makes_variable
            and bool(call_of(source).outputs.refs)
            and not (node.control_inputs or source.control_inputs)
        )


def _require_variables(
    operation: GraphOperation, given: Mapping[Output[Any], int]
) -> None:
    call = call_of(operation)
    with errors_in(f"node {operation.name!r} ({operation.type})"):
        require_references(call, operation.inputs)
        for place in call.inputs.refs:
            if (x := operation.inputs[place]) in given:
                raise InvalidArgumentError(f"needs the variable {x.name}, which is fed")
