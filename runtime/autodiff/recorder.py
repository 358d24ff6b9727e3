"""A tape's storage: each op, and snapshots of the values that it read."""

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
)
from opwright.runtime.graph.snapshots import RecordedOperation, Snapshot
from opwright.runtime.values.arrays import detached, has_same_bits
from opwright.runtime.values.dead import DEAD
from opwright.runtime.values.dtypes import Array


class Recorder:
    """The records of one tape."""

    def __init__(self) -> None:
        self.records: dict[Operation, Record] = {}
        self.overrides: Mapping[str, str] = {}
        self._protected: dict[int, Array] = {}
        self._copies: dict[int, Array] = {}  # the latest of each protected array

    def keep(self, tensor: Output[Any]) -> Output[Any]:
        """A snapshot of `tensor`, which an op is about to read."""
        operation = cast(EagerOperation, tensor.op())
        if isinstance(tensor, Snapshot):
            kept = tensor.numpy()
        elif operation.is_on_tape:
            kept = operation.values[tensor.index]
        else:
            kept = self._copy_of(tensor.numpy())
        self.protect(kept)
        return Snapshot(tensor, kept)

    def record(
        self,
        operation: EagerOperation,
        inputs: Sequence[Output[Any]],
        gradient_name: str | None,
    ) -> None:
        """Records an op that has run on the snapshots from `keep`."""
        call = call_of(operation)
        if call.outputs.refs:  # a reference is no value, and has no gradient
            return
        self.records[operation] = Record(
            RecordedOperation(operation, inputs),
            len(self.records),
            gradient_name or self.overrides.get(operation.type),
        )
        operation.is_on_tape = True
        for array in operation.values:
            if array is not DEAD:
                self.protect(array)

    def protect(self, array: Array) -> None:
        """Stops `Inplace*` ops from writing into `array`."""
        self._protected[id(array)] = array

    def depends_on(self, array: Array) -> bool:
        """Whether `array` shares memory with anything recorded or watched."""
        return id(array) in self._protected or any(
            np.may_share_memory(array, held) for held in list(self._protected.values())
        )

    def _copy_of(self, array: Array) -> Array:
        """Copies `array`, or reuses the last copy if it has not changed since."""
        self.protect(array)
        copy = self._copies.get(id(array))
        if copy is None or not has_same_bits(copy, array):
            copy = self._copies[id(array)] = detached(array)
        return copy
