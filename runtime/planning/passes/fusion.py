"""Kernel fusion: runs consecutive float32 nodes as one call of compiled code.

A `Region` holds consecutive pure nodes. Which of them form one `Segment` depends
on their shapes, so that is decided at run time. The others run by their kernels.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from opwright.runtime.planning.passes.segments import RegionNodes, Segment, trace
from opwright.runtime.planning.steps import Node, Program, is_pure

# Elements in one of a node's inputs from which it may start a segment.
COMPILED_FROM = 2**14
MAX_SHAPES = 32  # segments kept for each first node


def fuse_kernels(program: Program) -> None:
    """Joins each run of pure nodes that has lowerings into a `Region`."""
    readers, steps = program.readers(), program.steps
    program.steps = []
    for are_pure, run in itertools.groupby(steps, is_pure):
        nodes: list[Any] = list(run)
        if are_pure and any(node.traits.lowering for node in nodes):
            program.steps.append(Region(_region_nodes(nodes, program, readers)))
        else:
            program.steps += nodes


def _region_nodes(
    nodes: list[Node], program: Program, readers: Counter[int]
) -> RegionNodes:
    last_use = {slot: i for i, node in enumerate(nodes) for slot in node.reads}
    inside = Counter(slot for node in nodes for slot in node.reads)
    for node in nodes:
        for slot in (*node.reads, *node.writes):
            if readers[slot] > inside[slot]:
                last_use[slot] = len(nodes)
    return RegionNodes(nodes, last_use, program.constants, program.invariant)


class Region:
    """Pure nodes, each run as part of a segment or else by its own kernel."""

    def __init__(self, region: RegionNodes) -> None:
        self._region = region
        self.nodes, last_use = region.nodes, region.last_use
        inner = {slot for node in self.nodes for slot in node.writes}
        self.reads: Sequence[int] = list(last_use.keys() - inner)
        self.writes: Sequence[int] = [
            x for x in inner if last_use.get(x) == len(self.nodes)
        ]
        self._frees: list[list[int]] = [[] for _ in range(len(self.nodes) + 1)]
        for position, node in enumerate(self.nodes):
            for slot in node.writes:
                self._frees[last_use.get(slot, position)].append(slot)
        self.segments: dict[int, list[Segment]] = {}
        """By their first node, the latest first."""

    def run(self, values: list[Any]) -> None:
        position, nodes = 0, self.nodes
        while position < len(nodes):
            node, segment = nodes[position], None
            if node.traits.lowering:
                for slot in node.reads:
                    if values[slot].size >= COMPILED_FROM:
                        segment = self._segment(position, values)
                        break
            if segment is not None and segment.stop > position:
                segment.run(values)
                position = segment.stop
            else:
                node.run(values)
                for slot in self._frees[position]:
                    values[slot] = None
                position += 1

    def _segment(self, start: int, values: list[Any]) -> Segment:
        known = self.segments.get(start, [])
        for segment in known:
            if segment.guard.holds(values):
                return segment
        segment = trace(self._region, start, values)
        self.segments[start] = [segment, *known[: MAX_SHAPES - 1]]
        return segment
