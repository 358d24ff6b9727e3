"""The bridge to TensorFlow: `numpy_function` in a graph, and otherwise a plain call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from opwright.runtime.bridges.bridge import Bridge, Framework
from opwright.runtime.bridges.computation import Computation
from opwright.runtime.building.wrappers import Op
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError, UnimplementedError
from opwright.runtime.values.private import tensorflow as private
from opwright.runtime.values.shapes import Shape


class _TensorFlow(Framework):
    title = "TensorFlow"

    def tensor(self, value: Any) -> Any:
        if isinstance(value, tf.Tensor):
            return value
        # TensorFlow's variables, and Keras's.
        is_one = isinstance(value, tf.Variable) or hasattr(value, "__tf_tensor__")
        return tf.convert_to_tensor(value) if is_one else None

    def dtype_of(self, dtype: Any) -> DType:
        return dtypes.as_dtype(dtype.name)

    def shape_of(self, tensor: Any) -> Shape:
        return _shape_of(tensor)

    def holds(self, dtype: DType) -> bool:
        return dtype not in (dtypes.variant, dtypes.resource)

    def from_array(self, array: Array) -> Any:
        return tf.constant(array)

    def plain(self, value: Any) -> Any:
        if isinstance(value, tf.TensorShape):
            return None if value.rank is None else value.as_list()
        return self.dtype_of(value) if isinstance(value, tf.DType) else value

    def read_as(self, dtype: DType, allowed: Sequence[str]) -> DType:
        if not self.holds(dtype):
            raise UnimplementedError(
                f"an input is a {dtypes.name_of(dtype)} of TensorFlow's, which no "
                "kernel of ours can read; pass one that an op's `create` gave"
            )
        return dtype

    def known_values(self, tensors: Sequence[Any]) -> Sequence[Array | None]:
        if tf.executing_eagerly():
            return ()
        return [tf.get_static_value(x) if x.dtype.is_integer else None for x in tensors]

    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
        return _apply(computation, tensors)


def function_of(wrapper: type[Op], scope: Scope) -> Callable[..., Any]:
    """`wrapper`'s op as a function of TensorFlow tensors."""
    bridge = Bridge(wrapper, _TensorFlow(), scope)
    function: Callable[..., Any] = bridge.described(
        tf.autograph.experimental.do_not_convert(bridge.function())
    )
    return function


def _shape_of(tensor: Any) -> Shape:
    shape = tensor.shape
    return None if shape.rank is None else tuple(shape)


def _apply(computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
    varying, is_eager = computation.varying, tf.executing_eagerly()
    if not (varying and computation.differentiable) or (
        is_eager and not private.is_recording()
    ):
        return _call(computation, tensors)
    # TensorFlow does not say which gradients it wants. So an input that has none raises
    # from a node of its own, which a tape visits only if it watches that input.
    lacking = computation.lacking_gradients(varying) if len(varying) > 1 else {}
    tensors = [
        _refusing(x, lacking[place]) if place in lacking else x
        for place, x in enumerate(tensors)
    ]
    outputs: list[Any] = []  # higher orders flow through those that the caller gets

    def forward(*inputs: Any) -> tuple[list[Any], Callable[..., list[Any]]]:
        def backward(*grads: Any) -> list[Any]:
            return _backward(computation, lacking, inputs, outputs, grads)

        return _call(computation, inputs), backward

    if is_eager:  # what `custom_gradient` comes to, without its overhead
        results, backward = forward(*tensors)
        private.record_operation("Bridged", results, tensors, backward)
    else:
        results = tf.custom_gradient(forward)(*tensors)
    outputs += results
    return outputs


def _backward(
    computation: Computation,
    lacking: Collection[int],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    grads: Sequence[Any],
) -> list[Any]:
    wanted = tuple([place for place in computation.varying if place not in lacking])
    given = tuple([p for p in computation.differentiable if grads[p] is not None])
    sizes = () if computation.has_shapes else list(map(_shape_of, outputs))
    gradient = computation.gradient(wanted, given, sizes)
    known = [*inputs, *outputs, *grads]
    tensors = [known[place] for place in gradient.reads]
    # A gather's gradient is sparse. In a graph, an op also brings a forward tensor into
    # the backward graph, the only one whose tensors the next order may use.
    is_eager = tf.executing_eagerly()
    tensors = [
        (
            x
            if is_eager and isinstance(x, tf.Tensor)
            else tf.identity(tf.convert_to_tensor(x))
        )
        for x in tensors
    ]
    results = _apply(gradient.computation, tensors) if gradient.gives else ()
    found = dict(zip(gradient.gives, results, strict=False))
    found |= {place: tf.zeros_like(inputs[place]) for place in lacking}
    return [found.get(place) for place in range(len(inputs))]


def _refusing(tensor: Any, error: OpError) -> Any:
    def backward(grad: Any) -> None:
        raise type(error)(*error.args)

    return tf.custom_gradient(lambda x: (tf.identity(x), backward))(tensor)


def _call(computation: Computation, tensors: Sequence[Any]) -> list[Any]:
    kinds = [tf.as_dtype(dtypes.name_of(y.dtype)) for y in computation.outputs]

    def run(*values: Any) -> list[Array]:
        pairs = zip(values, computation.inputs, strict=True)
        return computation.run([np.asarray(value, x.dtype) for value, x in pairs])

    if tf.executing_eagerly():
        return list(map(tf.constant, run(*tensors), kinds))
    is_stateful = computation.is_stateful or not kinds
    outputs = tf.numpy_function(run, list(tensors), kinds, stateful=is_stateful)
    if not kinds:
        return []
    for y, shape in zip(outputs, computation.shapes, strict=True):
        y.set_shape(shape)
    return list(outputs)
