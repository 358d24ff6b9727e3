"""The bridge to JAX: a callback while JAX traces, and otherwise a plain call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.experimental
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from jax.interpreters import ad, batching, mlir

from opwright.runtime.bridges import derivatives, framework_kernels, sizes
from opwright.runtime.bridges.batching import batched
from opwright.runtime.bridges.bridge import bridge_of
from opwright.runtime.bridges.computation import Computation, Places
from opwright.runtime.bridges.derivatives import Derivative
from opwright.runtime.bridges.framework import (
    SEED_LIMIT,
    SEED_WORDS,
    FrameworkAdapter,
    converted,
)
from opwright.runtime.bridges.state import FunctionState
from opwright.runtime.ops.op_type import OpType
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


class _Jax(FrameworkAdapter):
    name, title = "jax", "JAX"

    @property
    def mode(self) -> bool:
        return bool(jax.config.jax_enable_x64)

    def tensor(self, value: Any) -> Any:
        if isinstance(value, jax.Array):
            return value
        if hasattr(value, "todense") and type(value).__module__.startswith("jax."):
            raise self.refuse_sparse(f"a {type(value).__name__} array", "todense()")
        # Such as a Keras variable.
        return value.__jax_array__() if hasattr(value, "__jax_array__") else None

    def dtype_of(self, dtype: Any) -> DType:
        return dtypes.as_dtype(str(dtype))

    def shape_of(self, tensor: Any) -> Shape:
        return _static(tensor.shape)

    def is_weak(self, tensor: Any) -> bool:
        return bool(tensor.weak_type)

    def from_array(self, array: Array) -> Any:
        return jnp.array(converted(array, _held_as(array.dtype)))

    def cast(self, tensor: Any, dtype: DType) -> Any:
        return tensor.astype(_held_as(dtype))

    def plain(self, value: Any) -> Any:
        return value.dtype if type(value) is type(jnp.float32) else value

    def read_as(self, dtype: DType, allowed: Sequence[str]) -> DType:
        """Unless 64-bit types are on, JAX uses those of 32 bits in their place."""
        if jax.config.jax_enable_x64:
            return dtype
        name = dtypes.name_of(_held_as(dtype))
        is_too_narrow = name not in allowed and _WIDER.get(name) in allowed
        return dtypes.named(_WIDER[name] if is_too_narrow else name)

    def known_values(self, tensors: Sequence[Any]) -> Sequence[Array | None]:
        if not any(map(_is_tracer, tensors)):
            return ()
        return [None if _is_tracer(x) else np.asarray(x) for x in tensors]

    def is_tracing(self) -> bool:
        return _is_tracer(jax.lax.iota(np.int32, 1))

    def draw_seed(self, generator: Any, tensors: Sequence[Any]) -> Any:
        if generator is None:
            return _fresh_seed(tensors)
        if isinstance(generator, jax.Array) and (
            jnp.issubdtype(generator.dtype, jax.dtypes.prng_key)
            or (generator.dtype, generator.shape) == (np.uint32, (2,))
        ):
            words = jax.random.bits(generator, (SEED_WORDS,), np.uint32) >> 1
            return self.cast(words, np.int64)
        return None

    def generator_of(self, seed: Any) -> Any:
        key = jax.random.key(0)
        for word in seed.reshape(-1):
            key = jax.random.fold_in(key, word)
        return key

    def apply(self, computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
        return _apply(computation, tensors)


FRAMEWORK = _Jax()


def function_of(op_type: OpType, kept: FunctionState) -> Callable[..., Any]:
    """Returns an op as a function of JAX arrays."""
    return bridge_of(op_type, FRAMEWORK).function(kept)


def _static(shape: Sequence[Any]) -> Shape:
    """A size is a symbol under `jax.export`, and when Keras infers a layer's shapes."""
    return tuple([size if isinstance(size, int) else None for size in shape])


def _is_tracer(value: Any) -> bool:
    return isinstance(value, jax.core.Tracer)


def _held_as(dtype: Any) -> DType:
    held: DType = jax.dtypes.canonicalize_dtype(dtype).type
    return held


def _fresh_seed(tensors: Sequence[Any]) -> Any:
    """Without a key, each run of a call and each row of a `vmap` gets a new seed."""
    dtype = _held_as(np.int64)

    def draw(*_: Any) -> Any:
        return np.random.default_rng().integers(
            SEED_LIMIT, size=SEED_WORDS, dtype=dtype
        )

    if not (any(map(_is_tracer, tensors)) or FRAMEWORK.is_tracing()):
        return jax.device_put(draw())
    # Through these empty arrays, `vmap` sees that the seed belongs to a row.
    rows = [jax.lax.stop_gradient(x).reshape(-1)[:0] for x in tensors]
    return _in_order(draw, jax.ShapeDtypeStruct((SEED_WORDS,), dtype), rows)


def _in_order(callback: Callable[..., Any], forms: Any, tensors: Sequence[Any]) -> Any:
    ordered = partial(jax.experimental.io_callback, callback, forms, ordered=True)
    return jax.custom_batching.sequential_vmap(ordered)(*tensors)


def _apply(computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
    outputs: Sequence[Any]
    if not any(map(_is_tracer, tensors)):
        outputs = _call(computation, tensors)
    elif computation.is_stateful:  # it runs outside `custom_jvp`, which bars effects
        outputs = _call(computation, list(map(jax.lax.stop_gradient, tensors)))
        outputs = _with_derivatives(computation, tuple(tensors), tuple(outputs))
    else:
        outputs = _differentiable(computation, tuple(tensors))
    return outputs


def _call(computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
    is_traced = any(map(_is_tracer, tensors))
    if FRAMEWORK.name in computation.frameworks:
        device = _device_type(None if is_traced or not tensors else tensors[0])
        found = framework_kernels.run_kernel(computation, FRAMEWORK, device, tensors)
        if found is not None:
            return found
    callback = _Callback(
        computation, tuple([_held_as(y.dtype) for y in computation.outputs])
    )
    if not is_traced and not (computation.is_stateful and FRAMEWORK.is_tracing()):
        if computation.is_stateful:
            jax.effects_barrier()  # compiled code may still be running the op
        return tuple(map(jax.device_put, callback(*tensors)))
    shapes = _output_shapes(computation, tensors)
    forms = tuple(map(jax.ShapeDtypeStruct, shapes, callback.held))
    outputs: Sequence[Any]
    if computation.is_stateful:
        outputs = _in_order(callback, forms, tensors)
    else:
        method = "sequential" if computation.takes_seed else "expand_dims"
        outputs = jax.pure_callback(callback, forms, *tensors, vmap_method=method)
    return outputs


def _device_type(tensor: Any) -> str:
    platform = next(iter(tensor.devices())).platform if tensor is not None else None
    name: str = platform or jax.default_backend()
    return "cuda" if name == "gpu" else name


def _output_shapes(computation: Computation, tensors: Sequence[Any]) -> Sequence[Any]:
    hints: dict[Any, int] = {}  # a symbol has no value here, so it counts as large
    found = sizes.output_shapes(
        computation,
        [x.shape for x in tensors],
        lambda symbol: hints.setdefault(symbol, 1000 + len(hints)),
    )
    if any(shape is None or any(size is None for size in shape) for shape in found):
        raise computation.lacks_shapes("jax.jit, vmap or scan")
    return found


@dataclass(frozen=True)
class _Callback:
    """Runs a computation on arrays that may have leading axes from `vmap`."""

    computation: Computation
    held: tuple[DType, ...]  # the outputs' dtypes in JAX

    def __call__(self, *tensors: Any) -> tuple[Array, ...]:
        computation = self.computation
        inputs = computation.inputs
        arrays = [np.asarray(t, x.dtype) for t, x in zip(tensors, inputs, strict=False)]
        depth = arrays[0].ndim - len(inputs[0].shape or ()) if arrays else 0
        arrays += map(np.asarray, tensors[len(inputs) :])
        outputs = self._batch(arrays, depth) if depth else computation.run(arrays)
        try:
            return tuple(map(converted, outputs, self.held))
        except OpError as error:
            raise error.within(str(computation.provenance)) from None

    def _batch(self, arrays: Sequence[Array], depth: int) -> list[Array]:
        computation = self.computation
        batch, rows = arrays[0].shape[:depth], list(arrays)
        if any(x.shape[:depth] != batch for x in arrays):
            batch = np.broadcast_shapes(*(x.shape[:depth] for x in arrays))
            rows = [np.broadcast_to(x, batch + x.shape[depth:]) for x in arrays]
        whole = batched(computation, batch)
        if whole and all(arrays[i].shape[:depth] == (1,) * depth for i in whole.shared):
            for place in whole.shared:
                rows[place] = arrays[place].reshape(arrays[place].shape[depth:])
            return whole.computation.run([rows[place] for place in whole.reads])
        shapes = sizes.output_shapes(computation, [x.shape[depth:] for x in rows], int)
        pairs = zip(shapes, computation.outputs, strict=True)
        outputs = [np.empty((*batch, *shape), y.dtype) for shape, y in pairs]
        for index in np.ndindex(batch):
            results = computation.run([x[*index, ...] for x in rows])
            for output, result in zip(outputs, results, strict=True):
                output[index] = result
        return outputs


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _differentiable(computation: Computation, inputs: Any) -> Any:
    return tuple(_call(computation, inputs))


@partial(_differentiable.defjvp, symbolic_zeros=True)
def _(computation: Computation, primals: Any, tangents: Any) -> Any:
    outputs = tuple(_apply(computation, *primals))
    return outputs, _tangents(computation, primals[0], outputs, tangents[0])


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _with_derivatives(computation: Computation, inputs: Any, outputs: Any) -> Any:
    """Gives outputs that are already computed the derivatives of their computation."""
    return outputs


@partial(_with_derivatives.defjvp, symbolic_zeros=True)
def _(computation: Computation, primals: Any, tangents: Any) -> Any:
    outputs = _with_derivatives(computation, *primals)
    return outputs, _tangents(computation, primals[0], outputs, tangents[0])


def _tangents(
    computation: Computation, inputs: Any, outputs: Any, tangents: Any
) -> Any:
    """Returns the outputs' tangents, in a form that JAX can transpose."""
    inputs = inputs[: len(computation.inputs)]  # without the seed
    zero = jax.custom_derivatives.SymbolicZero
    moving = tuple([p for p in computation.varying if type(tangents[p]) is not zero])
    places = computation.differentiable if moving else ()
    found = places and _linear.bind(
        *inputs,
        *outputs,
        *(tangents[place] for place in moving),
        count=len(inputs) + len(outputs),
        forward=partial(_push_forward, computation, moving),
        transpose=partial(_pull_back, computation, moving),
        forms=tuple([(outputs[p].shape, outputs[p].dtype) for p in places]),
    )
    by_place = dict(zip(places, found, strict=True))
    return tuple(
        (
            by_place[p]
            if p in by_place
            else jax.custom_derivatives.zero_from_primal(y, True)
        )
        for p, y in enumerate(outputs)
    )


def _push_forward(
    computation: Computation, moving: Places, known: Any, tangents: Any
) -> list[Any]:
    outputs = known[len(computation.inputs) :]
    shapes = [_static(y.shape) for y in outputs]
    wanted = computation.differentiable
    derivative = derivatives.tangent(computation, wanted, moving, shapes)
    found = _call_derivative(
        derivative, known, dict(zip(moving, tangents, strict=True))
    )
    return [found[p] if p in found else jnp.zeros_like(outputs[p]) for p in wanted]


def _pull_back(
    computation: Computation, moving: Places, known: Any, grads: Any
) -> list[Any]:
    shapes = [_static(y.shape) for y in known[len(computation.inputs) :]]
    pairs = zip(computation.differentiable, grads, strict=True)
    given = {place: _conjugate(grad) for place, grad in pairs if grad is not None}
    derivative = derivatives.gradient(computation, moving, tuple(given), shapes)
    found = _call_derivative(derivative, known, given)
    return [_conjugate(found[place]) if place in found else None for place in moving]


def _call_derivative(
    derivative: Derivative, known: Sequence[Any], weights: dict[int, Any]
) -> dict[int, Any]:
    count = len(known)
    tensors = [known[p] if p < count else weights[p - count] for p in derivative.reads]
    results = _apply(derivative.computation, tensors)
    return dict(zip(derivative.gives, results, strict=False))


def _conjugate(grad: Any) -> Any:
    """JAX's complex gradients are the conjugates of ours."""
    return jnp.conj(grad) if grad.dtype.kind == "c" else grad


# `custom_vjp` rules out forward mode, and `custom_jvp` cannot transpose a callback. So
# the tangents go through this linear map, which has a function for each direction. Its
# first `count` operands are constants, and the rest are the tangents.
_linear = jax.extend.core.Primitive("opwright_linear")
_linear.multiple_results = True


def _evaluate(*operands: Any, count: int, forward: Any, **_: Any) -> Any:
    return forward(operands[:count], operands[count:])


def _abstract(*_: Any, forms: Any, **__: Any) -> list[Any]:
    return [jax.core.ShapedArray(shape, dtype) for shape, dtype in forms]


def _transpose(grads: Any, *operands: Any, count: int, transpose: Any, **_: Any) -> Any:
    given = [None if type(grad) is ad.Zero else grad for grad in grads]
    return [None] * count + transpose(operands[:count], given)


def _differentiate(primals: Any, tangents: Any, **options: Any) -> Any:
    places = [p for p, tangent in enumerate(tangents) if type(tangent) is not ad.Zero]

    def of_moving(*moving: Any) -> Any:
        given = dict(zip(places, moving, strict=True))
        return _evaluate(*(given.get(p, x) for p, x in enumerate(primals)), **options)

    return jax.jvp(of_moving, *([xs[p] for p in places] for xs in (primals, tangents)))


def _batch(
    operands: Any, axes: Any, *, count: int, forward: Any, transpose: Any, forms: Any
) -> Any:
    pairs = list(zip(operands, axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    tangents = [batching.bdim_at_front(x, axis, size) for x, axis in pairs[count:]]
    mapped = partial(jax.vmap, in_axes=(tuple(axes[:count]), 0), axis_size=size)
    outputs = _linear.bind(
        *operands[:count],
        *tangents,
        count=count,
        forward=mapped(forward),
        transpose=mapped(transpose),
        forms=tuple([((size, *shape), dtype) for shape, dtype in forms]),
    )
    return outputs, [0] * len(outputs)


_linear.def_impl(_evaluate)
_linear.def_abstract_eval(_abstract)
mlir.register_lowering(_linear, mlir.lower_fun(_evaluate, multiple_results=True))
ad.primitive_transposes[_linear] = _transpose
ad.primitive_jvps[_linear] = _differentiate
batching.primitive_batchers[_linear] = _batch
