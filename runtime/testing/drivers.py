"""Converts, differentiates and compiles in each framework, for `check_op`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from opwright.runtime.bridges.bridge import Bridge
from opwright.runtime.bridges.framework import FrameworkAdapter
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType

# Takes tensors, and gives a flat list of them.
Flat: TypeAlias = Callable[..., list[Any]]


def of_some(function: Flat, arguments: Sequence[Any], places: Sequence[int]) -> Flat:
    """Returns `function` with all arguments fixed but those at `places`."""

    def partly_fixed(*tensors: Any) -> list[Any]:
        given = dict(zip(places, tensors, strict=True))
        return function(*(given.get(i, x) for i, x in enumerate(arguments)))

    return partly_fixed


class Driver:
    """How a framework holds values, differentiates a function and compiles it."""

    name: str
    compiler: str
    has_vmap = True

    def on_devices(self, devices: Sequence[str]) -> list[Driver]:
        """Returns a driver for each of `devices` that is a present accelerator."""
        return []

    def apply(self, bridge: Bridge, *call: Any) -> list[Any]:
        """Calls an op as its users do, with the arguments of `Bridge.apply`."""
        return bridge.apply(*call)

    def settings(self) -> contextlib.AbstractContextManager[Any]:
        """Returns a context in which tensors keep their dtypes, such as float64."""
        return contextlib.nullcontext()

    def holds(self, dtype: DType) -> bool:
        """Whether a tensor can have `dtype`."""
        return FrameworkAdapter().holds(dtype)

    def tensor(self, array: Array) -> Any:
        """A tensor with a copy of `array`."""
        raise NotImplementedError

    def array(self, tensor: Any) -> Array:
        """The values of `tensor`."""
        return np.asarray(tensor)

    def gradient(self, function: Flat, count: int, places: Sequence[int]) -> Flat:
        """Returns the VJP of `function` for the inputs at `places`.

        It takes the `count` inputs, and then a gradient for each inexact output.
        """
        raise NotImplementedError

    def compiled(self, function: Flat, tensors: Sequence[Any]) -> list[Any]:
        """Traces `function` with the framework's compiler, and runs it."""
        raise NotImplementedError

    def jvp(self, function: Flat, xs: Sequence[Any], dxs: Sequence[Any]) -> list[Any]:
        """Returns the outputs' tangents, by the framework's forward mode."""
        raise NotImplementedError

    def vmap(self, function: Flat) -> Flat:
        """Returns `function` mapped over the first axis of each argument."""
        raise NotImplementedError

    def pull_back(
        self, function: Flat, xs: Sequence[Any], places: Sequence[int], grads: Any
    ) -> list[Any]:
        """Returns the gradients of the `xs` at `places`, also under `vmap`."""
        return self.gradient(function, len(xs), places)(*xs, *grads)


class _PyTorchDriver(Driver):
    name, compiler = "torch", "torch.compile"

    def __init__(self, device: str = "cpu") -> None:
        self._device = device

    def on_devices(self, devices: Sequence[str]) -> list[Driver]:
        import torch

        present = torch.accelerator.current_accelerator(check_available=True)
        return [_PyTorchDriver(x) for x in devices if present and x == present.type]

    def apply(self, bridge: Bridge, *call: Any) -> list[Any]:
        from opwright.runtime.bridges.torch import operators

        return operators.apply(bridge, *call)

    def tensor(self, array: Array) -> Any:
        from opwright.runtime.bridges.torch.tensors import as_tensor

        return as_tensor(array.copy()).to(self._device)

    def array(self, tensor: Any) -> Array:
        from opwright.runtime.bridges.torch.tensors import as_array

        return np.asarray(as_array(tensor))

    def gradient(self, function: Flat, count: int, places: Sequence[int]) -> Flat:
        import torch

        def backward(*tensors: Any) -> list[Any]:
            inputs, weights = list(tensors[:count]), tensors[count:]
            for place in places:
                if not inputs[place].requires_grad:
                    inputs[place] = inputs[place].detach().requires_grad_()
            ys = [
                y for y in function(*inputs) if y.is_floating_point() or y.is_complex()
            ]
            pairs = [
                (y, w) for y, w in zip(ys, weights, strict=True) if y.requires_grad
            ]
            xs = [inputs[place] for place in places]
            grads = [None] * len(xs)
            if pairs:
                ys, weights = zip(*pairs, strict=True)  # type: ignore[assignment]
                grads = torch.autograd.grad(
                    ys, xs, weights, create_graph=True, allow_unused=True
                )
            return [
                torch.zeros_like(x) if grad is None else grad
                for x, grad in zip(xs, grads, strict=True)
            ]

        return backward

    def compiled(self, function: Flat, tensors: Sequence[Any]) -> list[Any]:
        from torch.fx.experimental.proxy_tensor import make_fx

        # The tracer of `torch.compile`, without the seconds that its compiler takes.
        traced = make_fx(lambda tensors: function(*tensors), tracing_mode="fake")
        return list(traced(list(tensors))(list(tensors)))

    def jvp(self, function: Flat, xs: Sequence[Any], dxs: Sequence[Any]) -> list[Any]:
        import torch

        return list(torch.func.jvp(function, tuple(xs), tuple(dxs))[1])

    def vmap(self, function: Flat) -> Flat:
        import torch

        mapped: Flat = torch.vmap(function)
        return mapped

    def pull_back(
        self, function: Flat, xs: Sequence[Any], places: Sequence[int], grads: Any
    ) -> list[Any]:
        import torch

        varied = [xs[place] for place in places]
        return list(torch.func.vjp(of_some(function, xs, places), *varied)[1](grads))


class _JaxDriver(Driver):
    name, compiler = "jax", "jax.jit"

    @contextlib.contextmanager
    def settings(self) -> Iterator[None]:
        """`jax.enable_x64` would not reach a callback that runs on another thread."""
        import jax

        before = jax.config.jax_enable_x64
        jax.config.update("jax_enable_x64", True)
        try:
            yield
        finally:
            jax.config.update("jax_enable_x64", before)

    def tensor(self, array: Array) -> Any:
        import jax

        return jax.device_put(array.copy())

    def gradient(self, function: Flat, count: int, places: Sequence[int]) -> Flat:
        import jax

        def conjugates(tensors: Sequence[Any]) -> list[Any]:
            return [x.conj() if x.dtype.kind == "c" else x for x in tensors]

        def backward(*tensors: Any) -> list[Any]:
            def of_varied(*varied: Any) -> list[Any]:
                given = dict(zip(places, varied, strict=True))
                ys = function(*(given.get(i, tensors[i]) for i in range(count)))
                return [y for y in ys if dtypes.is_inexact(y.dtype)]

            _, pull_back = jax.vjp(of_varied, *(tensors[place] for place in places))
            return conjugates(pull_back(conjugates(tensors[count:])))

        return backward

    def compiled(self, function: Flat, tensors: Sequence[Any]) -> list[Any]:
        import jax

        return list(jax.jit(function)(*tensors))

    def jvp(self, function: Flat, xs: Sequence[Any], dxs: Sequence[Any]) -> list[Any]:
        import jax

        return list(jax.jvp(function, xs, dxs)[1])

    def vmap(self, function: Flat) -> Flat:
        import jax

        mapped: Flat = jax.vmap(function)
        return mapped


class _TensorFlowDriver(Driver):
    name, compiler, has_vmap = "tensorflow", "tf.function", False

    def holds(self, dtype: DType) -> bool:
        return dtype is dtypes.string or super().holds(dtype)

    def tensor(self, array: Array) -> Any:
        import tensorflow as tf

        return tf.constant(array, tf.string if array.dtype == object else None)

    def array(self, tensor: Any) -> Array:
        return np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype)

    def gradient(self, function: Flat, count: int, places: Sequence[int]) -> Flat:
        import tensorflow as tf

        def backward(*tensors: Any) -> list[Any]:
            xs = [tensors[place] for place in places]
            with tf.GradientTape() as tape:
                tape.watch(xs)
                outputs = function(*tensors[:count])
            ys = [y for y in outputs if y.dtype.is_floating or y.dtype.is_complex]
            return list(tape.gradient(ys, xs, list(tensors[count:]), "zero"))

        return backward

    def compiled(self, function: Flat, tensors: Sequence[Any]) -> list[Any]:
        import tensorflow as tf

        unknown = [tf.TensorSpec([None] * x.shape.rank, x.dtype) for x in tensors]
        return list(tf.function(function, unknown, autograph=False)(*tensors))

    def jvp(self, function: Flat, xs: Sequence[Any], dxs: Sequence[Any]) -> list[Any]:
        import tensorflow as tf

        with tf.autodiff.ForwardAccumulator(list(xs), list(dxs)) as accumulator:
            outputs = function(*xs)
        return list(accumulator.jvp(outputs, "zero"))


DRIVERS = {
    "torch": _PyTorchDriver(),
    "jax": _JaxDriver(),
    "tensorflow": _TensorFlowDriver(),
}
