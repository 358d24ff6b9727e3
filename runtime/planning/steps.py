"""The steps of a plan. They read and write tensors in numbered slots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from opwright.runtime.ops import library as libraries
from opwright.runtime.ops import registry
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.context import Context
from opwright.runtime.values.errors import OpError


class Step(Protocol):
    """One node of a graph, or several that run as one."""

    reads: Sequence[int]
    writes: Sequence[int]

    def run(self, values: list[Any]) -> None:
        """Fills the slots that it writes."""


class Node:
    """One node, run by its kernel. It writes consecutive slots."""

    __slots__ = ("call", "context", "reads", "writes", "stock_op", "_written")

    def __init__(
        self, call: Call, context: Context, reads: Sequence[int], writes: range
    ) -> None:
        self.call = call
        self.context = context
        self.reads = reads
        self.writes: Sequence[int] = writes
        self.stock_op = call.op_type.name if _has_stock_kernel(call) else None
        """The op's name if the kernel is ours. Nothing is assumed of a user's."""
        self._written = slice(writes.start, writes.stop)

    def run(self, values: list[Any]) -> None:
        arrays = [values[slot] for slot in self.reads]
        try:
            values[self._written] = self.call.run(arrays, self.context)
        except OpError as error:
            place = f"node {self.context.node!r} ({self.call.op_type.name})"
            if place in str(error):  # a function that calls itself
                raise
            raise error.within(place) from error.__cause__


def _has_stock_kernel(call: Call) -> bool:
    implementation, builtin = call.op_type.implementation, libraries.builtin()
    return implementation.is_builtin and all(
        (found := registry.find(builtin, call.op_type.name, role)) is not None
        and builtin.holds(found.module)
        and found.function is implementation.functions.get(role)
        for role in ("kernel", "shape rule")
    )
