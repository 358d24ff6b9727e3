"""Which nodes can be fused, as far as that is known before any shape is."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence, Set

import numpy as np

from opwright.runtime.jit.lowering import is_lazy
from opwright.runtime.planning.steps import Node
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import OpError

# At most this many nodes move ahead, since their results then stay in memory longer.
_MOST_HOISTED = 32


def is_size_arithmetic(node: Node) -> bool:
    """Whether a node of integers has a rule that works on symbolic sizes."""
    functions = node.call.implementation.functions
    has_rule = node.interfaces.on_sizes is not None or "value rule" in functions
    return has_rule and all(map(dtypes.is_integer, node.call.inputs.dtypes))


def static_shape(node: Node, place: int) -> shapes.Shape:
    """What the graph knows of the shape of a node's input."""
    with contextlib.suppress(OpError):
        return node.operation.inputs[place].shape
    return None


def size_slots(nodes: Sequence[Node], constants: Set[int]) -> set[int]:
    """The slots whose elements only shapes and constants decide."""
    found: set[int] = set()
    for node in nodes:
        if node.interfaces.reads_only_shapes or (
            not found.isdisjoint(node.reads)
            and all(slot in found or slot in constants for slot in node.reads)
            and is_size_arithmetic(node)
        ):
            found.update(node.writes)
    return found


def why_not_fusible(node: Node, sizes: Set[int]) -> str:
    """The reason that a node never joins a segment; empty if it may."""
    call = node.call
    if node.writes and node.writes[0] in sizes:
        return ""
    if not (node.interfaces.lowering or node.interfaces.reshapes):
        return "it has no lowering"
    kinds = [*call.outputs.dtypes]
    if not any(map(is_lazy, call.inputs.dtypes)):
        kinds += call.inputs.dtypes
    other = next((x for x in kinds if x is not np.float32 and not is_lazy(x)), None)
    return f"it works on {dtypes.name_of(other)}" if other else ""


def in_runs(
    nodes: Sequence[Node], sizes: Set[int]
) -> list[tuple[list[Node], list[Node]]]:
    """Orders pure nodes into pairs: some that run by their kernels, then fusible ones.

    A node that is not fusible moves ahead of the fusible ones before it, unless it
    needs their results. So a mask or an embedding does not cut a model in two.
    """
    runs: list[tuple[list[Node], list[Node]]] = []
    plain: list[Node] = []
    fusible: dict[Node, None] = {}
    writers: dict[int, Node] = {}  # of the slots that `fusible` writes
    hoisted = 0
    for node in nodes:
        if not (reason := why_not_fusible(node, sizes)):
            fusible[node] = None
            writers.update(dict.fromkeys(node.writes, node))
            continue
        node.remark = node.remark or reason
        needed = _size_nodes_behind(node, writers, sizes)
        hoisted += bool(fusible)
        if needed is None or hoisted > _MOST_HOISTED:
            runs.append((plain, list(fusible)))
            plain, fusible, writers, hoisted = [], {}, {}, 0
        elif needed:
            for each in [x for x in fusible if x in needed]:
                plain.append(each)
                each.remark = "a node that is not fused needs its result"
                del fusible[each]
                for slot in each.writes:
                    del writers[slot]
        plain.append(node)
    return [*runs, (plain, list(fusible))]


def _size_nodes_behind(
    node: Node, writers: dict[int, Node], sizes: Set[int]
) -> set[Node] | None:
    """The `writers` that `node` depends on, or None if any computes more than sizes."""
    needed: set[Node] = set()
    pending = list(node.reads)
    while pending:
        writer = writers.get(slot := pending.pop())
        if writer is not None and writer not in needed:
            if slot not in sizes:
                return None
            needed.add(writer)
            pending += writer.reads
    return needed
