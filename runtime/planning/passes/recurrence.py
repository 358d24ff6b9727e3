"""The arithmetic of a scanned loop, compiled for given shapes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opwright.runtime.jit.tensors import Lazy, Matmul, Source, Unsupported
from opwright.runtime.jit.views import Sizes, View
from opwright.runtime.planning.passes.tracing import Tracer
from opwright.runtime.planning.steps import Node
from opwright.runtime.values.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.jit.executable import Executable

# A round's product of more elements has rows enough to repay reading its weights.
_MOST_AHEAD = 2**13


class Roles(NamedTuple):
    """What the slots are to the loop."""

    constants: Mapping[int, Array]
    fixed: Set[int]
    stacked: Set[int]
    """Each round's value is there before the first."""
    carried: Mapping[int, int]
    """The slot in which a round leaves the value for the next."""
    items: Set[int]
    """Each round's value is wanted."""


class _Ahead(NamedTuple):
    """A product of stacked rows and fixed weights, made for all rounds at once."""

    rows: int
    weights: int
    for_shape: Callable[[Sizes], Executable]


class Recurrence:
    """`values` has the first round's tensors, and may be written."""

    def __init__(self, nodes: Sequence[Node], roles: Roles, values: list[Any]) -> None:
        self._roles = roles
        self._ahead: dict[int, _Ahead] = {}
        tracer = Tracer(roles.constants, roles.fixed, values)
        for node in nodes:
            results = tracer.results(node)
            if ahead := _ahead(node, results, tracer.sources, roles):
                self._ahead[node.writes[0]] = ahead
                values[node.writes[0]] = np.empty(results[0].shape, np.float32)
            else:
                tracer.made.update(zip(node.writes, results, strict=True))
        outputs = {x: tracer.lazy(x) for x in {*roles.carried.values(), *roles.items}}
        if any(outputs[y].shape != values[x].shape for x, y in roles.carried.items()):
            raise Unsupported
        self._inputs, self._outputs = list(tracer.sources), list(outputs)
        self._round = _schedule(list(tracer.sources.values()), list(outputs.values()))

    def run(
        self, values: list[Any], stacks: Mapping[int, Array], rounds: int
    ) -> dict[int, Array]:
        """Each wanted slot's values, stacked: all of an item's, else the last."""
        stacks, carried = dict(stacks), self._roles.carried
        for slot, (rows, weights, for_shape) in self._ahead.items():
            factors = stacks[rows], values[weights]
            (stacks[slot],) = for_shape(factors[0].shape).run(factors)
        inputs, outputs = list(enumerate(self._inputs)), self._outputs
        made = self._round.repeat(
            [
                stacks.get(x, values[x]).astype(np.float32, copy=False)
                for _, x in inputs
            ],
            rounds,
            stacked={i for i, x in inputs if x in stacks},
            carried={i: outputs.index(carried[x]) for i, x in inputs if x in carried},
            collected=set(map(outputs.index, self._roles.items)),
        )
        return dict(zip(outputs, made, strict=True))


def _ahead(
    node: Node, results: Sequence[object], sources: Mapping[int, Source], roles: Roles
) -> _Ahead | None:
    product = results[0] if len(results) == 1 else None
    if not isinstance(product, Matmul) or product.batch or product.size > _MOST_AHEAD:
        return None
    slots: dict[Lazy, int] = {sources[x]: x for x in node.reads if x in sources}
    rows, weights = (slots.get(each, -1) for each in product.inputs)
    if rows not in roles.stacked or weights not in roles.fixed:
        return None

    @functools.lru_cache(maxsize=32)
    def for_shape(shape: Sizes) -> Executable:
        left, right = Source(View.new(shape)), sources[weights]
        return _schedule([left, right], [Matmul(left, right, 0, product.summed)])

    return _Ahead(rows, weights, for_shape)


def _schedule(inputs: Sequence[Source], outputs: Sequence[Lazy]) -> Executable:
    from opwright.runtime.jit.scheduling import schedule  # loads LLVM

    return schedule(inputs, outputs)
