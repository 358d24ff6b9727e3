"""Graphs on which an optimiser can easily lose time or memory."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.common_ops import Array, floats
from benchmarks.rows import Run


def new_session(optimize: bool = True) -> tuple[Any, Any]:
    """The ops of an empty graph, and a Session on it."""
    import opwright as ow
    from opwright.generated import Ops

    graph = ow.Graph()
    return Ops(ow.Scope(graph)), ow.Session(graph, optimize=optimize)


def long_chain(nodes: int, value: Array, optimize: bool) -> Run:
    """Elementwise ops in an order that does not repeat."""
    ops, session = new_session(optimize)
    y = x = ops.placeholder(np.float32)
    steps = (
        ops.math.tanh,
        ops.math.abs,
        ops.math.neg,
        lambda y: ops.math.add(y, x),
        lambda y: ops.math.maximum(y, x),
    )
    for choice in np.random.default_rng(0).integers(len(steps), size=nodes):
        y = steps[choice](y)
    return functools.partial(session.run, y, {x: value})


def _short_loops(optimize: bool) -> Run:
    ops, session = new_session(optimize)
    count = ops.placeholder(np.int32, shape=[]).asOutput()
    ends = ops.while_(
        [0, floats(8)], lambda i, y: i < count, lambda i, y: [i + 1, y * 0.5 + 1.0]
    )
    counts = itertools.cycle(range(3))
    return lambda: [session.run(ends, {count: next(counts)}) for _ in range(3)]


def _changing_weights(optimize: bool) -> Run:
    ops, session = new_session(optimize)
    x, new = ops.placeholder(np.float32), ops.placeholder(np.float32)
    variable = ops.variable(weights := floats(1024, 1024))
    y = ops.nn.relu(x @ ops.read_variable_op(variable, np.float32))
    write, row = ops.assign_variable_op(variable, new), floats(1, 1024)
    return lambda: [session.run(write, {new: weights}), session.run(y, {x: row})]


def _alternating(optimize: bool) -> Run:
    ops, session = new_session(optimize)
    y = x = ops.placeholder(np.float32)
    for _ in range(10):
        y = ops.math.cumsum(ops.math.abs(y * 0.01), 1)
    return functools.partial(session.run, y, {x: floats(128, 128)})


AWKWARD: dict[str, Callable[[bool], Run]] = {
    "one small op": functools.partial(long_chain, 1, floats(4)),
    "100 small ops": functools.partial(long_chain, 100, floats(4)),
    "loops of 0 to 2 iterations": _short_loops,
    "weights written before each run": _changing_weights,
    "ops that fuse only in pairs": _alternating,
}
