"""The float32 arithmetic of a compiled loop, for one set of shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opwright.runtime.jit.tensors import Lazy, Matmul, Source, Unsupported
from opwright.runtime.jit.views import Sizes, View
from opwright.runtime.planning.passes.tracing import Tracer
from opwright.runtime.planning.steps import Node
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.jit.executable import Executable

LAZY = np.float32, np.bool_  # the dtypes that compiled code holds, both as floats

# A matmul with a larger result stays inside the loop: batching it gains little.
_MAX_BATCHED_SIZE = 2**13


class Roles(NamedTuple):
    """What each slot is to the loop."""

    constants: Mapping[int, Array]
    fixed: Set[int]
    """These are the same in every iteration."""
    stacked: Set[int]
    """These are known for every iteration before the first one runs."""
    carried: Mapping[int, int]
    """For each of these, the slot in which an iteration leaves its next value."""
    items: Set[int]
    """The caller wants the value of these in every iteration."""


class _BatchedMatmul:
    """A matmul of stacked rows and fixed weights, done for all iterations at once."""

    def __init__(self, rows: int, weights: int, right: Source, summed: int) -> None:
        self._rows, self._weights = rows, weights
        self._right, self._summed = right, summed
        self._by_shape: Cache[Sizes, Executable] = Cache()

    def run(self, values: list[Any], stacks: Mapping[int, Array]) -> Array:
        rows = stacks[self._rows].astype(np.float32, copy=False)
        executable = self._by_shape.get(rows.shape)
        if executable is None:
            factors = Source(View.new(rows.shape)), self._right
            executable = _schedule(factors, [Matmul(*factors, 0, self._summed)])
            self._by_shape.put(rows.shape, executable)
        return executable.run([rows, values[self._weights]])[0]


class Recurrence:
    """Compiles `nodes`. `values` has the first iteration's tensors, and is written."""

    def __init__(self, nodes: Sequence[Node], roles: Roles, values: list[Any]) -> None:
        self._roles = roles
        self._matmuls: dict[int, _BatchedMatmul] = {}
        tracer = Tracer(roles.constants, roles.fixed, values)
        for node in nodes:
            try:
                results = tracer.results(node)
            except Unsupported as reason:
                raise Unsupported(f"{node.place} is not compiled: {reason}") from None
            if matmul := _batched_matmul(node, results, tracer.sources, roles):
                self._matmuls[node.writes[0]] = matmul
                values[node.writes[0]] = np.empty(results[0].shape, np.float32)
            else:
                tracer.made.update(zip(node.writes, results, strict=True))
        outputs = {x: tracer.lazy(x) for x in {*roles.carried.values(), *roles.items}}
        if any(outputs[y].shape != values[x].shape for x, y in roles.carried.items()):
            raise Unsupported("a value that it carries changes its shape")
        self._inputs, self._outputs = list(tracer.sources), list(outputs)
        self._step = _schedule(list(tracer.sources.values()), list(outputs.values()))

    def run(
        self, values: list[Any], stacks: Mapping[int, Array], count: int
    ) -> dict[int, Array]:
        """Runs `count` iterations. Stacks all values of an item, and else the last."""
        stacks = {
            **stacks,
            **{x: y.run(values, stacks) for x, y in self._matmuls.items()},
        }
        carried, outputs = self._roles.carried, self._outputs
        inputs = list(enumerate(self._inputs))
        made = self._step.repeat(
            [
                stacks.get(x, values[x]).astype(np.float32, copy=False)
                for _, x in inputs
            ],
            count,
            stacked={i for i, x in inputs if x in stacks},
            carried={i: outputs.index(carried[x]) for i, x in inputs if x in carried},
            collected=set(map(outputs.index, self._roles.items)),
        )
        return dict(zip(outputs, made, strict=True))


def _batched_matmul(
    node: Node, results: Sequence[object], sources: Mapping[int, Source], roles: Roles
) -> _BatchedMatmul | None:
    found = results[0] if len(results) == 1 else None
    if not isinstance(found, Matmul) or found.batch or found.size > _MAX_BATCHED_SIZE:
        return None
    slots: dict[Lazy, int] = {sources[x]: x for x in node.reads if x in sources}
    rows, weights = (slots.get(each, -1) for each in found.inputs)
    if rows not in roles.stacked or weights not in roles.fixed:
        return None
    return _BatchedMatmul(rows, weights, sources[weights], found.summed)


def _schedule(inputs: Sequence[Source], outputs: Sequence[Lazy]) -> Executable:
    from opwright.runtime.jit.scheduling import schedule  # loads LLVM

    return schedule(inputs, outputs)
