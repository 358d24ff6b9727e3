"""Records eager ops so that the backward pass can visit them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self, overload

from opwright.runtime.autodiff import parameters
from opwright.runtime.autodiff.backward import (
    Found,
    K,
    Operands,
    as_weights,
    backward,
)
from opwright.runtime.autodiff.recorder import Recorder
from opwright.runtime.graph import recording
from opwright.runtime.graph.graph import checked_overrides
from opwright.runtime.graph.operand import Operand, Output, as_outputs
from opwright.runtime.graph.operation import scope_of
from opwright.runtime.graph.scope import plain
from opwright.runtime.values.errors import FailedPreconditionError, require
from opwright.runtime.values.public import public


@public
class GradientTape:
    """Records every eager op in its `with` block, and gives gradients through them.

    It keeps their values for as long as it exists, and can be asked many times.
    """

    def __init__(self) -> None:
        self._recorder = Recorder()
        recording.alive[self._recorder] = None

    def __repr__(self) -> str:
        return f"<GradientTape of {len(self._recorder.records)} operations>"

    def __enter__(self) -> Self:
        tapes = recording.active.get()
        if self._recorder in tapes:
            raise FailedPreconditionError("this tape is already recording")
        recording.active.set((*tapes, self._recorder))
        return self

    def __exit__(self, *exception: object) -> None:
        others = (each for each in recording.active.get() if each is not self._recorder)
        recording.active.set(tuple(others))

    def watch(self, operands: Operands | Mapping[Any, Any]) -> None:
        """Stops `Inplace*` ops from writing into `operands`, from now on."""
        for x in parameters.flattened(operands, "watched values"):
            self._recorder.protect(x.numpy())

    @contextmanager
    def gradient_override_map(self, overrides: Mapping[str, str]) -> Iterator[None]:
        """Gives the ops run in this block another gradient: {op: registered name}."""
        outer = self._recorder.overrides
        self._recorder.overrides = {**outer, **checked_overrides(overrides)}
        try:
            yield
        finally:
            self._recorder.overrides = outer

    @overload
    def gradient(  # type: ignore[overload-overlap]
        self, ys: Operands, xs: Operand[Any], grad_ys: Any = None
    ) -> Output[Any] | None: ...
    @overload
    def gradient(  # type: ignore[overload-overlap]
        self, ys: Operands, xs: Iterable[Operand[Any]], grad_ys: Any = None
    ) -> Found: ...
    @overload
    def gradient(
        self, ys: Operands, xs: Mapping[K, Any], grad_ys: Any = None
    ) -> dict[K, Any]: ...
    def gradient(self, ys: Operands, xs: Any, grad_ys: Any = None) -> Any:
        """The gradient of the sum of `ys` for each of `xs`, or for the one `xs`.

        `grad_ys` weights each of `ys`. An `x` on which no `y` depends gives None.

        A dict of `xs` gives a dict.
        """
        targets, sources = as_outputs(ys, "ys"), parameters.flattened(xs, "xs")
        require(
            all(each.op().graph is None for each in (*targets, *sources)),
            "a GradientTape takes eager operands; for those of a graph use gradients",
        )
        found: Found = [None] * len(sources)
        if targets:
            scope = plain(scope_of(targets[0].op()))
            weights = as_weights(ys, grad_ys, len(targets))
            found = backward(
                scope, targets, sources, weights, self._recorder.records.get
            )
        if parameters.is_named(xs):
            return parameters.arranged(xs, iter(found))
        return found[0] if isinstance(xs, Operand) else found
