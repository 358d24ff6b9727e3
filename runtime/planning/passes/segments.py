"""Finds how many nodes in a row can run natively on given shapes, and compiles them.

Each node's shape rule is applied first, as in a plain run. A node that fails it ends
the segment, and so raises its own error when it then runs by itself.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opwright.runtime.compute.native.tensors import (
    Lazy,
    Reshaped,
    Source,
    Strided,
    Unsupported,
)
from opwright.runtime.compute.native.views import Sizes, View
from opwright.runtime.ops.op_type import keywords_of
from opwright.runtime.planning.passes.folding import results_of
from opwright.runtime.planning.steps import Node
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Spec

if TYPE_CHECKING:
    from opwright.runtime.compute.native.executable import Executable

_LAZY = np.float32, np.bool_  # native code holds truth values as floats
_shape_of = operator.attrgetter("shape")


class Neighbours(NamedTuple):
    """Consecutive pure nodes, and what their program knows of their slots."""

    nodes: Sequence[Node]
    last_use: Mapping[int, int]
    """The last node that reads a slot, or their number if anything else reads it."""
    constants: Mapping[int, Array]
    steady: Set[int]


class Segment(NamedTuple):
    """The nodes up to `stop`, while the `guarded` slots have these `shapes`."""

    stop: int
    guarded: Sequence[int]
    shapes: list[Sizes]
    executable: Executable | None = None
    inputs: Sequence[int] = ()
    outputs: Sequence[int] = ()
    truths: Set[int] = frozenset()  # the inputs and outputs that are bool
    known: Sequence[tuple[int, Array]] = ()  # results that the shapes decide
    passed_on: Sequence[tuple[int, int]] = ()  # results that are inputs
    frees: Sequence[int] = ()

    def suits(self, values: list[Any]) -> bool:
        return (
            list(map(_shape_of, map(values.__getitem__, self.guarded))) == self.shapes
        )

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


def trace(neighbours: Neighbours, start: int, values: list[Any]) -> Segment:
    """The segment from node `start`. It stops there if it would gain nothing."""
    tracer, stop, computing = _Tracer(neighbours, values), start, 0
    for node in neighbours.nodes[start:]:
        try:
            results = tracer.results(node)
        except (Unsupported, OpError):
            break
        computing += any(tracer.is_new_work(each, node) for each in results)
        if not computing:
            break
        tracer.made.update(zip(node.writes, results, strict=True))
        stop += 1
    guards = list(tracer.shapes), list(tracer.shapes.values())
    has_weights = any(
        x.view.buffer.is_steady and x.size > 1 for x in tracer.sources.values()
    )
    if computing + has_weights < 2 or stop == start:
        return Segment(start, *guards)
    return _compiled(tracer, Segment(stop, *guards), neighbours.last_use)


def _compiled(
    tracer: _Tracer, segment: Segment, last_use: Mapping[int, int]
) -> Segment:
    from opwright.runtime.compute.native.scheduling import schedule  # loads LLVM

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


class _Tracer:
    """A slot holds a lazy tensor, or an array that only shapes and constants decide."""

    def __init__(self, neighbours: Neighbours, values: list[Any]) -> None:
        self._constants, self._steady = neighbours.constants, neighbours.steady
        self._values = values
        self.made: dict[int, Lazy | Array] = {}
        self.sources: dict[int, Source] = {}
        self.truths: set[int] = set()
        self.shapes: dict[int, Sizes] = {}  # of each slot from outside that was read

    def results(self, node: Node) -> Sequence[Lazy | Array]:
        """Raises `Unsupported` if the node must run by itself."""
        call, traits = node.call, node.traits
        known = [self._known(slot) for slot in node.reads]
        if traits.reads_only_shapes:
            known = [
                np.broadcast_to(np.empty((), dtype), self._shape(slot))
                for slot, dtype in zip(node.reads, call.inputs.dtypes, strict=True)
            ]
        arrays = [each for each in known if each is not None]
        if len(arrays) == len(known):
            if (results := results_of(node, arrays)) is None:
                raise Unsupported
            return list(map(read_only, results))
        is_lazy = [dtype in _LAZY for dtype in call.inputs.dtypes]
        if not (
            (traits.native or traits.reshapes)
            and all(f or x is not None for f, x in zip(is_lazy, known, strict=True))
            and all(dtype in _LAZY for dtype in call.outputs.dtypes)
        ):
            raise Unsupported
        slots = zip(
            (*node.reads, *node.writes),
            call.inputs.dtypes + call.outputs.dtypes,
            strict=True,
        )
        self.truths.update(slot for slot, dtype in slots if dtype is np.bool_)
        wanted = self._output_shapes(node, known)
        inputs: list[Any] = [
            self._lazy(slot) if is_lazy[place] else known[place]
            for place, slot in enumerate(node.reads)
        ]
        if traits.native is None:
            return [x.reshape(dims) for x, dims in zip(inputs, wanted, strict=False)]
        keywords, _ = keywords_of(traits.native, call.op_type.signature, call.attrs)
        made = traits.native(*call.inputs.group(inputs), **keywords)
        outputs: list[Lazy] = call.outputs.flatten(made, "the native form")
        if [y.shape for y in outputs] != wanted:
            raise Unsupported
        return outputs

    def is_new_work(self, result: Lazy | Array, node: Node) -> bool:
        """Whether `result` is more than another view of the node's inputs."""
        inputs = [self.made.get(x, self.sources.get(x)) for x in node.reads]
        while isinstance(result, Lazy) and not any(result is x for x in inputs):
            if not isinstance(result, Reshaped | Strided):
                return not isinstance(result, Source)
            result = result.inputs[0]
        return False

    def _output_shapes(self, node: Node, known: Sequence[Array | None]) -> list[Any]:
        inputs = node.call.inputs
        specs = [
            Spec(
                dtype,
                self._shape(slot),
                None,
                name,
                functools.partial(known.__getitem__, i),
            )
            for i, (slot, dtype, name) in enumerate(
                zip(node.reads, inputs.dtypes, inputs.names, strict=True)
            )
        ]
        outputs = node.call.infer(specs)
        for spec in outputs:
            if not shapes.is_known(spec.shape):
                raise Unsupported
            require_fits(spec.dims, spec.dtype)
        return [spec.shape for spec in outputs]

    def _known(self, slot: int) -> Array | None:
        value = self.made.get(slot, self._constants.get(slot))
        return value.value if isinstance(value, Lazy) else value

    def _shape(self, slot: int) -> Sizes:
        value = self.made.get(slot, self._constants.get(slot))
        if value is None:
            return self.shapes.setdefault(slot, self._values[slot].shape)
        return value.shape

    def _lazy(self, slot: int) -> Lazy:
        made = self.made.get(slot)
        if made is not None:
            return (
                made
                if isinstance(made, Lazy)
                else Source(View.of(made.astype(np.float32)), made)
            )
        if slot not in self.sources:
            constant = self._constants.get(slot)
            is_steady = constant is not None or slot in self._steady
            is_steady &= slot not in self.truths
            self.sources[slot] = Source(
                View.new(self._shape(slot), is_steady), constant
            )
        return self.sources[slot]
