"""Inlining: replaces a call with the nodes of the function that it calls.

The other passes then see through the calls in which a SavedModel wraps its model. A
While node becomes a `Loop` that holds the nodes of its two functions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.operation import call_of
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.planning.dataflow.step_builder import build_steps
from opwright.runtime.planning.loops import Carried, Loop, nodes_in
from opwright.runtime.planning.steps import Node, Program, Step, renamed
from opwright.runtime.values.dtypes import DType
from opwright.runtime.values.errors import OpError

# Calls that nest deeper, or that would make a longer program, stay calls.
MAX_DEPTH = 8
MAX_SLOTS = 100_000


class _NotInlined(Exception):
    """The node stays, for the reason in the message, and raises any error itself."""


def inline_calls(program: Program) -> None:
    """Replaces each node that only calls or repeats a function, or forwards inputs."""
    inliner = _Inliner(program)
    program.steps = inliner.inlined(program.steps, ())
    program.fetches = renamed(program.fetches, inliner.moved)


class _Inliner:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.moved: dict[int, int] = {}
        """For the slot of a removed node's output, the slot that holds that tensor."""

    def inlined(self, steps: Sequence[Any], active: tuple[object, ...]) -> list[Step]:
        """`active` has the functions from which `steps` were inlined."""
        result: list[Step] = []
        for step in steps:
            if isinstance(step, Loop):
                result.append(self._loop(step, active))
                continue
            step.rename(self.moved)
            if not isinstance(step, Node):
                result.append(step)
                continue
            try:
                result += self._expanded(step, active)
            except _NotInlined as reason:
                step.remark = f"not inlined: {reason}"
                result.append(step)
        return result

    def _expanded(self, node: Node, active: tuple[object, ...]) -> list[Step]:
        interfaces, attrs = node.interfaces, node.call.attrs
        if interfaces.only_forwards:
            self.moved.update(zip(node.writes, node.reads, strict=True))
            return []
        if interfaces.only_calls:
            function, block = attrs[interfaces.only_calls], self._program.new_block()
            _build(block, function, node, node.reads, node.call.outputs.dtypes, active)
            steps = self.inlined(block.steps, (*active, function))
            results = renamed(block.fetches, self.moved)
            self.moved.update(zip(node.writes, results, strict=True))
            return steps
        if interfaces.only_loops:
            cond, body = (attrs[name] for name in interfaces.only_loops)
            loop = Loop(node.context.node or "", self._program)
            current = self._program.new_slots(len(node.reads))
            _build(loop.cond, cond, node, current, [np.bool_], active)
            _build(loop.body, body, node, current, node.call.inputs.dtypes, active)
            loop.carried = list(map(Carried, node.reads, current, loop.body.fetches))
            loop.outputs, loop.node = list(zip(current, node.writes, strict=True)), node
            return [self._loop(loop, (*active, body))]
        return [node]

    def _loop(self, loop: Loop, active: tuple[object, ...]) -> Loop:
        """Inlines within a loop. What its body only passes on is no longer carried."""
        for block in loop.cond, loop.body:
            block.steps = self.inlined(block.steps, active)
        loop.rename_own(self.moved)
        unchanged = {x: start for start, x, y in loop.carried if x == y}
        loop.carried = [x for x in loop.carried if x.current not in unchanged]
        if not loop.guards:
            self.moved |= {y: unchanged[x] for x, y in loop.outputs if x in unchanged}
            loop.outputs = [(x, y) for x, y in loop.outputs if x not in unchanged]
        loop.rename(unchanged)
        return loop


def _build(
    block: Program,
    function: object,
    caller: Node,
    arguments: Sequence[int],
    result_dtypes: Sequence[DType],
    active: tuple[object, ...],
) -> None:
    """Fills `block` with the steps of `function`, and fetches its results."""
    if not isinstance(function, Function):
        raise _NotInlined("its function is not a graph")
    if function in active:
        raise _NotInlined("its function is recursive")
    if len(active) >= MAX_DEPTH or block.slot_count > MAX_SLOTS:
        raise _NotInlined("the plan would be too deep or too long")
    _, parameters, results, effects = function.body
    operations = needed_operations(results, effects, parameters)
    found = [[x.dtype for x in each] for each in (parameters, results)]
    if found != [list(caller.call.inputs.dtypes), list(result_dtypes)]:
        raise _NotInlined("its function takes or gives other dtypes")
    if any(call_of(each).op_type.interfaces.fed for each in operations):
        raise _NotInlined("its function needs a feed")
    given = dict(zip(parameters, arguments, strict=True))
    try:
        build_steps(block, operations, given, results)
    except OpError as error:
        raise _NotInlined(error) from None
    for node in nodes_in(block.steps):
        node.callers = (caller.place, *caller.callers)
