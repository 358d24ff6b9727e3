"""Snapshots of eager tensors and operations, which a tape records."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import (
    EagerOperation,
    Operation,
    call_of,
    scope_of,
)
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.shapes import Shape


class Snapshot(Output[Any]):
    """Equal to an eager tensor, but with the value that it had when it was read."""

    __slots__ = ("_array",)

    def __init__(self, tensor: Output[Any], array: Array) -> None:
        super().__init__(tensor.op(), tensor.index)
        self._array = array

    @property
    def shape(self) -> Shape:
        shape: Shape = self._array.shape
        return shape

    def numpy(self) -> Array:
        return self._array


class RecordedOperation(Operation):
    """An eager operation together with the inputs that it does not keep itself."""

    __slots__ = ("_inputs", "_outputs")

    def __init__(self, original: EagerOperation, inputs: Sequence[Output[Any]]) -> None:
        self._call = call_of(original)
        self._scope = scope_of(original)
        self._name = original.name
        self._inputs = tuple(inputs)
        self._outputs = tuple(map(Snapshot, original.outputs, original.values))

    @property
    def inputs(self) -> tuple[Output[Any], ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Output[Any], ...]:
        return self._outputs
