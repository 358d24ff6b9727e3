"""The floating-point arithmetic of a compiled loop, traced over symbolic sizes."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opwright.runtime.jit.evaluators import evaluator
from opwright.runtime.jit.sizes import Symbols, Unsupported
from opwright.runtime.jit.tensors import Lazy, Leaf, Matmul
from opwright.runtime.jit.views import Sizes, View
from opwright.runtime.planning.passes.tracing import MOST_INTEGERS, SymbolicTracer
from opwright.runtime.planning.steps import Node
from opwright.runtime.values.caches import Cache
from opwright.runtime.values.dtypes import Array

if TYPE_CHECKING:
    from opwright.runtime.jit.executable import Executable, Instance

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
    items: Mapping[int, Any]
    """The caller wants the value of these in every iteration, in this dtype."""
    resized: set[int]
    """The fixed slots that have had another shape in another run."""


class _Compiled:
    """An executable, and the guards that say which sizes it suits."""

    def __init__(self, symbols: Symbols, executable: Executable | None) -> None:
        self.executable = executable
        self._evaluate = evaluator(symbols, executable.sizes if executable else ())
        self._by_sizes: Cache[Hashable, Instance] = Cache()

    def suits(self, sizes: tuple[Sizes, ...]) -> bool:
        return sizes in self._by_sizes or self._evaluate(sizes) is not None

    def instance(self, sizes: tuple[Sizes, ...]) -> Instance:
        if (found := self._by_sizes.get(sizes)) is None:
            assert self.executable is not None
            found = self.executable.instantiate(self._evaluate(sizes) or ())
            self._by_sizes.put(sizes, found, found.words.nbytes)
        return found


class _BatchedMatmul:
    """A matmul of stacked rows and fixed weights, done for all iterations at once."""

    def __init__(self, rows: int, weights: int, right: Leaf, summed: int) -> None:
        self._rows, self._weights = rows, weights
        self._right, self._summed = right, summed
        self._variants: list[_Compiled] = []

    def run(self, values: list[Any], stacks: Mapping[int, Array]) -> Array:
        rows = stacks[self._rows].reshape(-1, *self._right.shape[: self._summed])
        sizes = (rows.shape,)
        found = next((x for x in self._variants if x.suits(sizes)), None)
        if found is None:
            symbols = Symbols()
            shape = symbols.take(rows.shape, [True, *[False] * self._summed])
            factors = Leaf(View.new(shape)), self._right
            result = Matmul(*factors, 0, self._summed)
            found = _Compiled(symbols, _schedule(factors, [result], [rows.dtype]))
            self._variants.append(found)
        assert found.executable is not None
        inputs = rows, values[self._weights]
        return found.executable.run(inputs, found.instance(sizes))[0]


class _IterationTracer(SymbolicTracer):
    """Hides the first iteration's elements, since the others have other ones."""

    def _source(self, slot: int, shape: Sizes) -> Leaf:
        source = super()._source(slot, shape)
        return source if source.view.buffer.is_invariant else Leaf(source.view)


class Recurrence:
    """Compiles `nodes` for all sizes like those of the first iteration's `values`."""

    def __init__(
        self,
        nodes: Sequence[Node],
        roles: Roles,
        values: list[Any],
        may_specialize: bool,
    ) -> None:
        self._roles = roles
        self.refusal = ""
        """Why sizes like these cannot be compiled, if they cannot."""
        pinned: set[int] = set()
        while True:
            symbols = Symbols(may_specialize, pinned)
            tracer = _IterationTracer(
                roles.constants,
                roles.fixed,
                values,
                symbols,
                roles.fixed,
                roles.resized,
            )
            executable = None
            try:
                inputs, outputs = self._trace(tracer, nodes)
                # A size that must equal a constant gives better code as that constant.
                if newly := symbols.pinned():
                    pinned |= newly
                    continue
                dtypes = {y: values[x].dtype for x, y in roles.carried.items()}
                dtypes |= {x: np.dtype(dtype) for x, dtype in roles.items.items()}
                kinds = [dtypes[slot] for slot in outputs]
                executable = _schedule([*inputs.values()], [*outputs.values()], kinds)
                self._inputs, self._outputs = list(inputs), list(outputs)
            except Unsupported as reason:
                self.refusal = str(reason)
            break
        self._compiled = _Compiled(symbols, executable)
        self._sized, self._weights = tracer.inputs, tracer.weights
        self._assumed = [
            (slot, *each)
            for slot, source in tracer.sources.items()
            if slot not in roles.constants
            for each in source.assumptions.items()
        ]

    def _trace(
        self, tracer: SymbolicTracer, nodes: Sequence[Node]
    ) -> tuple[dict[int, Leaf], dict[int, Lazy]]:
        """One iteration's inputs and outputs. Batched matmuls become inputs."""
        roles, batched = self._roles, {}
        self._matmuls: dict[int, _BatchedMatmul] = {}
        for node in nodes:
            try:
                results = tracer.results(node)
            except Unsupported as reason:
                raise Unsupported(f"{node.place} is not compiled: {reason}") from None
            if matmul := _batched_matmul(node, results, tracer.sources, roles):
                self._matmuls[node.writes[0]] = matmul
                batched[node.writes[0]] = source = Leaf(View.new(results[0].shape))
                results = [source]
            tracer.made.update(zip(node.writes, results, strict=True))
        outputs = {x: tracer.lazy(x) for x in {*roles.carried.values(), *roles.items}}
        for current, following in roles.carried.items():
            if outputs[following].shape != tracer.lazy(current).shape:
                raise Unsupported("a value that it carries changes its shape")
        return tracer.sources | batched, outputs

    def sizes_in(self, firsts: Mapping[int, Array]) -> tuple[Sizes, ...] | None:
        """The sizes in a first iteration's tensors, or None if they do not suit."""
        resized = {x for x, dims in self._weights.items() if firsts[x].shape != dims}
        self._roles.resized.update(resized)
        if resized or any(test(firsts[x]) != held for x, test, held in self._assumed):
            return None
        sizes = tuple(
            (
                tuple(firsts[x].flat[: MOST_INTEGERS + 1].tolist())
                if by_value
                else firsts[x].shape
            )
            for x, by_value in self._sized
        )
        return sizes if self._compiled.suits(sizes) else None

    def run(
        self,
        values: list[Any],
        stacks: Mapping[int, Array],
        count: int,
        sizes: tuple[Sizes, ...],
    ) -> dict[int, Array]:
        """Runs `count` iterations. Stacks all values of an item, and else the last."""
        batched = {x: matmul.run(values, stacks) for x, matmul in self._matmuls.items()}
        stacks = {**stacks, **batched}
        carried, outputs = self._roles.carried, self._outputs
        inputs = list(enumerate(self._inputs))
        assert self._compiled.executable is not None
        made = self._compiled.executable.repeat(
            [stacks.get(x, values[x]) for _, x in inputs],
            count,
            stacked={i for i, x in inputs if x in stacks},
            carried={i: outputs.index(carried[x]) for i, x in inputs if x in carried},
            collected=set(map(outputs.index, self._roles.items)),
            instance=self._compiled.instance(sizes),
        )
        return dict(zip(outputs, made, strict=True))


def _batched_matmul(
    node: Node, results: Sequence[object], sources: Mapping[int, Leaf], roles: Roles
) -> _BatchedMatmul | None:
    found = results[0] if len(results) == 1 else None
    if not isinstance(found, Matmul) or found.batch:
        return None
    slots: dict[Lazy, int] = {sources[x]: x for x in node.reads if x in sources}
    rows, weights = (slots.get(each, -1) for each in found.inputs)
    if rows not in roles.stacked or weights not in roles.fixed - roles.resized:
        return None
    if found.size > _MAX_BATCHED_SIZE:
        return None
    return _BatchedMatmul(rows, weights, sources[weights], found.summed)


def _schedule(
    inputs: Sequence[Leaf], outputs: Sequence[Lazy], dtypes: Sequence[np.dtype[Any]]
) -> Executable:
    from opwright.runtime.jit.scheduling import can_convert, schedule  # loads LLVM

    if not all(map(can_convert, dtypes)):
        raise Unsupported("this processor cannot convert float16")
    return schedule(inputs, outputs, dtypes)
