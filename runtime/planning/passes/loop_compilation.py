"""Runs all the rounds of a loop in one call of native code, as for a recurrent layer.

It suits a loop whose condition reads only integers that no float decides. Those are
counted through first, once for each start. That tells how many rounds there are, and
which items of which lists each reads and writes; the rest must have a native form.
The loop has no effects, so at any surprise it can still run round by round.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opwright.runtime.jit.tensors import Unsupported
from opwright.runtime.ops.op_type import keywords_of
from opwright.runtime.planning.passes.recurrence import Recurrence, Roles
from opwright.runtime.planning.passes.tracing import LAZY
from opwright.runtime.planning.steps import Node, Program, is_pure
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError

T = TypeVar("T")

# Rounds times nodes of arithmetic from which a loop is compiled.
COMPILED_FROM = 200
_MOST_ROUNDS = 2**14
_MOST_INTEGERS = 2**10  # in one tensor
_MOST_KEPT = 64


def holds(verdict: Array) -> bool:
    """Whether a loop goes on."""
    return bool(verdict if verdict.ndim == 0 else verdict.size)


class _Count(NamedTuple):
    rounds: int
    stacks: dict[int, Array]  # each round's value of what the other nodes read
    ends: dict[int, Array]  # the counters after the last round


class Scan:
    """Sorts the nodes by their part. The programs' steady slots never change."""

    def __init__(self, cond: Program, body: Program, dtypes: Sequence[DType]) -> None:
        nodes = [step for step in (*cond.steps, *body.steps) if is_pure(step)]
        if len(nodes) < len(cond.steps) + len(body.steps):
            raise Unsupported
        self._constants, self._fixed = body.constants, set(body.invariant)
        self._verdict, self._results = cond.fetches[0], body.fetches
        self._dtypes = dict(enumerate(dtypes))
        for node in nodes:
            self._dtypes.update(zip(node.reads, node.call.inputs.dtypes, strict=True))
        integers = {x for x, t in self._dtypes.items() if np.dtype(t).kind in "iub"}
        changing = set(range(len(dtypes))) - self._fixed
        self._counters = changing & integers
        counted = self._counters | (self._fixed & integers) | self._constants.keys()
        self._counting, others = _reading_only(counted, nodes)
        self._testing = [x for x in self._counting if x in cond.steps]
        del self._counting[: len(self._testing)]
        self._gets = {x: _for_all_rounds(x) for x in others if x.traits.reads_item}
        self._sets = {x: _for_all_rounds(x) for x in others if x.traits.writes_item}
        self._arithmetic = [x for x in others if x not in (*self._gets, *self._sets)]
        self._carried = changing - self._counters - {x.reads[0] for x in self._sets}
        self._stacked = (_read_by(others) & counted) - self._fixed
        starts = self._fixed & _read_by([*self._testing, *self._counting])
        starts |= self._fixed & {self._verdict, *map(self._result, self._counters)}
        self._starts = list((starts - self._constants.keys()) | self._counters)
        self._operands = list(
            _read_by(self._arithmetic)
            .union(self._carried, map(self._result, self._carried))
            .union(x.reads[2] for x in self._sets)
            .difference(self._constants, *(x.writes for x in self._arithmetic))
        )
        self._kept: dict[Hashable, Any] = {}
        readers = cond.readers() + body.readers()
        if not (
            self._arithmetic
            and counted >= {self._verdict, *map(self._result, self._counters)}
            and all(dtypes[slot] is np.float32 for slot in self._carried)
            and all(x.reads[1] in counted for x in (*self._gets, *self._sets))
            and all(self._fixed >= {x.reads[0], *x.reads[2:]} for x in self._gets)
            and all(x.call.outputs.dtypes[0] in LAZY for x in self._gets)
            and all(
                x.reads[0] in changing
                and self._result(x.reads[0]) == x.writes[0]
                and readers[x.reads[0]] == readers[x.writes[0]] == 1
                and self._dtypes[x.reads[2]] in LAZY
                for x in self._sets
            )
        ):
            raise Unsupported

    def run(self, values: list[Any]) -> list[Array] | None:
        """The loop's results, or None if it must run round by round."""
        try:
            return self._run(values.copy())
        except (Unsupported, OpError):
            return None

    def _run(self, values: list[Any]) -> list[Array]:
        starts = tuple(_contents(values[slot]) for slot in self._starts)
        count = self._once(("count", starts), lambda: self._count(values.copy()))
        if count.rounds * len(self._arithmetic) < COMPILED_FROM:
            raise Unsupported
        stacks = dict(count.stacks)

        def each_round(slot: int) -> Array:
            if slot in self._fixed:
                stack = values[slot][np.newaxis]
                return np.repeat(stack, count.rounds, 0)
            return stacks[slot]

        for node, get_all in self._gets.items():
            source, index, *rest = node.reads
            inputs = values[source], each_round(index), *(values[x] for x in rest)
            stacks[node.writes[0]] = get_all(*inputs)
        for slot, stack in stacks.items():
            values[slot] = stack[0, ...]
        made = self._compute(values, stacks, count.rounds)
        results: list[Array] = values[: len(self._results)]
        for slot in self._carried:
            results[slot] = made[self._result(slot)][-1, ...].copy()
        for slot, end in count.ends.items():
            results[slot] = end
        for node, set_all in self._sets.items():
            target, index, item = node.reads
            items = made[item].astype(self._dtypes[item], copy=False)
            results[target] = set_all(values[target], each_round(index), items)
        return results

    def _result(self, slot: int) -> int:
        return self._results[slot]

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Remembers a failure too."""
        kept = self._kept
        if key not in kept:
            if len(kept) >= _MOST_KEPT:
                kept = self._kept = {}
            try:
                kept[key] = make()
            except (Unsupported, OpError):
                kept[key] = None
        found: T | None = kept[key]
        if found is None:
            raise Unsupported
        return found

    def _count(self, values: list[Any]) -> _Count:
        seen: dict[int, list[Array]] = {slot: [] for slot in self._stacked}
        for rounds in itertools.count():
            for node in self._testing:
                node.run(values)
            if not holds(values[self._verdict]):
                break
            for node in self._counting:
                node.run(values)
            for slot, arrays in seen.items():
                arrays.append(values[slot])
                if arrays[-1].shape != arrays[0].shape:
                    raise Unsupported
            if (
                rounds * max([1, *(x[0].size / 2**8 for x in seen.values())])
                > _MOST_ROUNDS
            ):
                raise Unsupported
            following = [(x, values[self._result(x)]) for x in self._counters]
            for slot, value in following:
                values[slot] = value
        stacks = {slot: read_only(np.array(arrays)) for slot, arrays in seen.items()}
        ends = {slot: read_only(values[slot].copy()) for slot in self._counters}
        return _Count(rounds, stacks, ends)

    def _compute(
        self, values: list[Any], stacks: dict[int, Array], rounds: int
    ) -> dict[int, Array]:
        numbers = {x for x in self._operands if self._dtypes.get(x, LAZY[0]) in LAZY}
        form = tuple(
            values[x].shape if x in numbers else _contents(values[x])
            for x in self._operands
        )

        def compiled() -> Recurrence:
            known = self._fixed.intersection(self._operands) - numbers
            constants = self._constants | {slot: values[slot] for slot in known}
            carried = {slot: self._result(slot) for slot in self._carried}
            items = {node.reads[2] for node in self._sets}
            roles = Roles(constants, self._fixed, set(stacks), carried, items)
            return Recurrence(self._arithmetic, roles, values.copy())

        return self._once(("compile", form), compiled).run(values, stacks, rounds)


def _reading_only(
    slots: set[int], nodes: Sequence[Node]
) -> tuple[list[Node], list[Node]]:
    """The nodes that `slots` decide, whose slots are added, and the other nodes."""
    decided, others = [], []
    for node in nodes:
        if slots.issuperset(node.reads):
            decided.append(node)
            slots.update(node.writes)
        else:
            others.append(node)
    return decided, others


def _read_by(nodes: Iterable[Node]) -> set[int]:
    return {slot for node in nodes for slot in node.reads}


def _contents(array: Array) -> Hashable:
    if array.size > _MOST_INTEGERS or array.dtype.hasobject:
        raise Unsupported
    return array.shape, array.tobytes()


def _for_all_rounds(node: Node) -> Callable[..., Array]:
    call, function = node.call, node.traits.reads_item or node.traits.writes_item
    assert function is not None
    keywords, _ = keywords_of(function, call.op_type.signature, call.attrs)
    stacked = (1, 2) if node.traits.writes_item else (1,)

    def run(*inputs: Array) -> Any:
        # The first round's inputs pass the shape rule, and the others' are like them.
        call.check([x[0, ...] if i in stacked else x for i, x in enumerate(inputs)])
        return function(*inputs, **keywords)

    return run
