"""Kernel fusion: runs consecutive floating-point nodes as one call of compiled code.

A `Region` holds consecutive pure nodes. Which of them form one `Segment` depends on
their shapes, so that is decided at run time. The others run by their kernels.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence, Set
from typing import Any

from opwright.runtime.planning.passes.fusible import in_runs, size_slots
from opwright.runtime.planning.passes.segments import RegionNodes, Segment, Sized, trace
from opwright.runtime.planning.steps import Node, Program, is_pure

# A segment starts at a node that has an input or a result of so many elements, or at
# the first of `_LONG_RUN` fusible nodes whose inputs, scalars aside, total so many.
COMPILED_FROM = 2**14
_LONG_RUN, _SCALAR = 12, 16
# Of the segments at one node, the first few may be specialised to exact sizes. Inputs
# that none of `MAX_VARIANTS` suits run by their kernels, so tracing always ends.
_SPECIALIZED, MAX_VARIANTS = 3, 24


def fuse_kernels(program: Program) -> None:
    """Joins each run of pure nodes that has lowerings into a `Region`."""
    readers, steps = program.readers(), program.steps
    sizes = size_slots(list(filter(is_pure, steps)), program.constants.keys())
    program.steps = []
    for are_pure, run in itertools.groupby(steps, is_pure):
        nodes: list[Any] = list(run)
        if are_pure and any(node.interfaces.lowering for node in nodes):
            program.steps.append(Region(nodes, program, readers, sizes))
        else:
            program.steps += nodes


class Region:
    """Pure nodes, each run as part of a segment or else by its own kernel."""

    def __init__(
        self,
        nodes: list[Node],
        program: Program,
        readers: Counter[int],
        sizes: Set[int],
    ) -> None:
        self.nodes: list[Node] = []
        # For each node, where its run of fusible nodes stops; 0 if it is in none.
        self._limits: list[int] = []
        self._long_runs: dict[int, list[int]] = {}  # their inputs, by their first node
        for plain, fusible in in_runs(nodes, sizes):
            start = len(self.nodes) + len(plain)
            self.nodes += plain + fusible
            self._limits += [0] * len(plain) + [len(self.nodes)] * len(fusible)
            if len(fusible) >= _LONG_RUN:
                self._long_runs[start] = _large_inputs(fusible, program)
            for node in fusible:
                node.remark = node.remark or "its tensors are small"
        last_use = _last_uses(self.nodes, readers)
        self._region = RegionNodes(
            self.nodes, last_use, program.constants, program.invariant, sizes, set()
        )
        inner = {slot for node in nodes for slot in node.writes}
        self.reads: Sequence[int] = list(last_use.keys() - inner)
        self.writes: Sequence[int] = [x for x in inner if last_use.get(x) == len(nodes)]
        self._frees: list[list[int]] = [[] for _ in range(len(nodes) + 1)]
        for position, node in enumerate(self.nodes):
            for slot in node.writes:
                self._frees[last_use.get(slot, position)].append(slot)
        self._checks = [
            (
                i,
                x,
                x.reads if self._limits[i] else (),
                self._long_runs.get(i),
                self._frees[i],
            )
            for i, x in enumerate(self.nodes)
        ]
        self.segments: dict[int, list[Segment]] = {}
        """The variants of the segment that starts at each node."""

    def run(self, values: list[Any]) -> None:
        nodes, limits, frees = self.nodes, self._limits, self._frees
        position, plain_until, heavy_until = self._run_small(values), 0, 0
        while position < len(nodes):
            node = nodes[position]
            if (limit := limits[position]) and position >= plain_until:
                inputs = self._long_runs.get(position)
                if inputs and _are_large_together(inputs, values):
                    heavy_until = limit
                if position < heavy_until or _is_large(node, values):
                    segment, sized = self._segment(position, values)
                    if segment and sized and segment.executable:
                        segment.run(values, sized)
                        position = segment.stop
                        continue
                    plain_until = segment.stop if segment else limit
            node.run(values)
            for slot in frees[position]:
                values[slot] = None
            position += 1

    def _run_small(self, values: list[Any]) -> int:
        """Runs the first nodes while they are plainly small, and tells how many ran.

        A graph of small tensors so pays next to nothing for being in a region.
        """
        threshold = COMPILED_FROM
        for position, node, reads, inputs, frees in self._checks:
            product = 1
            for slot in reads:
                product *= values[slot].size or 1
            if product >= threshold or (inputs and _are_large_together(inputs, values)):
                return position
            node.run(values)
            for slot in frees:
                values[slot] = None
        return len(self.nodes)

    def _segment(
        self, start: int, values: list[Any]
    ) -> tuple[Segment | None, Sized | None]:
        variants = self.segments.get(start, [])
        for segment in variants:
            if sized := segment.sized(values):
                return segment, sized
        if len(variants) >= MAX_VARIANTS:
            self.nodes[start].remark = "it was compiled for too many other shapes"
            return None, None
        for segment in variants:
            segment.note_changes(values)
        limit, may_specialize = self._limits[start], len(variants) < _SPECIALIZED
        segment = trace(self._region, start, limit, values, may_specialize)
        self.segments[start] = [*variants, segment]
        return segment, segment.sized(values)


def _last_uses(nodes: Sequence[Node], readers: Counter[int]) -> dict[int, int]:
    last_use = {slot: i for i, node in enumerate(nodes) for slot in node.reads}
    inside = Counter(slot for node in nodes for slot in node.reads)
    for node in nodes:
        for slot in (*node.reads, *node.writes):
            if readers[slot] > inside[slot]:
                last_use[slot] = len(nodes)
    return last_use


def _large_inputs(nodes: Sequence[Node], program: Program) -> list[int]:
    """The slots that `nodes` read from outside, without the constant scalars."""
    written, constants = {x for node in nodes for x in node.writes}, program.constants
    read = dict.fromkeys(x for node in nodes for x in node.reads if x not in written)
    return [x for x in read if x not in constants or constants[x].size > _SCALAR]


def _are_large_together(slots: Sequence[int], values: list[Any]) -> bool:
    total = 0
    for slot in slots:
        if (size := values[slot].size) > _SCALAR:
            total += size
            if total >= COMPILED_FROM:
                return True
    return False


def _is_large(node: Node, values: list[Any]) -> bool:
    product = 1
    for slot in node.reads:
        if (size := values[slot].size) >= COMPILED_FROM:
            return True
        product *= size
    if product < COMPILED_FROM or not node.traits.elementwise:
        return False
    first, last = values[node.reads[0]].shape, values[node.reads[-1]].shape
    if first == last:
        return False
    sizes = itertools.zip_longest(first[::-1], last[::-1], fillvalue=1)
    return math.prod(map(max, sizes)) >= COMPILED_FROM
