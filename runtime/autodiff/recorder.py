"""What a tape keeps: each op, and values that no caller can change afterwards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from opwright.runtime.autodiff.backward import Record
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import (
    EagerOperation,
    Operation,
    call_of,
    scope_of,
)
from opwright.runtime.values.arrays import detached, has_same_bits
from opwright.runtime.values.dead import DEAD
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.shapes import Shape


class _Kept(Output[Any]):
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


class _RecordedOperation(Operation):
    """An eager operation together with the inputs that it does not keep itself."""

    __slots__ = ("_inputs", "_outputs")

    def __init__(self, original: EagerOperation, inputs: Sequence[Output[Any]]) -> None:
        self._call = call_of(original)
        self._scope = scope_of(original)
        self._name = original.name
        self._inputs = tuple(inputs)
        self._outputs = tuple(map(_Kept, original.outputs, original.values))

    @property
    def inputs(self) -> tuple[Output[Any], ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Output[Any], ...]:
        return self._outputs


class Recorder:
    """The records of one tape."""

    def __init__(self) -> None:
        self.records: dict[Operation, Record] = {}
        self.overrides: Mapping[str, str] = {}
        self._protected: dict[int, Array] = {}
        self._copies: dict[int, Array] = {}  # the latest of each protected array

    def keep(self, tensor: Output[Any]) -> Output[Any]:
        """`tensor`, which an op is about to read, with a value that cannot change."""
        operation = cast(EagerOperation, tensor.op())
        if isinstance(tensor, _Kept):
            kept = tensor.numpy()
        elif operation.is_on_tape:
            kept = operation.values[tensor.index]
        else:
            kept = self._copy_of(tensor.numpy())
        self.protect(kept)
        return _Kept(tensor, kept)

    def record(
        self,
        operation: EagerOperation,
        inputs: Sequence[Output[Any]],
        gradient_name: str | None,
    ) -> None:
        """Notes an op that has run on what `keep` gave."""
        call = call_of(operation)
        if call.outputs.refs:  # a reference is no value, and has no gradient
            return
        self.records[operation] = Record(
            _RecordedOperation(operation, inputs),
            len(self.records),
            gradient_name or self.overrides.get(operation.type),
        )
        operation.is_on_tape = True
        for array in operation.values:
            if array is not DEAD:
                self.protect(array)

    def protect(self, array: Array) -> None:
        """Keeps `Inplace*` ops off `array`."""
        self._protected[id(array)] = array

    def depends_on(self, array: Array) -> bool:
        """Whether `array` shares memory with anything recorded or watched."""
        return id(array) in self._protected or any(
            np.may_share_memory(array, held) for held in list(self._protected.values())
        )

    def _copy_of(self, array: Array) -> Array:
        """Weights that a loop reads in every round are copied only once."""
        self.protect(array)
        copy = self._copies.get(id(array))
        if copy is None or not has_same_bits(copy, array):
            copy = self._copies[id(array)] = detached(array)
        return copy
