"""Builds the steps of a graph with TensorFlow 1's Switch, Merge and frames."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from opwright.runtime.graph.inference import producer
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, Operation, call_of
from opwright.runtime.planning.dataflow.frames import Frame, FrameItem, Frames, flow_of
from opwright.runtime.planning.dataflow.steps import (
    AnyLive,
    FirstLive,
    MergeStep,
    Predicated,
    RequireLive,
)
from opwright.runtime.planning.dataflow.structure import Irregular, match_while_loop
from opwright.runtime.planning.loops import Carried, Loop
from opwright.runtime.planning.step_builder import StepBuilder
from opwright.runtime.planning.steps import Program, Step
from opwright.runtime.values.dead import DEAD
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
        self._add(frames.root.items, self.program.steps)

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

    def _add(self, items: Sequence[FrameItem], steps: list[Step]) -> None:
        for item in items:
            if not isinstance(item, Frame):
                steps.append(self._step(item, steps))
            elif not self.program.is_optimized:
                self._add_dataflow_loop(item, steps, "optimize=False")
            else:
                try:
                    self._add_while_loop(item, steps)
                except Irregular as reason:
                    self._add_dataflow_loop(item, steps, str(reason))

    def _add_while_loop(self, frame: Frame, steps: list[Step]) -> None:
        """Adds a loop without the frame's Enter, Merge, Switch and Exit nodes.

        Its other nodes are ordinary steps, which the passes can improve.
        """
        found, loop = match_while_loop(frame, self.given), Loop(
            frame.name, self.program
        )
        needs = {x: self._needs(x) for x in found.enters}
        conditions = _ALWAYS.union(*needs.values())
        if any(
            needs[producer(first)] != conditions for first, _ in found.heads.values()
        ):
            raise Irregular("its values come from different branches")
        before: list[Step] = []
        for enter in found.enters:
            reads = self.inputs_of(enter, before)
            loop.guards += self._guards(enter, reads)
            self.slots[enter.outputs[0]] = reads[0]
        for head in found.heads:
            (self.slots[head.outputs[0]],) = self.program.new_slots(1)
        for switch in found.switches:
            self.slots |= dict.fromkeys(switch.outputs, self.slots[switch.inputs[0]])
        for node in (*found.enters, *found.heads, *found.switches):
            self._record_conditions(node, _ALWAYS, False)
        self._add(found.cond, loop.cond.steps)
        loop.cond.fetches = [self.value_of(found.predicate, loop.cond.steps)]
        backs = {
            x for x in found.body if not isinstance(x, Frame) and flow_of(x) == "next"
        }
        self._add([x for x in found.body if x not in backs], loop.body.steps)
        if self._conditions_of(found.predicate) or any(map(self._needs, backs)):
            raise Irregular("a branch may leave one of its values dead")
        for head, (first, back) in found.heads.items():
            (following,) = self.inputs_of(producer(back), loop.body.steps)
            current = self.slots[head.outputs[0]]
            loop.carried.append(Carried(self.slots[first], current, following))
        for node in found.exits:
            (self.slots[node.outputs[0]],) = (result,) = self.program.new_slots(1)
            loop.outputs.append((self.slots[node.inputs[0]], result))
            self._ran[node] = result
            self._record_conditions(node, conditions, False)
        steps += [*before, loop]

    def _add_dataflow_loop(self, frame: Frame, steps: list[Step], remark: str) -> None:
        """Adds a loop that tries every node of the frame, until nothing is carried."""
        program, loop = self.program, Loop(frame.name, self.program)
        body, dead = loop.body.steps, program.new_constant(DEAD)
        nodes = [x for x in frame.items if not isinstance(x, Frame)]
        backs = {x: program.new_slots(1)[0] for x in nodes if flow_of(x) == "next"}
        # A NextIteration's readers get what it gave in the iteration before.
        earlier = {x.outputs[0]: slot for x, slot in backs.items()}
        earlier = {x: slot for x, slot in earlier.items() if x not in self.given}
        self.slots |= earlier
        going_on = []
        for item in frame.items:
            if isinstance(item, Frame):
                self._add_dataflow_loop(item, body, remark)
                continue
            flow = flow_of(item)
            block = steps if flow == "enter" else body
            block.append(step := self._step(item, block, frame))
            if flow == "enter" and not item.attrs["is_constant"]:
                loop.carried += [Carried(x, x, dead) for x in step.writes]
            elif flow == "next":
                loop.carried.append(Carried(dead, backs[item], step.writes[0]))
                going_on.append(step.writes[0])
                self.slots |= earlier
            elif flow == "exit":
                current, following, result = program.new_slots(3)
                body.append(FirstLive([step.writes[0], current], [following]))
                loop.carried.append(Carried(dead, current, following))
                loop.outputs.append((current, result))
                self._ran[item] = result
                if item.outputs[0] not in self.given:
                    self.slots[item.outputs[0]] = result
        verdict, following = program.new_slots(2)
        body.append(AnyLive(going_on, [following]))
        loop.carried.append(Carried(program.new_constant(np.True_), verdict, following))
        loop.cond.fetches, loop.remark = [verdict], remark
        steps.append(loop)

    def _step(self, operation: Any, before: list[Step], frame: Any = None) -> Step:
        node, flow = self.node(operation, before), flow_of(operation)
        if flow == "merge":
            of_inputs = [self._conditions_of(x) for x in operation.inputs]
            conditions = self._merged(operation, of_inputs)
        else:
            conditions = _ALWAYS if flow == "trigger" else self._needs(operation)
        if frame is not None:
            conditions = conditions | {(frame, 0)}
        if flow == "exit":  # only a run tells whether any iteration gave it a value
            conditions = frozenset({(operation, 0)})
        self._record_conditions(operation, conditions, flow == "switch")
        if not (flow or conditions):
            return node
        (ran,) = self.program.new_slots(1)
        self._ran[operation] = ran
        node.remark = "it is in a branch or an irregular loop of TensorFlow 1"
        if flow == "merge":
            return MergeStep(node, [], ran)
        guards = [] if flow == "trigger" else self._guards(operation, node.reads)
        return Predicated(node, guards, ran)

    def _needs(self, operation: GraphOperation) -> Conditions:
        """What must hold for all the inputs and control inputs to be live."""
        after = (self._conditions.get(x, _ALWAYS) for x in operation.control_inputs)
        return _ALWAYS.union(*map(self._conditions_of, operation.inputs), *after)

    def _guards(self, operation: GraphOperation, reads: Sequence[int]) -> list[int]:
        """The slots that tell, in a run, whether all of the node's inputs are live."""
        inputs = zip(operation.inputs, reads, strict=True)
        return [slot for x, slot in inputs if self._conditions_of(x)] + [
            self._ran[x] for x in operation.control_inputs if self._conditions.get(x)
        ]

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
        selector = self._selector(operation.inputs[1]) if switches else None
        for side, output in enumerate(operation.outputs):
            if output not in self.given:
                own = {(selector, side)} if switches else set()
                self._conditions[output] = conditions | own
        if switches:
            self._sides[selector] = len(operation.outputs)

    def _selector(self, pred: Output[Any]) -> Output[Any]:
        """The tensor behind any Identity, since `tf.cond` switches on both."""
        while pred not in self.given and call_of(pred.op()).op_type.interfaces.forwards:
            source = pred.op().inputs[0]
            if source.index in call_of(source.op()).outputs.refs:
                break
            pred = source
        return pred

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
) -> None:
    """Gives an empty `program` the steps of `operations`, and its `fetches`."""
    kind = DataflowStepBuilder if any(map(flow_of, operations)) else StepBuilder
    builder = kind(program, given)
    builder.add_all(operations)
    program.fetches = list(map(builder.fetch, fetches))
