"""The bridge to JAX: a callback while JAX traces, and otherwise a plain call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np

from opwright.runtime.bridges import sizes
from opwright.runtime.bridges.bridge import Bridge, Framework, converted
from opwright.runtime.bridges.computation import Computation
from opwright.runtime.building.wrappers import Op
from opwright.runtime.graph.scope import Scope
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.shapes import Shape

_WIDER = {
    "int32": "int64",
    "uint32": "uint64",
    "float32": "float64",
    "complex64": "complex128",
}


class _Jax(Framework):
    title = "JAX"

    @property
    def mode(self) -> bool:
        return bool(jax.config.jax_enable_x64)

    def tensor(self, value: Any) -> Any:
        if isinstance(value, jax.Array):
            return value
        # A Keras variable, for one.
        return value.__jax_array__() if hasattr(value, "__jax_array__") else None

    def dtype_of(self, dtype: Any) -> DType:
        return dtypes.as_dtype(str(dtype))

    def shape_of(self, tensor: Any) -> Shape:
        return _known(tensor.shape)

    def from_array(self, array: Array) -> Any:
        return jnp.array(converted(array, _held_as(array.dtype)))

    def plain(self, value: Any) -> Any:
        return value.dtype if type(value) is type(jnp.float32) else value

    def read_as(self, dtype: DType, allowed: Sequence[str]) -> DType:
        """Unless 64-bit types are on, JAX has those of 32 bits stand for them."""
        if jax.config.jax_enable_x64:
            return dtype
        name = dtypes.name_of(_held_as(dtype))
        is_too_narrow = name not in allowed and _WIDER.get(name) in allowed
        return dtypes.named(_WIDER[name] if is_too_narrow else name)

    def known_values(self, tensors: Sequence[Any]) -> Sequence[Array | None]:
        if not any(map(_is_tracer, tensors)):
            return ()
        return [None if _is_tracer(x) else np.asarray(x) for x in tensors]

    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
        return _apply(computation, tensors)


def function_of(wrapper: type[Op], scope: Scope) -> Callable[..., Any]:
    """`wrapper`'s op as a function of JAX arrays."""
    return Bridge(wrapper, _Jax(), scope).function()


def _known(shape: Sequence[Any]) -> Shape:
    """A size is a symbol under `jax.export`, and when Keras infers a layer's shapes."""
    return tuple([size if isinstance(size, int) else None for size in shape])


def _output_shapes(computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
    hints: dict[Any, int] = {}  # a symbol has no value here, so any will do
    found = sizes.output_shapes(
        computation,
        [x.shape for x in tensors],
        lambda symbol: hints.setdefault(symbol, 1000 + len(hints)),
    )
    if any(shape is None or any(size is None for size in shape) for shape in found):
        raise computation.lacks_shapes("jax.jit, vmap or scan")
    return found


def _is_tracer(value: Any) -> bool:
    return isinstance(value, jax.core.Tracer)


def _held_as(dtype: Any) -> DType:
    held: DType = jax.dtypes.canonicalize_dtype(dtype).type
    return held


def _apply(computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
    outputs: Sequence[Any]
    if not any(map(_is_tracer, tensors)):
        outputs = _call(computation, *tensors)
    elif computation.is_stateful:  # `custom_vjp` allows no effect inside it
        outputs = _call(computation, *map(jax.lax.stop_gradient, tensors))
        outputs = _with_gradient(computation, tuple(tensors), outputs)
    else:
        outputs = _differentiable(computation, *tensors)
    return outputs


def _call(computation: Computation, *tensors: Any) -> tuple[Any, ...]:
    callback = _Callback(
        computation, tuple([_held_as(y.dtype) for y in computation.outputs])
    )
    is_traced = any(map(_is_tracer, tensors))
    if not is_traced and not (
        computation.is_stateful and _is_tracer(jnp.arange(1) + 1)
    ):
        if computation.is_stateful:
            jax.effects_barrier()  # compiled code may still be running the op
        return tuple(map(jax.device_put, callback(*tensors)))
    shapes = _output_shapes(computation, tensors)
    forms = tuple(map(jax.ShapeDtypeStruct, shapes, callback.held))
    outputs: tuple[Any, ...]
    if computation.is_stateful:
        ordered = partial(jax.experimental.io_callback, callback, forms, ordered=True)
        outputs = jax.custom_batching.sequential_vmap(ordered)(*tensors)
    else:
        outputs = jax.pure_callback(
            callback, forms, *tensors, vmap_method="expand_dims"
        )
    return outputs


@dataclass(frozen=True)
class _Callback:
    """Runs a computation on arrays that may have leading axes from `vmap`."""

    computation: Computation
    held: tuple[DType, ...]  # the outputs' dtypes in JAX

    def __call__(self, *tensors: Any) -> tuple[Array, ...]:
        computation = self.computation
        pairs = zip(tensors, computation.inputs, strict=True)
        arrays = [np.asarray(tensor, x.dtype) for tensor, x in pairs]
        depth = arrays[0].ndim - len(computation.inputs[0].shape or ()) if arrays else 0
        outputs = self._batch(arrays, depth) if depth else computation.run(arrays)
        try:
            return tuple(map(converted, outputs, self.held))
        except OpError as error:
            raise error.within(str(computation.origin)) from None

    def _batch(self, arrays: Sequence[Array], depth: int) -> list[Array]:
        computation = self.computation
        batch = np.broadcast_shapes(*(x.shape[:depth] for x in arrays))
        arrays = [np.broadcast_to(x, batch + x.shape[depth:]) for x in arrays]
        if computation.is_elementwise:
            return computation.resized(tuple(x.shape for x in arrays)).run(arrays)
        forms: list[Any] = computation.outputs
        outputs = [np.empty(batch + y.shape, y.dtype) for y in forms]
        for index in np.ndindex(batch):
            results = computation.run([x[*index, ...] for x in arrays])
            for output, result in zip(outputs, results, strict=True):
                output[index] = result
        return outputs


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Wanted:
    places: tuple[int, ...]


def _residuals(inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, ...]:
    wanted = _Wanted(tuple([place for place, x in enumerate(inputs) if x.perturbed]))
    return wanted, [x.value for x in inputs], outputs


def _forward(computation: Computation, *inputs: Any) -> tuple[Any, Any]:
    outputs = _apply(computation, [x.value for x in inputs])
    return outputs, _residuals(inputs, outputs)


def _backward(
    computation: Computation, residuals: Sequence[Any], grads: Sequence[Any]
) -> tuple[Any, ...]:
    wanted, inputs, outputs = residuals
    given = tuple(
        place
        for place in computation.differentiable
        if not isinstance(grads[place], jax.custom_derivatives.SymbolicZero)
    )
    gradient = computation.gradient(
        wanted.places, given, [_known(y.shape) for y in outputs]
    )
    known = [*inputs, *outputs]
    tensors = [
        known[place] if place < len(known) else _conjugate(grads[place - len(known)])
        for place in gradient.reads
    ]
    results = _apply(gradient.computation, tensors)
    found = dict(zip(gradient.gives, map(_conjugate, results), strict=False))
    return tuple(map(found.get, range(len(inputs))))


def _conjugate(grad: Any) -> Any:
    """JAX's complex gradients are the conjugates of ours."""
    return jnp.conj(grad) if grad.dtype.kind == "c" else grad


_differentiable = jax.custom_vjp(_call, nondiff_argnums=(0,))
_differentiable.defvjp(_forward, _backward, symbolic_zeros=True)


def _unchanged(computation: Computation, inputs: Any, outputs: Any) -> Any:
    return outputs


def _forward_after(computation: Computation, inputs: Any, outputs: Any) -> Any:
    values = (tuple(x.value for x in each) for each in (inputs, outputs))
    outputs = _with_gradient(computation, *values)
    return outputs, _residuals(inputs, outputs)


def _backward_after(computation: Computation, residuals: Any, grads: Any) -> Any:
    return _backward(computation, residuals, grads), None


# Gives outputs that have been computed already the gradient of their computation.
_with_gradient = jax.custom_vjp(_unchanged, nondiff_argnums=(0,))
_with_gradient.defvjp(_forward_after, _backward_after, symbolic_zeros=True)
