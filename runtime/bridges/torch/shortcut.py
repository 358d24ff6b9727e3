"""Repeats an eager call without binding its arguments again.

On small tensors, binding takes as long as a kernel or a short formula.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import torch

from opwright.runtime.bridges.bridge import Bridge
from opwright.runtime.bridges.torch.calling import FRAMEWORK
from opwright.runtime.values.caches import Cache

_TENSORS = frozenset((torch.Tensor, torch.nn.Parameter))
_SCALARS = frozenset((bool, int, str, type(None)))


class Shortcut:
    """Remembers what one op does with tensors and scalars of each kind."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._known: Cache[Hashable, tuple[Any, list[int]] | None] = Cache()

    def call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """Returns a tensor for each public output, or None if there is no shortcut."""
        values = (*arguments, *keywords.values())
        key: list[Any] = [*keywords]
        is_native = self._bridge.is_native
        for value in values:
            kind = type(value)
            if kind in _TENSORS:
                if value.layout is not torch.strided or value.is_nested:
                    return None
                key += value.dtype, is_native or value.shape
            elif kind is float:
                key.append(value.hex())
            elif kind in _SCALARS:
                key += kind, value
            else:
                return None
        try:
            found = self._known[tuple(key)]
        except KeyError:
            found = self._known.put(tuple(key), self._find(arguments, keywords))
        if found is None:
            return None
        built, tensors = found[0], [values[place] for place in found[1]]
        if is_native:
            return built.run(tensors)
        if not built.computation.is_current:
            self._known.clear()
            return None
        return FRAMEWORK.apply(built.computation, tensors)[: len(built.places)]

    def _find(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """Returns the bound call, and the place of each of its tensors."""
        bridge = self._bridge
        # With a view in each place, a tensor that is passed twice is told apart.
        values = [
            x.detach() if type(x) in _TENSORS else x
            for x in (*arguments, *keywords.values())
        ]
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        inputs, attrs, rng = bridge.read(values[: len(arguments)], named)
        outputs = bridge.op_type.signature.outputs
        if rng is not None or bridge.has_rng_input or any(x.is_list for x in outputs):
            return None
        bound, tensors = bridge.bind(inputs, attrs)
        if bound.casts or bound.roundings or not bound.built.places:
            return None
        if not bridge.is_native and bound.built.computation.targets:
            return None  # it is random or stateful
        places = {id(value): place for place, value in enumerate(values)}
        return bound.built, [places[id(tensor)] for tensor in tensors]
