"""Turns a graph's nodes into steps, one for one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from opwright.runtime.building.applying import require_references
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.planning.steps import Program, Read
from opwright.runtime.values.errors import InvalidArgumentError, OpError


def lower(
    program: Program,
    operations: Sequence[GraphOperation],
    given: Mapping[Output[Any], int],
    wanted: Sequence[Output[Any]],
) -> list[int]:
    """Appends steps for `operations`, and tells which slots then hold `wanted`.

    `given` has the slots of the tensors that are not to be computed.
    """
    slots = dict(given)

    def value_of(tensor: Output[Any]) -> int:
        if tensor in given or tensor.index not in call_of(tensor.op()).outputs.refs:
            return slots[tensor]
        (slot,) = program.new_slots(1)
        program.steps.append(Read(slots[tensor], slot))
        return slot

    for operation in operations:
        references = call_of(operation).inputs.refs
        if references:
            _require_variables(operation, given)
        reads = [
            slots[x] if place in references else value_of(x)
            for place, x in enumerate(operation.inputs)
        ]
        node = program.node(operation, reads)
        program.steps.append(node)
        for output, slot in zip(operation.outputs, node.writes, strict=True):
            slots.setdefault(output, slot)  # a feed wins over the computed value
    return list(map(value_of, wanted))


def _require_variables(
    operation: GraphOperation, given: Mapping[Output[Any], int]
) -> None:
    call = call_of(operation)
    try:
        require_references(call, operation.inputs)
        for place in call.inputs.refs:
            if (x := operation.inputs[place]) in given:
                raise InvalidArgumentError(f"needs the variable {x.name}, which is fed")
    except OpError as error:
        raise error.within(f"node {operation.name!r} ({operation.type})") from None
