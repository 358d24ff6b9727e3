"""Computes once, when a plan is made, what would be the same in every run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from opwright.runtime.planning.steps import Node
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

# A result with more elements than this and than its inputs is not worth keeping.
MAX_GROWTH = 2**18


def fold(nodes: Iterable[Node]) -> tuple[list[Node], dict[int, Array]]:
    """The nodes that still have to run, and the values in the others' slots."""
    remaining: list[Node] = []
    constants: dict[int, Array] = {}
    for node in nodes:
        results = None
        if all(slot in constants for slot in node.reads) and _is_pure(node):
            results = _results(node, [constants[slot] for slot in node.reads])
        if results is None:
            remaining.append(node)
        else:
            constants.update(zip(node.writes, map(read_only, results), strict=True))
    return remaining, constants


def _is_pure(node: Node) -> bool:
    signature = node.call.op_type.signature
    return (
        node.stock_op is not None
        and not signature.stateful
        and not any(attr.item_kind == "func" for attr in signature.attrs.values())
    )


def _results(node: Node, arrays: Sequence[Array]) -> Sequence[Array] | None:
    call = node.call
    try:
        if not isinstance(call.attrs.get("value"), np.ndarray):  # which exists already
            limit = max(sum(array.size for array in arrays), MAX_GROWTH)
            sizes = [spec.size for spec in call.infer_from(arrays)[0]]
            if any(size is None or size > limit for size in sizes):
                return None
        return call.run(arrays, node.context)
    except OpError:
        return None  # the run raises it, after whatever comes first
