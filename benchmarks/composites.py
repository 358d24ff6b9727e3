"""Two `@ow.op(composite=True)` formulas, beside the same ones written by hand.

In a framework, a call is the forward and the backward pass. In a Session it is the
forward pass, and the peer is the op's own body, run by NumPy.
"""

import importlib.util
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import opwright as ow
from benchmarks.bridges import Timing
from benchmarks.calls import in_new_process, median_seconds, require_agreement
from benchmarks.rows import Run
from opwright.generated import Placeholder

Floats = NDArray[np.float32]
Function = Callable[..., Any]
Step = Callable[[Function, Sequence[Floats]], Run]

LARGE, SMALL = 10**6, 16


def focal_loss(p: Floats, gamma: float = 2.0) -> Floats:
    """The mean focal loss of the probabilities of the true classes."""
    return np.mean(-((1 - p) ** gamma) * np.log(p))  # type: ignore[no-any-return]


def pairwise_iou(a: Floats, b: Floats) -> Floats:
    """The intersection over the union of each box in `a` with each in `b`."""
    result: Floats = _iou(np, a, b)
    return result


def _iou(xp: Any, a: Any, b: Any) -> Any:
    """Serves every side, since the four libraries spell these functions alike."""
    left = xp.maximum(a[:, None, 0], b[:, 0])
    top = xp.maximum(a[:, None, 1], b[:, 1])
    right = xp.minimum(a[:, None, 2], b[:, 2])
    bottom = xp.minimum(a[:, None, 3], b[:, 3])
    overlap = _positive(xp, right - left) * _positive(xp, bottom - top)
    area_a = (a[:, 2] - a[:, 0]) * (a[:, 3] - a[:, 1])
    area_b = (b[:, 2] - b[:, 0]) * (b[:, 3] - b[:, 1])
    return overlap / (area_a[:, None] + area_b - overlap)


def _positive(xp: Any, x: Any) -> Any:
    return x.clamp(min=0) if hasattr(xp, "clamp") else xp.maximum(x, 0.0)


def _inputs(formula: Function, size: int) -> list[Floats]:
    rng = np.random.default_rng(0)
    if formula is focal_loss:
        return [rng.uniform(0.01, 0.99, size).astype(np.float32)]
    corners, sides = rng.uniform(0.1, 1, (2, 2, math.isqrt(size), 2)).astype(np.float32)
    return list(np.concatenate([corners, corners + sides], -1))


_Side = tuple[dict[Function, Function], list[tuple[str, Step, int, float]]]


def _by_hand(xp: Any, log: Function, mean: Function) -> dict[Function, Function]:
    return {
        focal_loss: lambda p: mean(-((1 - p) ** 2.0) * log(p)),
        pairwise_iou: partial(_iou, xp),
    }


def _torch() -> _Side:
    import torch

    def eager(function: Function, arrays: Sequence[Floats]) -> Run:
        xs = [torch.tensor(array, requires_grad=True) for array in arrays]
        weight = torch.ones_like(function(*xs))
        return lambda: torch.autograd.grad(function(*xs), xs, weight)

    def compiled(function: Function, arrays: Sequence[Floats]) -> Run:
        return eager(torch.compile(function, fullgraph=True, dynamic=False), arrays)

    steps: Any = [
        ("PyTorch, eager", eager, SMALL, 2.0),
        ("`torch.compile`", compiled, LARGE, 1.1),
    ]
    return _by_hand(torch, torch.log, torch.mean), steps


def _jax() -> _Side:
    import jax
    import jax.numpy as jnp

    def compiled(function: Function, arrays: Sequence[Floats]) -> Run:
        def both(weight: Any, *xs: Any) -> Any:
            y, pullback = jax.vjp(function, *xs)
            return y, *pullback(weight)

        xs, step = list(map(jnp.array, arrays)), jax.jit(both)
        weight = jnp.ones_like(function(*xs))
        return lambda: jax.block_until_ready(step(weight, *xs))

    return _by_hand(jnp, jnp.log, jnp.mean), [("`jax.jit`", compiled, LARGE, 1.1)]


def _tensorflow() -> _Side:
    import tensorflow as tf

    def compiled(function: Function, arrays: Sequence[Floats]) -> Run:
        def both(weight: Any, *xs: Any) -> Any:
            with tf.GradientTape() as tape:
                tape.watch(xs)
                y = function(*xs)
            return y, *tape.gradient(y, xs, weight)

        xs = list(map(tf.constant, arrays))
        step = tf.function(both, jit_compile=True, autograph=False)
        weight = tf.ones_like(function(*xs))
        return lambda: step(weight, *xs)

    steps: Any = [("TensorFlow, `jit_compile`", compiled, LARGE, 1.1)]
    return _by_hand(tf, tf.math.log, tf.reduce_mean), steps


def _session() -> _Side:
    def forward(function: Function, arrays: Sequence[Floats]) -> Run:
        if not hasattr(function, "create"):
            return lambda: [function(*arrays)]
        scope = ow.Scope(graph := ow.Graph())
        xs = [Placeholder.create(scope, np.float32, shape=x.shape) for x in arrays]
        y, session = function(*xs), ow.Session(graph)
        feeds: Any = dict(zip(xs, arrays, strict=True))
        return lambda: session.run([y], feeds)

    steps: Any = [("a Session, beside NumPy", forward, LARGE, 0.5)]
    return {focal_loss: focal_loss, pairwise_iou: pairwise_iou}, steps


_SIDES = {"torch": _torch, "jax": _jax, "tensorflow": _tensorflow, "numpy": _session}
_TITLES: dict[Function, str] = {focal_loss: "Focal loss", pairwise_iou: "Pairwise IoU"}


def measure(rounds: int) -> Iterator[Timing]:
    """The rows of each framework that is installed, from a process of its own."""
    for module in _SIDES:
        if importlib.util.find_spec(module):
            yield from in_new_process(measure_side, module, rounds)


def measure_side(module: str, rounds: int) -> list[Timing]:
    """The rows of one framework."""
    (by_hand, steps), timings = _SIDES[module](), []
    for formula, title in _TITLES.items():
        op = ow.op(composite=True)(formula)
        for place, step, size, target in steps:
            work, arrays = f"{title}: {place}", _inputs(formula, size)
            ours, theirs = step(op, arrays), step(by_hand[formula], arrays)
            got, wanted = ([np.asarray(y) for y in run()] for run in (ours, theirs))
            require_agreement(work, got, wanted)
            turns = [
                (median_seconds(ours), median_seconds(theirs)) for _ in range(rounds)
            ]
            seconds, peer = map(min, zip(*turns, strict=True))
            timings.append(Timing(work, size, seconds, peer, target))
    return timings
