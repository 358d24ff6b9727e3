"""Runs a graph of small tensors with less overhead than a `Plan` has.

Fusion and memory planning gain nothing here. All shapes are static, so the shape rules
have already accepted them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opwright.runtime.graph.inference import known_value
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.ops.call import Call
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError

_MAX_NODES = 64
_MAX_ELEMENTS = 8192


class SmallPlan:
    """Calls the kernels one after another. Constants are computed once."""

    def __init__(
        self,
        nodes: Sequence[GraphOperation],
        inputs: Sequence[Output[Any]],
        outputs: Sequence[Output[Any]],
    ) -> None:
        computed = (y for node in nodes for y in node.outputs if y not in inputs)
        # An object array may be known only in part.
        constants = {
            y: read_only(value)
            for y in computed
            if (value := known_value(y)) is not None and value.dtype != object
        }
        self._constants = list(constants.values())
        tensors = [*inputs, *constants]
        self._steps: list[tuple[Call, list[int], GraphOperation]] = []
        for node in needed_operations(outputs, (), tensors):
            self._steps.append(
                (call_of(node), list(map(tensors.index, node.inputs)), node)
            )
            tensors += node.outputs
        self._results = list(map(tensors.index, outputs))
        self._is_checked = False

    @staticmethod
    def suits(nodes: Sequence[GraphOperation]) -> bool:
        """Returns whether there are few nodes, none large and none with a context."""
        tensors = (x for node in nodes for x in (*node.inputs, *node.outputs))
        sizes = (None if x.shape is None else shapes.product(x.shape) for x in tensors)
        return (
            len(nodes) <= _MAX_NODES
            and all(size is not None and size <= _MAX_ELEMENTS for size in sizes)
            and not any(call_of(node).wants_context for node in nodes)
        )

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """Returns the outputs for inputs of the static shapes."""
        values = [*arrays, *self._constants]
        for call, reads, node in self._steps:
            inputs = [values[slot] for slot in reads]
            try:
                if call.reads_values or not self._is_checked:
                    call.check(inputs)
                values += call.compute(inputs, None)
            except OpError as error:
                raise error.within(node.type) from error.__cause__
        self._is_checked = True
        return [values[slot] for slot in self._results]
