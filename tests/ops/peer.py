"""Builds and runs a sample of the op table in TensorFlow."""

import keyword

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry, test_util

from opwright.runtime.values import dtypes

REFUSALS = (tf.errors.OpError, ValueError, TypeError)
_CONFIG = tf.compat.v1.ConfigProto(
    intra_op_parallelism_threads=1, inter_op_parallelism_threads=1
)
_CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True
_CONFIG.graph_options.optimizer_options.opt_level = -1


def _dtype(dtype):
    return tf.as_dtype(dtypes.name_of(dtype))


def _attr(attr, value):
    if attr.kind == "type":
        return _dtype(value)
    if attr.kind == "list(type)":
        return list(map(_dtype, value))
    if attr.kind == "tensor":
        return tf.make_tensor_proto(value)
    return list(value) if attr.is_list else value


def _array(value, tensor):
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    return (
        array.view(tensor.dtype.as_numpy_dtype) if tensor.dtype.is_quantized else array
    )


def _inferred(signature):
    return {
        name
        for arg in signature.inputs
        for name in (arg.type_attr, arg.type_list_attr, arg.number_attr)
    }


class Built:
    def __init__(self, sample, mode):
        self.graph, self.feeds = tf.Graph(), {}
        call, signature = sample.call, sample.call.op_type.signature
        if removed := op_def_registry.get(signature.name).deprecation.version:
            test_util.set_producer_version(self.graph, removed - 1)
        with self.graph.as_default():
            self.inputs = [self._operand(tensor, mode) for tensor in sample.inputs]
            names = [arg.name for arg in signature.inputs]
            arguments = dict(zip(names, call.inputs.group(self.inputs), strict=True))
            # None asks for TensorFlow's own default.
            arguments |= dict.fromkeys(signature.attrs.keys() - _inferred(signature))
            for name in sample.attrs:
                arguments[name] = _attr(signature.attrs[name], call.attrs[name])
            arguments = {
                n + "_" * keyword.iskeyword(n): v for n, v in arguments.items()
            }
            op_def_library.apply_op(signature.name, **arguments)
        self.outputs = self.graph.get_operations()[-1].outputs

    def _operand(self, tensor, mode):
        if mode.is_constant(tensor):
            return tf.constant(tensor.array)
        shape = mode.placeholder_shape(tensor)
        placeholder = tf.compat.v1.placeholder(_dtype(tensor.dtype), shape)
        self.feeds[placeholder] = tensor.array.copy()
        return placeholder

    def shapes(self):
        return [
            None if y.shape.rank is None else y.shape.as_list() for y in self.outputs
        ]

    def run(self, fetches):
        """The values of `fetches`, or None if a kernel for them is missing."""
        try:
            with tf.compat.v1.Session(graph=self.graph, config=_CONFIG) as session:
                values = session.run(fetches, self.feeds)
        except tf.errors.OpError as error:
            is_missing = isinstance(error, tf.errors.UnimplementedError)
            signs = ("OpKernel", "NHWC", "Signature mismatch")
            if is_missing or any(sign in error.message for sign in signs):
                return None
            raise
        return list(map(_array, values, fetches))

    def gradients(self, places, weights):
        """The gradient for each input at `places` that TensorFlow has one for."""
        ys = [y for y in self.outputs if y.dtype.is_floating or y.dtype.is_complex]
        if not (ys and places):
            return {}
        with self.graph.as_default():
            try:
                grads = tf.gradients(
                    ys, [self.inputs[p] for p in places], [w.array for w in weights]
                )
            except (LookupError, NotImplementedError, TypeError):
                return {}
            found = {
                place: tf.convert_to_tensor(grad)
                for place, grad in zip(places, grads, strict=True)
                if grad is not None
            }
        values = self.run(list(found.values()))
        return dict(zip(found, values, strict=True)) if values else {}
