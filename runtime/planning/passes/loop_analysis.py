"""Sorts a loop's nodes by the part that they would play in its compiled form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from opwright.runtime.jit.lowering import is_lazy
from opwright.runtime.jit.tensors import Unsupported
from opwright.runtime.planning.loops import Carried, Loop
from opwright.runtime.planning.passes.loop_hoisting import needed_by, touches_item
from opwright.runtime.planning.passes.weight_caching import reads_variable
from opwright.runtime.planning.steps import Node, is_pure


class LoopParts:
    """Raises `Unsupported`, with the reason, for a loop that cannot be compiled."""

    def __init__(self, loop: Loop) -> None:
        self.nodes = nodes = _nodes_of(loop)
        self.dtypes: dict[int, Any] = {}
        for node in nodes:
            self.dtypes.update(zip(node.reads, node.call.inputs.dtypes, strict=True))
        varying = {x.current for x in loop.carried}.union(*(x.writes for x in nodes))
        self.fixed = read_by(nodes).union(loop.body.fetches) - varying
        """The slots that are the same in every iteration."""
        self.writes = {
            x: _list_of(x, loop, varying) for x in nodes if x.interfaces.writes_item
        }
        """The nodes that write an item, each with the list that the loop carries."""
        others = [x for x in loop.carried if x not in self.writes.values()]
        self.counters = [x for x in others if _is_integer(self.dtypes.get(x.current))]
        self.states = [x for x in others if x not in self.counters]
        """The carried values that the arithmetic updates."""
        self.counting: list[Node] = []
        """The nodes that give the condition and the next counters."""
        self.gathering: list[Node] = []
        """The other nodes that turn counters into what the arithmetic reads."""
        self.arithmetic: list[Node] = []
        self.known = self.fixed | {x.current for x in self.counters}
        """The slots whose values are there before the arithmetic runs."""
        verdict, nexts = loop.cond.fetches[0], [x.following for x in self.counters]
        counting = needed_by(loop, nodes, verdict, *nexts)
        for node in nodes:
            if node not in self.writes:
                self._place(node, node in counting, varying)
        if verdict not in self.known:
            raise Unsupported("its condition depends on more than counters")
        if not self.known.issuperset(nexts):
            raise Unsupported("it carries an integer that depends on floats")
        if not self.arithmetic:
            raise Unsupported("it has no floating-point arithmetic")
        for node in self.arithmetic:
            if not all(
                is_lazy(self.dtypes[x]) for x in self.known & varying & {*node.reads}
            ):
                raise Unsupported(
                    f"{node.place} mixes counters with what the loop computes"
                )
        for node in filter(reads_variable, nodes):
            if node not in self.gathering:
                raise Unsupported(f"{node.place} reads a variable in each iteration")
        for node in filter(touches_item, nodes):
            self._require_batchable(node)

    def _place(self, node: Node, is_counting: bool, varying: set[int]) -> None:
        takes_index = any(
            not is_lazy(self.dtypes[x]) for x in node.reads if x in varying
        )
        if self.known.issuperset(node.reads) and (
            is_counting or takes_index or touches_item(node)
        ):
            (self.counting if is_counting else self.gathering).append(node)
            self.known.update(node.writes)
        else:
            self.arithmetic.append(node)

    def _require_batchable(self, node: Node) -> None:
        container, index, *rest = node.reads
        if index not in self.known:
            raise Unsupported(f"{node.place} takes an index that counters do not give")
        if node in self.writes:
            if rest[0] not in self.known and not is_lazy(self.dtypes[rest[0]]):
                raise Unsupported(f"{node.place} writes an item of another dtype")
        elif not self.fixed.issuperset([container, *rest]):
            raise Unsupported(f"{node.place} reads a list that the loop changes")
        elif node in self.counting:
            raise Unsupported(f"its counters depend on what {node.place} reads")


def read_by(nodes: Iterable[Node]) -> set[int]:
    """The slots that any of `nodes` reads."""
    return {slot for node in nodes for slot in node.reads}


def _nodes_of(loop: Loop) -> list[Node]:
    """The loop's steps: built-in nodes with no effect, except on an item."""
    nodes = []
    for block in loop.cond, loop.body:
        for step in block.steps:
            if isinstance(step, Loop):
                raise Unsupported("it holds another loop")
            if not isinstance(step, Node):
                raise Unsupported("it holds a branch or a reference")
            if not (
                is_pure(step) or (block is loop.body and _only_reads_or_writes(step))
            ):
                raise Unsupported(f"{step.place} is not pure")
            if not step.call.implementation.has_builtin_kernel:
                raise Unsupported(f"{step.place} has a kernel of your own")
            nodes.append(step)
    return nodes


def _only_reads_or_writes(node: Node) -> bool:
    return touches_item(node) or reads_variable(node)


def _list_of(node: Node, loop: Loop, varying: set[int]) -> Carried:
    """The carried list, or flow of a TensorArray, that only `node` uses."""
    own = [x for x in (node.reads[0], *node.reads[3:]) if x in varying]
    uses = Counter(
        x for step in (*loop.cond.steps, *loop.body.steps) for x in step.reads
    )
    uses.update(x.following for x in loop.carried)
    for each in loop.carried:
        _, current, following = each
        is_chain = [current] == own and following in node.writes
        if is_chain and uses[current] == uses[following] == 1:
            return each
    raise Unsupported(f"{node.place} writes a list that the loop also uses otherwise")


def _is_integer(dtype: Any) -> bool:
    return dtype is not None and np.dtype(dtype).kind in "iub"
