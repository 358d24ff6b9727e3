"""Kernel fusion: decides which lazy tensors share a loop, and never reach memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from opwright.runtime.jit.loops.formulas import (
    OPERAND,
    PRODUCED,
    Formula,
    Term,
)
from opwright.runtime.jit.primitives import REDUCTIONS
from opwright.runtime.jit.sizes import same_shape
from opwright.runtime.jit.tensors import (
    Elementwise,
    Lazy,
    Producer,
    Reshaped,
)

_MOST_MEMBERS = 64  # beyond this, a loop runs out of registers and is slow to compile


class FusionGroup:
    """Elementwise work that runs in one loop, and whose only result is `root`.

    It may also reduce rows, or else be the epilogue of a `producer`.
    """

    def __init__(self, root: Elementwise) -> None:
        self.root = root
        self.members: list[Elementwise] = [root]  # in reverse order
        self.reduces = root.function in REDUCTIONS
        self.shape = root.inputs[0].shape if self.reduces else root.shape
        self.producer: Producer | None = None
        self.produced: Lazy | None = None  # the producer, or a reshape of it

    def admit(self, x: Elementwise) -> bool:
        """Adds `x`, which only members read, unless that would repeat work."""
        reduces = x.function in REDUCTIONS
        if reduces:
            fits = self.producer is None and same_shape(x.inputs[0].shape, self.shape)
        else:
            is_per_row = (
                same_shape(x.shape, (*self.shape[:-1], 1)) and not self.producer
            )
            fits = same_shape(x.shape, self.shape) or (
                is_per_row and _follows_reduction(x)
            )
        if fits and len(self.members) < _MOST_MEMBERS:
            self.members.append(x)
            self.reduces |= reduces
            return True
        return False

    def formula(self, with_producer: bool) -> tuple[Formula, list[Lazy]]:
        """The members as a formula, and the tensors that are its operands."""
        terms: list[Term] = []
        places: dict[Lazy, int] = {}
        operands: list[Lazy] = []
        for member in reversed(self.members):
            for x in member.inputs:
                if x in places:
                    continue
                places[x] = len(terms)
                if with_producer and x is self.produced:
                    terms.append(Term(PRODUCED))
                else:
                    terms.append(Term(OPERAND, (len(operands),)))
                    operands.append(x)
            places[member] = len(terms)
            terms.append(Term(member.function, tuple(places[x] for x in member.inputs)))
        return tuple(terms), operands


def _follows_reduction(x: Lazy, depth: int = 8) -> bool:
    if not isinstance(x, Elementwise) or not depth:
        return False
    like = (each for each in x.inputs if same_shape(each.shape, x.shape))
    return x.function in REDUCTIONS or any(
        _follows_reduction(y, depth - 1) for y in like
    )


def fuse(outputs: Sequence[Lazy]) -> list[Lazy | FusionGroup]:
    """All that `outputs` need, in topological order, with elementwise work grouped."""
    readers: dict[Lazy, list[Lazy | None]] = defaultdict(list)
    pending: list[tuple[Lazy, Lazy | None]] = [(x, None) for x in outputs]
    while pending:
        x, reader = pending.pop()
        if x not in readers:
            pending += [(each, x) for each in x.inputs]
        readers[x].append(reader)
    group_of: dict[Lazy | None, FusionGroup] = {}
    producers: set[Lazy] = set()
    units: list[Lazy | FusionGroup] = []
    for x in sorted(readers, key=lambda each: -each.serial):
        if x in producers:
            continue
        groups = {group_of.get(reader) for reader in readers[x]}
        group = groups.pop() if len(groups) == 1 else None
        core = x.inputs[0] if isinstance(x, Reshaped) else x
        if isinstance(x, Elementwise):
            if not (group and group.admit(x)):
                units.append(group := FusionGroup(x))
            group_of[x] = group
        elif (
            group
            and isinstance(core, Producer)
            and (core is x or len(readers[core]) == 1)
            and not (group.reduces or group.producer)
            and same_shape(x.shape, group.shape)
        ):
            group.producer, group.produced = core, x
            producers.add(core)
        else:
            units.append(x)
    return units[::-1]
