"""The bridge to TensorFlow: `numpy_function` in a graph, and otherwise a plain call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from opwright.runtime.bridges import derivatives, framework_kernels
from opwright.runtime.bridges.bridge import bridge_of
from opwright.runtime.bridges.computation import Computation
from opwright.runtime.bridges.derivatives import Derivative
from opwright.runtime.bridges.framework import SEED_LIMIT, SEED_WORDS, FrameworkAdapter
from opwright.runtime.bridges.state import FunctionState
from opwright.runtime.ops.op_type import OpType
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError, UnimplementedError
from opwright.runtime.values.private import tensorflow as private
from opwright.runtime.values.shapes import Shape
from opwright.runtime.values.weak import WeakValueMap

_GRADIENT = "OpwrightCallback"
# By the token of its `numpy_function` node, which copies of the node keep.
_computations: WeakValueMap[bytes, Computation] = WeakValueMap()


class _TensorFlow(FrameworkAdapter):
    name, title = "tensorflow", "TensorFlow"

    def tensor(self, value: Any) -> Any:
        if isinstance(value, tf.Tensor):
            return value
        if isinstance(value, tf.SparseTensor):
            raise self.refuse_sparse("a SparseTensor", "tf.sparse.to_dense")
        if isinstance(value, tf.RaggedTensor):
            raise self.refuse_sparse("a RaggedTensor", "to_tensor()")
        is_convertible = isinstance(value, tf.Variable | tf.IndexedSlices) or hasattr(
            value, "__tf_tensor__"  # such as a Keras variable
        )
        return tf.convert_to_tensor(value) if is_convertible else None

    def dtype_of(self, dtype: Any) -> DType:
        return dtypes.as_dtype(dtype.name)

    def shape_of(self, tensor: Any) -> Shape:
        return _shape_of(tensor)

    def holds(self, dtype: DType) -> bool:
        return dtype not in (dtypes.variant, dtypes.resource)

    def from_array(self, array: Array) -> Any:
        return tf.constant(array)

    def cast(self, tensor: Any, dtype: DType) -> Any:
        return tf.cast(tensor, dtypes.name_of(dtype))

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

    def is_tracing(self) -> bool:
        return not tf.executing_eagerly()

    def draw_seed(self, generator: Any, tensors: Sequence[Any]) -> Any:
        if generator is not None and not isinstance(generator, tf.random.Generator):
            return None
        source = generator or tf.random
        return source.uniform([SEED_WORDS], 0, SEED_LIMIT, tf.int64)

    def generator_of(self, seed: Any) -> Any:
        """TensorFlow's stateless random ops take a seed of two integers."""
        words = tf.reshape(seed, [-1])
        return tf.stack([words[0], tf.reduce_sum(words[1:])])

    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
        return _apply(computation, tensors)


FRAMEWORK = _TensorFlow()


def function_of(op_type: OpType, kept: FunctionState) -> Callable[..., Any]:
    """Returns an op as a function of TensorFlow tensors."""
    function: Callable[..., Any] = tf.autograph.experimental.do_not_convert(
        bridge_of(op_type, FRAMEWORK).function(kept)
    )
    # `tf.function` would unwrap it as an argument, and AutoGraph then rewrite it.
    del function.__wrapped__  # type: ignore[attr-defined]
    return function


def _shape_of(tensor: Any) -> Shape:
    shape = tensor.shape
    return None if shape.rank is None else tuple(shape)


def _apply(computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
    is_eager = tf.executing_eagerly()
    if not (computation.varying and computation.differentiable) or (
        is_eager and not private.is_recording()
    ):
        return _call(computation, tensors)
    # TensorFlow does not say which gradients it wants. So an input that has none raises
    # from a node of its own, which a tape visits only if it watches that input.
    if missing := _missing_gradients(computation):
        tensors = [
            _refusing(x, missing[place]) if place in missing else x
            for place, x in enumerate(tensors)
        ]
    if FRAMEWORK.name in computation.frameworks:
        with private.stop_recording():
            outputs = _call(computation, tensors)
        if not is_eager:
            outputs = _with_graph_gradient(computation, tensors, outputs)
    elif is_eager:
        outputs = _call(computation, tensors)
    else:
        with private.stop_recording():
            outputs = _call(computation, tensors)
    private.record_operation(
        computation.provenance.op_type.name,
        outputs,
        tensors,
        partial(_backward, computation, tensors, outputs),
        partial(_forward, computation, tensors, outputs),
    )
    return outputs


def _missing_gradients(computation: Computation) -> Mapping[int, OpError]:
    has_choice = len(computation.varying) > 1
    return derivatives.missing_gradients(computation) if has_choice else {}


def _refusing(tensor: Any, error: OpError) -> Any:
    def backward(grad: Any) -> None:
        raise type(error)(*error.args)

    def forward(tangent: Any) -> list[Any]:
        return [tangent]

    with private.stop_recording():
        copy = tf.custom_gradient(lambda x: (tf.identity(x), backward))(tensor)
    private.record_operation("Identity", [copy], [tensor], backward, forward)
    return copy


def _with_graph_gradient(
    computation: Computation, inputs: Sequence[Any], results: Sequence[Any]
) -> list[Any]:
    """Replaces the gradient of the ops that a kernel for TensorFlow has built.

    `tf.vectorized_map` drops the replacement, so those ops stay differentiable.
    """
    outputs: list[Any] = []

    def attach(*_: Any) -> tuple[list[Any], Callable[..., list[Any]]]:
        backward = partial(_backward, computation, inputs, outputs)
        return [
            y if place in computation.differentiable else tf.stop_gradient(y)
            for place, y in enumerate(results)
        ], lambda *grads: backward(*grads)

    with private.stop_recording():
        outputs += tf.custom_gradient(attach)(*inputs)
    return outputs


@tf.RegisterGradient(_GRADIENT)  # type: ignore[untyped-decorator]
def _(node: Any, *grads: Any) -> list[Any]:
    """Reads the node's own tensors, since `tf.vectorized_map` differentiates a copy."""
    computation = _computations[node.get_attr("token")]
    inputs = list(node.inputs)
    for x, declared in zip(
        [*inputs[: len(computation.inputs)], *node.outputs],
        [*computation.inputs, *computation.outputs],
        strict=True,
    ):
        x.set_shape(declared.shape)
    return _backward(computation, inputs, node.outputs, *grads)


def _backward(
    computation: Computation, inputs: Sequence[Any], outputs: Sequence[Any], *grads: Any
) -> list[Any]:
    missing = _missing_gradients(computation)
    wanted = tuple([place for place in computation.varying if place not in missing])
    given = tuple([p for p in computation.differentiable if grads[p] is not None])
    sizes = () if computation.has_shapes else list(map(_shape_of, outputs))
    derivative = derivatives.gradient(computation, wanted, given, sizes)
    known = [*inputs[: len(computation.inputs)], *outputs, *grads]
    found = _call_derivative(derivative, known)
    found |= {place: tf.zeros_like(inputs[place]) for place in missing}
    return [found.get(place) for place in range(len(inputs))]


def _forward(
    computation: Computation, inputs: Sequence[Any], outputs: Sequence[Any], *dxs: Any
) -> list[Any]:
    given = tuple([place for place in computation.varying if dxs[place] is not None])
    sizes = () if computation.has_shapes else list(map(_shape_of, outputs))
    derivative = derivatives.tangent(
        computation, computation.differentiable, given, sizes
    )
    known = [*inputs[: len(computation.inputs)], *outputs, *dxs]
    found = _call_derivative(derivative, known)
    return [found[p] if p in found else tf.zeros_like(y) for p, y in enumerate(outputs)]


def _call_derivative(derivative: Derivative, known: Sequence[Any]) -> dict[int, Any]:
    # A gather's gradient is sparse. In a graph, an op also brings a forward tensor into
    # the backward graph, the only one whose tensors the next order may use.
    is_eager = tf.executing_eagerly()
    tensors = [
        (
            x
            if is_eager and isinstance(x, tf.Tensor)
            else tf.identity(tf.convert_to_tensor(x))
        )
        for x in map(known.__getitem__, derivative.reads)
    ]
    results = _apply(derivative.computation, tensors) if derivative.gives else ()
    return dict(zip(derivative.gives, results, strict=False))


def _call(computation: Computation, tensors: Sequence[Any]) -> list[Any]:
    if FRAMEWORK.name in computation.frameworks:
        device = _device_type(tensors)
        found = framework_kernels.run_kernel(computation, FRAMEWORK, device, tensors)
        if found is not None:
            return list(map(tf.identity, found))  # a tape tells tensors by identity
    kinds = [tf.as_dtype(dtypes.name_of(y.dtype)) for y in computation.outputs]
    storage = [x.dtype for x in computation.inputs] + [
        np.int64
    ] * computation.takes_seed

    def run(*values: Any) -> list[Array]:
        return computation.run(list(map(np.asarray, values, storage)))

    if tf.executing_eagerly():
        return list(map(tf.constant, run(*tensors), kinds))
    op, graph = computation.provenance.op_type.name, tf.compat.v1.get_default_graph()
    private.forbid_saving(
        graph,
        f"{op} has a kernel in Python, which a SavedModel cannot hold. Write it with "
        '@ow.op(composite=True), or give it a kernel with framework="tensorflow".',
    )
    is_stateful = computation.is_stateful or not kinds
    with graph.gradient_override_map(
        {"PyFunc": _GRADIENT, "PyFuncStateless": _GRADIENT}
    ):
        outputs = tf.numpy_function(
            run, list(tensors), kinds, is_stateful, op.replace(">", "_")
        )
    if not kinds:
        return []
    _computations[outputs[0].op.get_attr("token")] = computation
    for y, shape in zip(outputs, computation.shapes, strict=True):
        y.set_shape(shape)
    return list(outputs)


def _device_type(tensors: Sequence[Any]) -> str:
    placed = tensors and tf.DeviceSpec.from_string(tensors[0].device).device_type
    kind = placed or ("GPU" if tf.config.list_logical_devices("GPU") else "CPU")
    return "cuda" if kind == "GPU" else kind.lower()
