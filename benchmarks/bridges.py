"""An op's forward and backward call through each bridge, beside a wrapper by hand.

Both run the same NumPy kernel. By hand, the gradient is a second NumPy kernel, and both
are wrapped with what the bridge is built on.
"""

import importlib.util
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import opwright as ow
from benchmarks.calls import median_seconds, require_agreement
from benchmarks.rows import Run

Floats = NDArray[np.float32]
Function = Callable[[Any], Any]

LIMIT = 2.0
TARGETS = {16: 1.5, 2**22: 1.1}  # by the number of elements
MAPPED_TARGETS = {5000: 1.5}  # by the number of scalars that `vmap` maps over


class Timing(NamedTuple):
    """The seconds of one forward and backward call, and the most that ours may take."""

    work: str
    size: int
    bridged: float
    by_hand: float
    target: float


def soft_clip(x: NDArray[np.float32], *, limit: float = 1.0) -> NDArray[np.float32]:
    """Squeezes `x` smoothly into the range from `-limit` to `limit`."""
    return np.asarray(limit * np.tanh(x / limit))


def _soft_clip_gradient(y: Any, grad: Any, limit: float) -> Any:
    """Serves arrays and operands alike."""
    ratio = y / limit
    return grad * (1 - ratio * ratio)


def _op() -> Any:
    op = ow.op(soft_clip, elementwise=True)
    ow.register_gradient(op)(
        lambda ops, op, grad: [
            _soft_clip_gradient(op.outputs[0], grad, op.attrs["limit"])
        ]
    )
    return op


class _Side(NamedTuple):
    """A framework's two functions and, by row title, what makes a timed step of one."""

    bridged: Function
    by_hand: Function
    steps: dict[str, Callable[[Function, Floats], Run]]


def _torch() -> _Side:
    import torch

    def forward(x: Any, limit: float) -> Any:
        return torch.from_numpy(soft_clip(x.numpy(force=True), limit=limit))

    def backward(y: Any, grad: Any, limit: float) -> Any:
        arrays = y.numpy(force=True), grad.numpy(force=True)
        return torch.from_numpy(_soft_clip_gradient(*arrays, limit))

    def wrapped(kernel: Any, inputs: str) -> Any:
        name, schema = (
            f"by_hand::{kernel.__name__}",
            f"({inputs}, float limit) -> Tensor",
        )
        op = torch.library.custom_op(name, kernel, mutates_args=(), schema=schema)
        op.register_fake(lambda first, *_: torch.empty_like(first))
        return op

    def save(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(output)
        ctx.limit = inputs[1]

    op, gradient = wrapped(forward, "Tensor x"), wrapped(backward, "Tensor y, Tensor g")
    op.register_autograd(
        lambda ctx, grad: (gradient(*ctx.saved_tensors, grad, ctx.limit), None),
        setup_context=save,
    )
    op.register_vmap(lambda _, axes, x, limit: (op(x, limit), axes[0]))

    def eager(function: Function, array: Floats) -> Run:
        x, weight = torch.tensor(array, requires_grad=True), torch.tensor(array)
        return lambda: torch.autograd.grad(function(x), x, weight)[0]

    def compiled(function: Function, array: Floats) -> Run:
        return eager(torch.compile(function, fullgraph=True, dynamic=False), array)

    bridge = ow.to_torch(_op())
    steps: Any = {
        "PyTorch, eager": eager,
        "`torch.compile`": compiled,
        "`torch.vmap`": lambda f, x: eager(torch.vmap(f), x),
    }
    return _Side(lambda x: bridge(x, limit=LIMIT), lambda x: op(x, LIMIT), steps)


def _jax() -> _Side:
    import jax

    def kernel(x: Any) -> Any:
        return soft_clip(np.asarray(x), limit=LIMIT)

    def gradient(y: Any, grad: Any) -> Any:
        return _soft_clip_gradient(np.asarray(y), np.asarray(grad), LIMIT)

    def called(callback: Any, *arrays: Any) -> Any:
        form = jax.ShapeDtypeStruct(arrays[0].shape, arrays[0].dtype)
        return jax.pure_callback(callback, form, *arrays, vmap_method="broadcast_all")

    by_hand = jax.custom_vjp(lambda x: called(kernel, x))
    by_hand.defvjp(
        lambda x: (called(kernel, x),) * 2, lambda y, grad: (called(gradient, y, grad),)
    )

    def timed(function: Function, array: Floats, transform: Any = lambda f: f) -> Run:
        step = transform(lambda x, weight: jax.vjp(function, x)[1](weight)[0])
        x = jax.numpy.array(array)
        return lambda: step(x, x).block_until_ready()

    bridge = ow.to_jax(_op())
    steps: Any = {
        "JAX, eager": timed,
        "`jax.jit`": lambda f, x: timed(f, x, jax.jit),
        "`jax.vmap` in `jit`": lambda f, x: timed(jax.vmap(f), x, jax.jit),
    }
    return _Side(lambda x: bridge(x, limit=LIMIT), by_hand, steps)


def _tensorflow() -> _Side:
    import tensorflow as tf

    def called(kernel: Any, *tensors: Any) -> Any:
        result = tf.numpy_function(kernel, tensors, tf.float32, stateful=False)
        result.set_shape(tensors[0].shape)
        return result

    def backward(y: Any, grad: Any) -> Any:
        return _soft_clip_gradient(y, grad, LIMIT)

    def by_hand(x: Any) -> Any:
        y = called(lambda x: soft_clip(x, limit=LIMIT), x)
        return y, lambda grad: called(backward, y, grad)

    def timed(function: Function, array: Floats, transform: Any = lambda f: f) -> Run:
        def gradient(x: Any, weight: Any) -> Any:
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = function(x)
            return tape.gradient(y, x, weight)

        step, x, weight = transform(gradient), tf.constant(array), tf.constant(array)
        return lambda: step(x, weight)

    def compiled(function: Function, array: Floats) -> Run:
        return timed(function, array, tf.function(autograph=False))

    bridge = ow.to_tensorflow(_op())
    steps: Any = {"TensorFlow, eager": timed, "`tf.function`": compiled}
    return _Side(lambda x: bridge(x, limit=LIMIT), tf.custom_gradient(by_hand), steps)


_SIDES = {"torch": _torch, "jax": _jax, "tensorflow": _tensorflow}


def measure(rounds: int) -> Iterator[Timing]:
    """The rows of each framework that is installed, from a process of its own."""
    for module in _SIDES:
        if importlib.util.find_spec(module):
            with ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn")
            ) as process:
                yield from process.submit(_measure, module, rounds).result()


def _measure(module: str, rounds: int) -> list[Timing]:
    side, timings = _SIDES[module](), []
    for work, step in side.steps.items():
        for size, target in (MAPPED_TARGETS if "vmap" in work else TARGETS).items():
            array = np.random.default_rng(0).normal(size=size).astype(np.float32)
            ours, theirs = step(side.bridged, array), step(side.by_hand, array)
            require_agreement(work, [np.asarray(ours())], [np.asarray(theirs())])
            turns = [
                (median_seconds(ours), median_seconds(theirs)) for _ in range(rounds)
            ]
            bridged, by_hand = map(min, zip(*turns, strict=True))
            timings.append(Timing(work, size, bridged, by_hand, target))
    return timings
