"""Constant folding: computes at plan time what would be the same in every run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.runtime.planning.steps import Node, Program
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

# A result with more elements than this and than its inputs is not worth keeping.
MAX_GROWTH = 2**18


def fold_constants(program: Program) -> None:
    """Replaces each pure node that reads only constants with its results."""
    remaining, constants = [], program.constants
    for step in program.steps:
        results: Sequence[Array] | None = None
        if (
            isinstance(step, Node)
            and step.traits.pure
            and all(slot in constants for slot in step.reads)
        ):
            results = results_of(step, [constants[slot] for slot in step.reads])
        if results is None:
            remaining.append(step)
        else:
            constants.update(zip(step.writes, map(frozen, results), strict=True))
    program.steps = remaining


def frozen(value: Any) -> Any:
    """`value`, read-only. If it was already, it keeps its identity and packing."""
    is_writeable = isinstance(value, np.ndarray) and value.flags.writeable
    return read_only(value) if is_writeable else value


def results_of(node: Node, arrays: Sequence[Array]) -> Sequence[Array] | None:
    """Runs a pure node, or gives None if it fails or its results are too large."""
    call = node.call
    try:
        if not isinstance(call.attrs.get("value"), np.ndarray):  # a Const costs nothing
            limit = max(sum(array.size for array in arrays), MAX_GROWTH)
            sizes = [spec.size for spec in call.infer_from(arrays)[0]]
            if any(size is None or size > limit for size in sizes):
                node.remark = "not folded: its result would be large"
                return None
        return call.run(arrays, node.context)
    except OpError:
        return None  # the run raises it, in its proper order
