"""Finds the condition and the body in a frame that is an ordinary while loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opwright.runtime.planning.dataflow.steps import Loop, MergeStep, Predicated
from opwright.runtime.planning.steps import Node, Program, Step


class Subgraph(NamedTuple):
    """Nodes of a frame, and which of the loop's values each slot stands for."""

    nodes: Sequence[Node]
    places: Mapping[int, int]
    results: Sequence[int]

    def is_closed(self) -> bool:
        """Whether it reads nothing else."""
        known = {*self.places, *(x for node in self.nodes for x in node.writes)}
        reads = (x for node in self.nodes for x in node.reads)
        return known.issuperset([*reads, *self.results])

    def lowered(self, program: Program) -> tuple[list[Step], list[int]]:
        """The steps and the results, where the first slots hold the loop's values."""
        slots = dict(self.places)
        steps: list[Step] = []
        for node in self.nodes:
            reads = [slots[x] for x in node.reads]
            writes = program.new_slots(len(node.writes))
            steps.append(Node(node.call, node.context, reads, writes))
            slots.update(zip(node.writes, writes, strict=True))
        return steps, [slots[x] for x in self.results]


class Structure(NamedTuple):
    """The loop's values start as the outputs of `entries`."""

    entries: Sequence[Predicated]
    cond: Subgraph
    body: Subgraph
    exits: Sequence[tuple[int, int, int]]
    """The place of a value, its slot after the loop, and the slot that says it ran."""


def structure_of(frame: Loop) -> Structure | None:
    """None if the frame holds a branch, another frame or a reference, or is unusual."""
    entries = [x for x in frame.entries if isinstance(x, Predicated)]
    merges = [x for x in frame.body if isinstance(x, MergeStep)]
    others = [x for x in frame.body if isinstance(x, Predicated)]
    nodes = [x.node for x in entries + others] + [x.node for x in merges]
    if len(nodes) < len(frame.entries) + len(frame.body) or any(
        x.call.inputs.refs or x.call.outputs.refs for x in nodes
    ):
        return None
    entered = {x.writes[0]: place for place, x in enumerate(entries)}
    first_only = set(frame.first_iteration_only)
    constant = {x: place for x, place in entered.items() if x not in first_only}
    nexts = {x.writes[0]: x for x in others if x.node.traits.flow == "next"}
    returning = {read: nexts[written].reads[0] for written, read in frame.carried}
    results, merged = list(entered), {}
    for merge in merges:
        starts = [x for x in merge.reads if x in entered and x in first_only]
        backs = [x for x in merge.reads if x in returning]
        if (len(merge.reads), len(starts), len(backs)) != (2, 1, 1):
            return None
        merged[merge.writes[0]] = place = entered[starts[0]]
        results[place] = returning[backs[0]]
    switches = [x.node for x in others if x.node.traits.flow == "switch"]
    verdicts = {x.reads[1] for x in switches}
    if (
        len(verdicts) != 1
        or len(set(merged.values())) < len(merged)
        or any(x.reads[0] not in merged for x in switches)
    ):
        return None
    leaving, staying = (
        {x.writes[side]: merged[x.reads[0]] for x in switches} for side in (0, 1)
    )
    cond: list[Node] = []
    body: list[Node] = []
    exits = []
    # What is dead in the last iteration, and what is dead in some other.
    in_body, sometimes_dead = set(staying), {*first_only, *leaving}
    sometimes_dead.update(x for step in nexts.values() for x in step.writes)
    sometimes_dead.update(returning, (inner for inner, _ in frame.exits))
    after = dict(frame.exits)
    for step in others:
        flow, guards = step.node.traits.flow, set(step.guards)
        if flow == "exit" and step.reads[0] in leaving:
            value, ran = map(after.__getitem__, step.writes)
            exits.append((leaving[step.reads[0]], value, ran))
            guards.discard(step.reads[0])
        elif flow not in (None, "switch", "next"):
            return None
        is_body = not guards.isdisjoint(in_body)
        if guards & sometimes_dead or (flow and is_body != (flow == "next")):
            return None
        if is_body:
            in_body.update(step.writes)
        if not flow:
            (body if is_body else cond).append(step.node)
    functions = (
        Subgraph(cond, constant | merged, list(verdicts)),
        Subgraph(body, constant | merged | staying, results),
    )
    if not all(each.is_closed() for each in functions):
        return None
    return Structure(entries, *functions, exits)
