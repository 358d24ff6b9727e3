"""Splits a call's arguments into tensors and constants."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright.runtime.bridges.framework import FrameworkAdapter
from opwright.runtime.graph.operand import Operand
from opwright.runtime.values import dtypes, literals, shapes

_PLAIN = frozenset((bool, int, str, bytes, type(None)))


@dataclass(slots=True)
class TensorAt:
    """Takes the place of a tensor among the inputs."""

    place: int


class ArgumentReader:
    """Collects the `tensors` of one call, and a cache `key` for all else."""

    __slots__ = ("_framework", "_ignores_shapes", "key", "tensors")

    def __init__(
        self,
        framework: FrameworkAdapter,
        attr_names: Iterable[str],
        ignores_shapes: bool,
    ) -> None:
        self._framework, self._ignores_shapes = framework, ignores_shapes
        self.key: list[Any] = [framework.mode, *attr_names]
        self.tensors: list[Any] = []

    def input(self, value: Any) -> Any:
        """Returns an input with a `TensorAt` in place of each tensor."""
        framework, key, tensors = self._framework, self.key, self.tensors
        tensor = framework.tensor(value)
        if tensor is None:
            if isinstance(value, literals.SEQUENCES):
                key += list, len(value)
                return [self.input(item) for item in value]
            if isinstance(value, Operand):
                value = value.numpy()
            if not (
                isinstance(value, np.ndarray)
                and value.size > shapes.SMALL
                and np.dtype(value.dtype).kind not in "OSUT"
                and framework.holds(dtypes.of_storage(value.dtype))
            ):
                return self.constant(value)
            tensor = framework.from_array(value)
        key += (
            TensorAt,
            tensor.dtype,
            self._ignores_shapes or framework.shape_of(tensor),
        )
        key.append(framework.is_weak(tensor))
        tensors.append(tensor)
        return TensorAt(len(tensors) - 1)

    def constant(self, value: Any) -> Any:
        """Returns a value to build into the graph, where shape rules can read it."""
        if type(value) not in _PLAIN and type(value) is not float:
            value = self._framework.plain(value)
        kind, key = type(value), self.key
        if kind in _PLAIN or isinstance(value, type | np.dtype | enum.Enum):
            key += kind, value
        elif kind is float or kind is complex:
            key += kind, repr(value)
        elif isinstance(value, literals.SEQUENCES):
            key += list, len(value)
            return [self.constant(item) for item in value]
        elif isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
            is_bytes = array.dtype.kind not in "OT"
            content = array.tobytes() if is_bytes else tuple(map(_item_key, array.flat))
            key += kind, array.dtype, array.shape, content
            return value.copy()
        else:  # such as a function, which may do something else by the next call
            key.append(object())
        return value


def _item_key(item: Any) -> Hashable:
    """A resource is kept alive, so its id is unique. A variant may have changed."""
    if isinstance(item, str | bytes):
        return item
    is_resource = getattr(item, "tensor_dtype", None) is dtypes.resource
    return id(item) if is_resource else object()
