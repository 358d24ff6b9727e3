"""Builds the steps of a graph with TensorFlow 1's Switch, Merge and frames."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation
from opwright.runtime.planning.dataflow.frames import Frame, Frames, flow_of
from opwright.runtime.planning.dataflow.steps import (
    Loop,
    MergeStep,
    Predicated,
    RequireLive,
)
from opwright.runtime.planning.step_builder import StepBuilder
from opwright.runtime.planning.steps import Program, Step
from opwright.runtime.values.errors import require

# What must hold for a tensor to have a value: pairs of a selector and a side. A node
# with none always runs, so it stays an ordinary step that the passes can improve.
Conditions: TypeAlias = frozenset[tuple[Hashable, int]]
_ALWAYS: Conditions = frozenset()


class DataflowStepBuilder(StepBuilder):
    """Predicates the nodes behind a Switch, and gathers each frame's into a `Loop`."""

    def __init__(self, program: Program, given: Mapping[Output[Any], int]) -> None:
        super().__init__(program, given)
        self._conditions: dict[Output[Any] | Operation, Conditions] = {}
        self._ran: dict[Operation, int] = {}
        self._sides: dict[Hashable, int] = {}  # how many each selector has
        self._in_loops: set[Operation] = set()

    def add_all(self, operations: Sequence[GraphOperation]) -> None:
        frames = Frames(operations, self.given)
        self._in_loops = {x for x in operations if frames.of_outputs(x).parent}
        for operation in operations:
            if (
                flow_of(operation) == "next"
            ):  # read in the iteration after it is written
                (slot,) = self.program.new_slots(1)
                self.slots.setdefault(operation.outputs[0], slot)
        for item in frames.root.items:
            steps = self.program.steps
            is_loop = isinstance(item, Frame)
            steps.append(self._loop(item) if is_loop else self._step(item, steps))

    def fetch(self, tensor: Output[Any]) -> int:
        require(
            tensor in self.given or tensor.op() not in self._in_loops,
            f"{tensor.name} is inside a loop, and has a value in each iteration; fetch "
            "one of the loop's Exit nodes",
        )
        slot = super().fetch(tensor)
        if self._conditions.get(tensor):
            self.program.steps.append(RequireLive(slot, tensor.name))
        return slot

    def _loop(self, frame: Any) -> Loop:
        loop = Loop()
        for item in frame.items:
            if isinstance(item, Frame):
                loop.body.append(self._loop(item))
                continue
            flow = flow_of(item)
            steps = loop.entries if flow == "enter" else loop.body
            steps.append(step := self._step(item, steps, frame))
            if flow == "enter" and not item.attrs["is_constant"]:
                loop.first_iteration_only += step.writes
            elif flow == "next":
                loop.carried.append((step.writes[0], self.slots[item.outputs[0]]))
            elif flow == "exit":
                value, ran = self.program.new_slots(2)
                loop.exits += zip(step.writes, (value, ran), strict=True)
                self._ran[item] = ran
                if item.outputs[0] not in self.given:
                    self.slots[item.outputs[0]] = value
        loop.finish()
        return loop

    def _step(self, operation: Any, before: list[Step], frame: Any = None) -> Step:
        node, flow = self.node(operation, before), flow_of(operation)
        of_inputs = [self._conditions_of(x) for x in operation.inputs]
        after = [x for x in operation.control_inputs if self._conditions.get(x)]
        if flow == "merge":
            conditions = self._merged(operation, of_inputs)
        else:
            found = [*of_inputs, *(self._conditions[x] for x in after)]
            conditions = _ALWAYS if flow == "trigger" else _ALWAYS.union(*found)
        if frame is not None:
            conditions = conditions | {(frame, 0)}
        if flow == "exit":  # only a run tells whether any iteration gave it a value
            conditions = frozenset({(operation, 0)})
        self._record_conditions(operation, conditions, flow == "switch")
        if not (flow or conditions):
            return node
        (ran,) = self.program.new_slots(1)
        self._ran[operation] = ran
        if flow == "merge":
            return MergeStep(node, ran)
        guards = [x for x, each in zip(node.reads, of_inputs, strict=True) if each]
        guards += (self._ran[x] for x in after)
        return Predicated(node, [] if flow == "trigger" else guards, ran)

    def _conditions_of(self, tensor: Output[Any]) -> Conditions:
        if tensor in self.given:
            return _ALWAYS
        if flow_of(tensor.op()) == "next":
            return frozenset({(tensor, 0)})
        return self._conditions[tensor]

    def _record_conditions(
        self, operation: Any, conditions: Conditions, switches: bool
    ) -> None:
        self._conditions[operation] = conditions
        for side, output in enumerate(operation.outputs):
            if output not in self.given:
                own = {(operation.inputs[1], side)} if switches else set()
                self._conditions[output] = conditions | own
        if switches:
            self._sides[operation.inputs[1]] = len(operation.outputs)

    def _merged(self, merge: Operation, of_inputs: Sequence[Conditions]) -> Conditions:
        """A Merge of all the sides of one choice runs whenever that choice is made."""
        shared = of_inputs[0].intersection(*of_inputs)
        own = [each - shared for each in of_inputs]
        selectors = {selector for each in own for selector, _ in each}
        is_one_choice = len(selectors) == 1 and all(len(each) == 1 for each in own)
        if not all(own) or (
            is_one_choice and len(set(own)) == self._sides.get(selectors.pop())
        ):
            return shared
        return shared | {(merge, 0)}


def build_steps(
    program: Program,
    operations: Sequence[GraphOperation],
    given: Mapping[Output[Any], int],
    fetches: Sequence[Output[Any]],
) -> list[int]:
    """Appends the steps of any `operations`, and gives the slots of `fetches`."""
    kind = DataflowStepBuilder if any(map(flow_of, operations)) else StepBuilder
    builder = kind(program, given)
    builder.add_all(operations)
    return list(map(builder.fetch, fetches))
