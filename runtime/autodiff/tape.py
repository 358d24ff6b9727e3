"""Records eager ops so that the backward pass can visit them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, overload

import numpy as np

from opwright.runtime.autodiff.backward import (
    Gradients,
    Operands,
    Record,
    as_outputs,
    as_weights,
    backward,
)
from opwright.runtime.graph import recording
from opwright.runtime.graph.graph import checked_overrides
from opwright.runtime.graph.operand import Operand, Output
from opwright.runtime.graph.operation import EagerOperation, Operation
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import FailedPreconditionError, require


class _RecordedOperation(Operation):
    """An eager operation together with the inputs that it does not keep itself."""

    __slots__ = ("_original", "_inputs")

    def __init__(self, original: Operation, inputs: Sequence[Output[Any]]) -> None:
        self._call = original._call
        self._scope = original._scope
        self._name = original._name
        self._original = original
        self._inputs = tuple(inputs)

    @property
    def inputs(self) -> tuple[Output[Any], ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Output[Any], ...]:
        return self._original.outputs


class GradientTape:
    """Records every eager op in its `with` block, and gives gradients through them.

    It keeps their values for as long as it exists, and can be asked many times.
    """

    def __init__(self) -> None:
        self._records: dict[Operation, Record] = {}
        self._arrays: dict[int, Array] = {}
        self._overrides: Mapping[str, str] = {}
        recording.alive.add(self)

    def __repr__(self) -> str:
        return f"<GradientTape of {len(self._records)} operations>"

    def __enter__(self) -> Self:
        tapes = recording.active.get()
        if self in tapes:
            raise FailedPreconditionError("this tape is already recording")
        recording.active.set((*tapes, self))
        return self

    def __exit__(self, *exception: object) -> None:
        recording.active.set(tuple(t for t in recording.active.get() if t is not self))

    def watch(self, operands: Operands) -> None:
        """Keeps `Inplace*` ops off `operands` from now on, before any op reads them."""
        self._protect(x.numpy() for x in as_outputs(operands, "watched values"))

    @contextmanager
    def gradient_override_map(self, overrides: Mapping[str, str]) -> Iterator[None]:
        """Gives the ops run in this block another gradient: {op: registered name}."""
        outer = self._overrides
        self._overrides = {**outer, **checked_overrides(overrides)}
        try:
            yield
        finally:
            self._overrides = outer

    @overload
    def gradient(  # type: ignore[overload-overlap]
        self, ys: Operands, xs: Operand[Any], grad_ys: Any = None
    ) -> Output[Any] | None: ...
    @overload
    def gradient(
        self, ys: Operands, xs: Iterable[Operand[Any]], grad_ys: Any = None
    ) -> Gradients: ...
    def gradient(self, ys: Operands, xs: Operands, grad_ys: Any = None) -> Any:
        """The gradient of the sum of `ys` for each of `xs`, or for the one `xs`.

        `grad_ys` weights each of `ys`. An `x` on which no `y` depends gives None.
        """
        targets, sources = as_outputs(ys, "ys"), as_outputs(xs, "xs")
        require(
            all(each.op().graph is None for each in (*targets, *sources)),
            "a GradientTape takes eager operands; for those of a graph use gradients",
        )
        found: Gradients = [None] * len(sources)
        if targets:
            scope = targets[0].op()._scope._plain()
            weights = as_weights(ys, grad_ys, len(targets))
            found = backward(scope, targets, sources, weights, self._records.get)
        return found[0] if isinstance(xs, Operand) else found

    def _record(self, operation: EagerOperation, inputs: Sequence[Output[Any]]) -> None:
        self._records[operation] = Record(
            _RecordedOperation(operation, inputs),
            len(self._records),
            self._overrides.get(operation.type),
        )
        self._protect(operation._values)

    def _protect(self, arrays: Iterable[Array]) -> None:
        for array in arrays:
            self._arrays[id(array)] = array

    def _depends_on(self, array: Array) -> bool:
        return id(array) in self._arrays or any(
            np.may_share_memory(array, held) for held in list(self._arrays.values())
        )
