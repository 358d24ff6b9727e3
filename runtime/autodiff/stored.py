"""A gradient that came in a model's file, as a function of that file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opwright.runtime.building.applying import builtin
from opwright.runtime.building.inlining import inline
from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation


class StoredGradient(str):
    """The name of a node's gradient, together with the function that it stands for."""

    function: Function
    """It takes a gradient for each of the first outputs, and then the last inputs."""
    reads: int
    """How many inputs those are."""
    gives: Sequence[int]
    """The input that each of its results is the gradient of."""

    def __call__(
        self, ops: Any, op: Operation, *grads: Output[Any] | None
    ) -> list[Output[Any] | None]:
        count = len(self.function.body.parameters) - self.reads
        arguments = [
            builtin(ops.scope, "ZerosLike", y) if grad is None else grad
            for y, grad in zip(op.outputs[:count], grads, strict=False)
        ]
        arguments += op.inputs[len(op.inputs) - self.reads :]
        results = inline(ops.scope, self.function, arguments)
        found = dict(zip(self.gives, results, strict=True))
        return [found.get(place) for place in range(len(op.inputs))]
