"""The primitives in TensorFlow, whose raw ops have the names of the built-in ones."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from opwright.runtime.array_api.backend import Dtype, Index, Tensor
from opwright.runtime.array_api.backends.ops import RawOps
from opwright.runtime.values.dtypes import Array as NDArray
from opwright.runtime.values.shapes import Shape

# The signatures allow these, but TensorFlow has few kernels for them.
_NARROW = frozenset(("int8", "int16", "uint8", "uint16", "uint32"))
_EXTREMES = ("maximum", "minimum")
_IN_16_BITS = frozenset(("AddV2", "Sub", "Mul", "RealDiv", "Neg", "Maximum", "Minimum"))


class TensorFlowBackend(RawOps):
    """Applies `tf.raw_ops`, eagerly or in the graph that is being traced."""

    title = "TensorFlow"

    def apply(self, op: str, *inputs: Any, **attrs: Any) -> Sequence[Tensor]:
        tensors = dict(zip(_parameters(op), map(_converted, inputs), strict=False))
        result = getattr(tf.raw_ops, op)(**tensors, **attrs)
        return result if isinstance(result, tuple) else [result]

    def takes(self, op: str, dtype: Dtype) -> bool:
        if dtype == np.uint64 and op.startswith("Cum"):
            return False
        if dtype.itemsize == 2 and dtype.kind in "fV":
            return op in _IN_16_BITS
        return dtype.name not in _NARROW and super().takes(op, dtype)

    def is_eager(self, x: Tensor) -> bool:
        return bool(tf.executing_eagerly())

    def dtype(self, x: Tensor) -> Dtype:
        dtype: Dtype = np.dtype(x.dtype.as_numpy_dtype)
        return dtype

    def shape(self, x: Tensor) -> Shape:
        return None if x.shape.rank is None else tuple(x.shape)

    def to_size(self, x: Tensor) -> Any:
        return int(x) if tf.executing_eagerly() else x

    # XLA's maxima and minima pass over NaN, so these two say where it goes.

    def elementwise(self, name: str, dtype: Dtype, args: Sequence[Any]) -> Tensor:
        result = super().elementwise(name, dtype, args)
        if name not in _EXTREMES or dtype.kind not in "fV" or tf.executing_eagerly():
            return result
        for x in args:
            if tf.is_tensor(x):
                nothing = tf.constant(-0.0, x.dtype)
                result += self.stop_gradient(
                    self.where(self.one("IsNan", x), x, nothing)
                )
            elif np.isnan(x):
                result += x
        return result

    def reduce(
        self, name: str, x: Tensor, axes: Sequence[int] | None, keepdims: bool
    ) -> Tensor:
        result = super().reduce(name, x, axes, keepdims)
        if name not in ("max", "min") or not x.dtype.is_floating or self.is_eager(x):
            return result
        has_nan = super().reduce("any", self.one("IsNan", x), axes, keepdims)
        return self.where(has_nan, tf.constant(np.nan, x.dtype), result)

    def update(self, x: Tensor, index: Index, value: Tensor) -> Tensor:
        if all(part.step is None for part in index):
            return super().update(x, index, value)
        # XLA cannot update with a step, but it can spread values out over zeros.
        bounds, masks = self._strides(index)
        shape = self.one("Shape", x, out_type=np.int64)
        spread, is_set = (
            self.one("StridedSliceGrad", shape, *bounds, each, **masks)
            for each in (value, tf.ones_like(value, tf.int32))
        )
        return self.where(is_set > 0, spread, x)

    def constant(self, array: NDArray) -> Tensor:
        return tf.constant(array.copy())


@cache
def _parameters(op: str) -> list[str]:
    """The inputs come first, and some have other names than in the op's definition."""
    return list(inspect.signature(getattr(tf.raw_ops, op)).parameters)


def _converted(value: Any) -> Any:
    """TensorFlow would convert a NumPy array to the default dtype of the op's attr."""
    return tf.constant(value) if isinstance(value, np.ndarray | np.generic) else value
