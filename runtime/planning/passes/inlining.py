"""Inlining: replaces a call with the nodes of the function that it calls.

The other passes then see through the calls in which a SavedModel wraps its model.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.operation import call_of
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.planning.dataflow.step_builder import build_steps
from opwright.runtime.planning.steps import Alias, Node, Program, Read, Step
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import OpError

Lowered: TypeAlias = tuple[list[Step], list[int]]

# Calls that nest deeper, or that would make a longer program, stay calls.
MAX_DEPTH = 8
MAX_SLOTS = 100_000


def inline_calls(program: Program) -> None:
    """Replaces each node that does nothing but call a function or forward inputs."""
    moved: dict[int, int] = {}
    program.steps = _inlined(program, program.steps, moved)
    program.fetches = [moved.get(slot, slot) for slot in program.fetches]


def _inlined(
    program: Program, steps: Iterable[Step], moved: dict[int, int]
) -> list[Step]:
    """`moved` tells, for the slot of a call's output, where that tensor now is."""
    result: list[Step] = []
    for step in steps:
        if isinstance(step, Node | Read):
            step.reads = [moved.get(slot, slot) for slot in step.reads]
        else:  # it holds other steps, which look in the old slots
            result += (Alias(moved[x], x) for x in moved.keys() & step.reads)
        body = _body(program, step) if isinstance(step, Node) else None
        if body is None:
            result.append(step)
        else:
            result += _inlined(program, body[0], moved)
            for output, slot in zip(step.writes, body[1], strict=True):
                moved[output] = moved.get(slot, slot)
    return result


def _body(program: Program, node: Node) -> Lowered | None:
    """What takes the place of `node`, if anything does."""
    if node.traits.only_forwards:
        return [], list(node.reads)
    function = node.call.attrs.get(node.traits.only_calls or "")
    if len(node.callers) >= MAX_DEPTH or program.slot_count > MAX_SLOTS:
        return None
    dtypes = node.call.inputs.dtypes, node.call.outputs.dtypes
    body = lowered(program, function, node.reads, dtypes)
    for step in body[0] if body else ():
        if isinstance(step, Node):
            step.callers = (node.place, *node.callers)
    return body


def lowered(
    program: Program,
    function: object,
    arguments: Sequence[int],
    dtypes: tuple[Sequence[DType], Sequence[DType]],
) -> Lowered | None:
    """The steps of a function that takes and gives `dtypes`, and its results' slots.

    None if it does not: the call itself then raises any error.
    """
    if not isinstance(function, Function):
        return None
    _, parameters, results, effects = function.body
    operations = needed_operations(results, effects, parameters)
    found = [[x.dtype for x in each] for each in (parameters, results)]
    if found != list(map(list, dtypes)) or any(
        call_of(each).op_type.traits.fed for each in operations
    ):
        return None
    program.steps = []
    given = dict(zip(parameters, arguments, strict=True))
    try:
        slots = build_steps(program, operations, given, results)
    except OpError:
        return None
    return program.steps, slots
