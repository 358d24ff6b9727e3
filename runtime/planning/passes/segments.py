"""Compiles consecutive nodes into a segment, once for all the sizes that it suits.

Each node's shape rule is applied first, as in a plain run. A node that fails it ends
the segment, and so raises its own error when it then runs by its kernel.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opwright.runtime.jit.evaluators import evaluator
from opwright.runtime.jit.sizes import Symbols, Unsupported, is_static
from opwright.runtime.jit.tensors import Lazy, Leaf, Reshaped
from opwright.runtime.ops import profiling
from opwright.runtime.planning.passes.tracing import (
    MOST_INTEGERS,
    SymbolicTracer,
    Traced,
)
from opwright.runtime.planning.steps import Node, fused_label
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.weak import Identities

if TYPE_CHECKING:
    from opwright.runtime.jit.executable import Executable, Instance


class RegionNodes(NamedTuple):
    """Consecutive pure nodes, and what their program knows of their slots."""

    nodes: Sequence[Node]
    last_use: Mapping[int, int]
    """The last node that reads a slot, or their number if anything else reads it."""
    constants: Mapping[int, Array]
    invariant: Set[int]
    size_slots: Set[int]
    changed: set[int]
    """The slots whose shape has varied, though it was taken to be fixed."""


class Sized(NamedTuple):
    """What a segment needs for one set of sizes."""

    instance: Instance | None
    known: Sequence[tuple[int, Array]]  # the results that the shapes decide
    shapes: Sequence[tuple[int, ...]]  # of the results that are reshaped inputs


class Segment:
    """The nodes from `start` to `stop`, for all inputs that meet its guards.

    If compiling them would gain nothing, it has no `executable`.
    """

    def __init__(
        self,
        region: RegionNodes,
        tracer: SymbolicTracer,
        start: int,
        stop: int,
        compiles: bool,
    ) -> None:
        self.nodes, self.stop = region.nodes[start:stop], stop
        self.executable: Executable | None = None
        self._changed, self._inputs = region.changed, tracer.inputs
        self._sources = list(tracer.sources)
        self._outputs: list[int] = []
        self._constants: list[tuple[int, Array]] = []
        self._integers: list[tuple[int, tuple[int, ...], Any]] = []
        self._reshaped: list[tuple[int, int, int]] = []  # from which slot, to what rank
        wanted = self._compile(region, tracer) if compiles else []
        self._evaluate = evaluator(tracer.symbols, wanted)
        self._fixed = {**tracer.declared, **tracer.weights}
        self._by_sizes: Cache[Hashable, Sized | None] = Cache()
        self._weights = tracer.weights
        self._known_weights: Identities | None = None
        assumptions = [
            (slot, *each)
            for slot, source in tracer.sources.items()
            if slot not in region.constants
            for each in source.assumptions.items()
        ]
        self._of_weights = [x for x in assumptions if x[0] in tracer.weights]
        self._of_others = [x for x in assumptions if x[0] not in tracer.weights]
        read = {slot for node in self.nodes for slot in node.reads} - tracer.made.keys()
        self._frees = [slot for slot in read if region.last_use[slot] < stop]

    def sized(self, values: list[Any]) -> Sized | None:
        """Prepares a run on these values; None if a guard fails."""
        key = tuple(
            [
                _first_elements(values[slot]) if by_value else values[slot].shape
                for slot, by_value in self._inputs
            ]
        )
        try:
            sized = self._by_sizes[key]
        except KeyError:
            sized = self._evaluated(key)
        if sized is None or not self._has_suitable_weights(values):
            return None
        for slot, test, outcome in self._of_others:
            if test(values[slot]) != outcome:
                return None
        return sized

    def run(self, values: list[Any], sized: Sized) -> None:
        """Runs the executable, fills the slots of its results, and frees the rest."""
        assert self.executable is not None
        inputs = [values[slot] for slot in self._sources]
        if profiling.active:
            with profiling.Span(self._label):
                outputs = self.executable.run(inputs, sized.instance)
        else:
            outputs = self.executable.run(inputs, sized.instance)
        for slot, output in zip(self._outputs, outputs, strict=True):
            values[slot] = output
        for slot, value in sized.known:
            values[slot] = value
        for (slot, source, _), shape in zip(self._reshaped, sized.shapes, strict=True):
            values[slot] = values[source].reshape(shape)
        for slot in self._frees:
            values[slot] = None

    def note_changes(self, values: list[Any]) -> None:
        """Records which of the shapes that it took to be fixed are different now."""
        for slot, fixed in self._fixed.items():
            shape = values[slot].shape
            pairs = zip(fixed, shape, strict=False)
            if len(shape) != len(fixed) or any(n not in (None, m) for n, m in pairs):
                self._changed.add(slot)

    @functools.cached_property
    def _label(self) -> profiling.Label:
        return fused_label(self.nodes[-1].context.node or "", "fused", self.nodes)

    def _compile(self, region: RegionNodes, tracer: SymbolicTracer) -> list[Any]:
        """Makes the executable. Returns the sizes that `_evaluated` takes apart."""
        from opwright.runtime.jit.scheduling import schedule  # loads LLVM

        origins: dict[Lazy, int] = {x: slot for slot, x in tracer.sources.items()}
        computed: dict[int, tuple[Lazy, np.dtype[Any]]] = {}
        numbers: list[Any] = []
        sizes: list[int] = []
        for node in self.nodes:
            for slot, kind in zip(node.writes, node.call.outputs.dtypes, strict=True):
                x, dtype = tracer.made[slot], np.dtype(kind)
                if region.last_use.get(slot, 0) < self.stop:
                    continue
                if isinstance(x, Lazy):
                    origin = origins.get(x.inputs[0] if isinstance(x, Reshaped) else x)
                    if origin is not None and tracer.values[origin].dtype == dtype:
                        self._reshaped.append((slot, origin, x.ndim))
                        sizes += x.shape
                    else:
                        computed[slot] = x, dtype
                elif x.dtype != object or is_static(*x.flat):
                    self._constants.append((slot, x))
                else:
                    self._integers.append((slot, x.shape, dtype))
                    numbers += x.flat
        self._outputs, results = list(computed), computed.values()
        self.executable = schedule(
            [*tracer.sources.values()], [x for x, _ in results], [x for _, x in results]
        )
        return [*numbers, *sizes, *self.executable.sizes]

    def _evaluated(self, key: tuple[tuple[int, ...], ...]) -> Sized | None:
        numbers = self._evaluate(key)
        if numbers is None:
            return self._by_sizes.put(key, None)
        if self.executable is None:
            return self._by_sizes.put(key, Sized(None, (), ()))
        known, shapes, start = self._constants.copy(), [], 0
        for slot, shape, dtype in self._integers:
            elements = numbers[start : (start := start + math.prod(shape))]
            known.append((slot, read_only(np.array(elements, dtype).reshape(shape))))
        for *_, rank in self._reshaped:
            shapes.append(numbers[start : (start := start + rank)])
        instance = self.executable.instantiate(numbers[start:])
        sized = Sized(instance, known, shapes)
        return self._by_sizes.put(key, sized, instance.words.nbytes)

    def _has_suitable_weights(self, values: list[Any]) -> bool:
        # A model has hundreds of weights, and recognising them is the quicker test.
        weights, known = map(values.__getitem__, self._weights), self._known_weights
        if known is not None and known.are(weights):
            return True
        if any(values[slot].shape != shape for slot, shape in self._weights.items()):
            return False
        if any(test(values[slot]) != held for slot, test, held in self._of_weights):
            return False
        self._known_weights = Identities([values[slot] for slot in self._weights])
        return True


def trace(
    region: RegionNodes, start: int, limit: int, values: list[Any], may_specialize: bool
) -> Segment:
    """The longest segment from node `start` that stops by `limit`."""
    pinned: set[int] = set()
    while True:
        tracer = SymbolicTracer(
            region.constants,
            region.invariant,
            values,
            Symbols(may_specialize, pinned),
            region.size_slots,
            region.changed,
        )
        count, computing = _trace_nodes(tracer, region.nodes[start:limit])
        # A size that must equal a constant gives better code if it is that constant.
        if not (newly := tracer.symbols.pinned()):
            break
        pinned |= newly
    stop, reason = start + count, "nothing next to it could be fused with it"
    sources = tracer.sources.values()
    has_weights = any(x.view.buffer.is_invariant and x.size > 1 for x in sources)
    if computing + has_weights > 1:
        try:
            return Segment(region, tracer, start, stop, compiles=True)
        except Unsupported as error:
            reason = str(error)
    for node in region.nodes[start:stop]:
        node.remark = reason
    return Segment(region, tracer, start, max(stop, start + 1), compiles=False)


def _trace_nodes(tracer: SymbolicTracer, nodes: Sequence[Node]) -> tuple[int, int]:
    """How many of `nodes` could be traced, and how many of those are not just views."""
    computing = 0
    for count, node in enumerate(nodes):
        try:
            results = tracer.results(node)
        except (Unsupported, OpError) as error:
            node.remark = str(error)
            return count, computing
        inputs = [tracer.made.get(x, tracer.sources.get(x)) for x in node.reads]
        computing += any(_is_new_work(each, inputs) for each in results)
        tracer.made.update(zip(node.writes, results, strict=True))
    return len(nodes), computing


def _is_new_work(result: Traced, inputs: Sequence[Traced | None]) -> bool:
    if not isinstance(result, Lazy) or isinstance(base := result.base, Leaf):
        return False
    return not any(isinstance(x, Lazy) and x.base is base for x in inputs)


def _first_elements(array: Array) -> tuple[int, ...]:
    """The elements that guards check, and one more, so that a larger array fails."""
    return tuple(array.flat[: MOST_INTEGERS + 1].tolist())
