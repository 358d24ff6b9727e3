"""Finds how many nodes in a row can run natively on given shapes, and compiles them.

Each node's shape rule is applied first, as in a plain run. A node that fails it ends
the segment, and so raises its own error when it then runs by itself.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opwright.runtime.jit.tensors import (
    Lazy,
    Unsupported,
)
from opwright.runtime.jit.views import Sizes
from opwright.runtime.planning.passes.tracing import Tracer
from opwright.runtime.planning.steps import Node
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

if TYPE_CHECKING:
    from opwright.runtime.jit.executable import Executable


class RegionNodes(NamedTuple):
    """Consecutive pure nodes, and what their program knows of their slots."""

    nodes: Sequence[Node]
    last_use: Mapping[int, int]
    """The last node that reads a slot, or their number if anything else reads it."""
    constants: Mapping[int, Array]
    invariant: Set[int]


class Guard:
    """The shapes that some slots must have."""

    def __init__(self, shapes: Mapping[int, Sizes], invariant: Set[int]) -> None:
        self._varying = [
            (x, shape) for x, shape in shapes.items() if x not in invariant
        ]
        self._invariant = [slot for slot in shapes if slot in invariant]
        self._invariant_shapes = [shapes[slot] for slot in self._invariant]
        self._passed: Sequence[Array | None] = [None] * len(self._invariant)

    def holds(self, values: list[Any]) -> bool:
        for slot, shape in self._varying:
            if values[slot].shape != shape:
                return False
        # A model has hundreds of weights, and to know them again is the quicker test.
        invariant = map(values.__getitem__, self._invariant)
        if not all(map(operator.is_, invariant, self._passed)):
            arrays = [values[slot] for slot in self._invariant]
            if [each.shape for each in arrays] != self._invariant_shapes:
                return False
            self._passed = arrays
        return True


class Segment(NamedTuple):
    """The nodes up to `stop`, while the `guard` holds."""

    stop: int
    guard: Guard
    executable: Executable | None = None
    inputs: Sequence[int] = ()
    outputs: Sequence[int] = ()
    truths: Set[int] = frozenset()  # the inputs and outputs that are bool
    known: Sequence[tuple[int, Array]] = ()  # results that the shapes decide
    passed_on: Sequence[tuple[int, int]] = ()  # results that are inputs
    frees: Sequence[int] = ()

    def run(self, values: list[Any]) -> None:
        if self.executable:
            truths, inputs = self.truths, [values[slot] for slot in self.inputs]
            if truths:
                inputs = [
                    x.astype(np.float32) if x.dtype == bool else x for x in inputs
                ]
            for slot, y in zip(self.outputs, self.executable.run(inputs), strict=True):
                values[slot] = y.astype(bool) if slot in truths else y
        for slot, value in self.known:
            values[slot] = value
        for slot, source in self.passed_on:
            values[slot] = values[source]
        for slot in self.frees:
            values[slot] = None


def trace(region: RegionNodes, start: int, values: list[Any]) -> Segment:
    """The segment from node `start`. It stops there if it would gain nothing."""
    tracer, stop, computing = (
        Tracer(region.constants, region.invariant, values),
        start,
        0,
    )
    for node in region.nodes[start:]:
        try:
            results = tracer.results(node)
        except (Unsupported, OpError):
            break
        computing += any(tracer.is_new_work(each, node) for each in results)
        if not computing:
            break
        tracer.made.update(zip(node.writes, results, strict=True))
        stop += 1
    has_weights = any(
        x.view.buffer.is_invariant and x.size > 1 for x in tracer.sources.values()
    )
    if computing + has_weights < 2 or stop == start:
        return Segment(start, Guard(tracer.shapes, frozenset()))
    guard = Guard(tracer.shapes, region.invariant)
    return _compiled(tracer, Segment(stop, guard), region.last_use)


def _compiled(tracer: Tracer, segment: Segment, last_use: Mapping[int, int]) -> Segment:
    from opwright.runtime.jit.scheduling import schedule  # loads LLVM

    needed = {
        s: x for s, x in tracer.made.items() if last_use.get(s, 0) >= segment.stop
    }
    origins: dict[Lazy, int] = {x: slot for slot, x in tracer.sources.items()}
    lazy = {slot: x for slot, x in needed.items() if isinstance(x, Lazy)}
    computed = {slot: x for slot, x in lazy.items() if x not in origins}
    return segment._replace(
        executable=schedule(list(tracer.sources.values()), list(computed.values())),
        inputs=list(tracer.sources),
        outputs=list(computed),
        truths=tracer.truths & {*tracer.sources, *computed},
        known=[(slot, x) for slot, x in needed.items() if not isinstance(x, Lazy)],
        passed_on=[(slot, origins[x]) for slot, x in lazy.items() if x in origins],
        frees=[slot for slot in tracer.shapes if last_use[slot] < segment.stop],
    )
