"""Applies nodes' shape rules and native forms to lazy tensors."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from opwright.runtime.jit.tensors import (
    Lazy,
    Reshaped,
    Source,
    Strided,
    Unsupported,
)
from opwright.runtime.jit.views import Sizes, View
from opwright.runtime.planning.passes.constant_folding import results_of
from opwright.runtime.planning.steps import Node
from opwright.runtime.values import shapes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Spec

LAZY = np.float32, np.bool_  # native code holds truth values as floats


class Tracer:
    """A slot holds a lazy tensor, or an array that only shapes and constants decide."""

    def __init__(
        self, constants: Mapping[int, Array], invariant: Set[int], values: list[Any]
    ) -> None:
        self._constants, self._invariant = constants, invariant
        self._values = values
        self.made: dict[int, Lazy | Array] = {}
        self.sources: dict[int, Source] = {}
        self.truths: set[int] = set()
        self.shapes: dict[int, Sizes] = {}  # of each slot from outside that was read

    def results(self, node: Node) -> Sequence[Lazy | Array]:
        """Raises `Unsupported` if the node must run by itself."""
        call, traits = node.call, node.traits
        known = [self._known(slot) for slot in node.reads]
        if traits.reads_only_shapes:
            known = [
                np.broadcast_to(np.empty((), dtype), self._shape(slot))
                for slot, dtype in zip(node.reads, call.inputs.dtypes, strict=True)
            ]
        arrays = [each for each in known if each is not None]
        if len(arrays) == len(known):
            if (results := results_of(node, arrays)) is None:
                raise Unsupported
            return list(map(read_only, results))
        is_lazy = [dtype in LAZY for dtype in call.inputs.dtypes]
        if not (
            (traits.lowering or traits.reshapes)
            and all(f or x is not None for f, x in zip(is_lazy, known, strict=True))
            and all(dtype in LAZY for dtype in call.outputs.dtypes)
        ):
            raise Unsupported
        slots = zip(
            (*node.reads, *node.writes),
            call.inputs.dtypes + call.outputs.dtypes,
            strict=True,
        )
        self.truths.update(slot for slot, dtype in slots if dtype is np.bool_)
        wanted = self._output_shapes(node, known)
        inputs: list[Any] = [
            self.lazy(slot) if is_lazy[place] else known[place]
            for place, slot in enumerate(node.reads)
        ]
        if traits.lowering is None:
            return [x.reshape(dims) for x, dims in zip(inputs, wanted, strict=False)]
        keywords = call.attrs_for(traits.lowering.function)
        made = traits.lowering.function(*call.inputs.group(inputs), **keywords)
        outputs: list[Lazy] = call.outputs.flatten(made, "the native form")
        if [y.shape for y in outputs] != wanted:
            raise Unsupported
        return outputs

    def is_new_work(self, result: Lazy | Array, node: Node) -> bool:
        """Whether `result` is more than another view of the node's inputs."""
        inputs = [self.made.get(x, self.sources.get(x)) for x in node.reads]
        while isinstance(result, Lazy) and not any(result is x for x in inputs):
            if not isinstance(result, Reshaped | Strided):
                return not isinstance(result, Source)
            result = result.inputs[0]
        return False

    def _output_shapes(self, node: Node, known: Sequence[Array | None]) -> list[Any]:
        inputs = node.call.inputs
        specs = [
            Spec(
                dtype,
                self._shape(slot),
                None,
                name,
                functools.partial(known.__getitem__, i),
            )
            for i, (slot, dtype, name) in enumerate(
                zip(node.reads, inputs.dtypes, inputs.names, strict=True)
            )
        ]
        outputs = node.call.infer(specs)
        for spec in outputs:
            if not shapes.is_known(spec.shape):
                raise Unsupported
            require_fits(spec.dims, spec.dtype)
        return [spec.shape for spec in outputs]

    def _known(self, slot: int) -> Array | None:
        value = self.made.get(slot, self._constants.get(slot))
        return value.value if isinstance(value, Lazy) else value

    def _shape(self, slot: int) -> Sizes:
        value = self.made.get(slot, self._constants.get(slot))
        if value is None:
            return self.shapes.setdefault(slot, self._values[slot].shape)
        return value.shape

    def lazy(self, slot: int) -> Lazy:
        """What a slot of float32 or bool holds."""
        made = self.made.get(slot)
        if made is not None:
            return (
                made
                if isinstance(made, Lazy)
                else Source(View.of(made.astype(np.float32)), made)
            )
        if slot not in self.sources:
            constant = self._constants.get(slot)
            is_invariant = constant is not None or slot in self._invariant
            is_invariant &= slot not in self.truths
            self.sources[slot] = Source(
                View.new(self._shape(slot), is_invariant), constant
            )
        return self.sources[slot]
