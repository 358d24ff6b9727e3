"""Runs one function eagerly, or in graphs that know more or less of its inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opwright.runtime.building.applying import builtin, materialize
from opwright.runtime.building.wrappers import Op
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Operand, Output, as_outputs
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops import randomness
from opwright.runtime.session.session import Session
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import detached
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.literals import TypedArray

Builder: TypeAlias = Callable[..., Any]


class Mode(Enum):
    """How a function is run. The value completes a sentence in a message."""

    EAGER = "eagerly"
    STATIC = "in a graph"
    UNKNOWN_SIZES = "in a graph with unknown sizes"
    UNKNOWN_INTEGERS = "in a graph whose integer inputs are fed"
    UNKNOWN_RANKS = "in a graph with unknown ranks"

    def is_constant(self, tensor: TypedArray) -> bool:
        """Whether `tensor` is built in, so that shape rules can read axes and sizes."""
        keeps_integers = self in (Mode.STATIC, Mode.UNKNOWN_SIZES)
        return keeps_integers and dtypes.is_integer(tensor.dtype)

    def placeholder_shape(self, tensor: TypedArray) -> shapes.Shape:
        """What the graph is told of the shape of a fed `tensor`."""
        if self is Mode.UNKNOWN_RANKS:
            return None
        shape = tensor.array.shape
        return (None,) * len(shape) if self is Mode.UNKNOWN_SIZES else shape


class Result(NamedTuple):
    """An output of the function, and the value that it came to have."""

    output: Output[Any]
    array: Array


def run(function: Builder, inputs: Sequence[TypedArray], mode: Mode) -> list[Result]:
    """Calls `function(scope, *operands)` on copies of `inputs`, with a fixed seed."""
    with randomness.seeded(np.zeros(1, np.int64)):
        return run_unseeded(function, inputs, mode)


def run_unseeded(
    function: Builder, inputs: Sequence[TypedArray], mode: Mode
) -> list[Result]:
    """As `run`, but unseeded draws differ from one call to the next."""
    if mode is Mode.EAGER:
        scope = Scope()
        copies = [TypedArray(detached(array), dtype) for array, dtype in inputs]
        built = function(scope, *(materialize(scope, each) for each in copies))
        return [Result(output, output.numpy()) for output in outputs_of(built)]
    graph = Graph()
    scope, feeds, operands = Scope(graph), {}, []
    for tensor in inputs:
        if mode.is_constant(tensor):
            operands.append(materialize(scope, tensor))
        else:
            shape = mode.placeholder_shape(tensor)
            fed = builtin(scope, "Placeholder", dtype=tensor.dtype, shape=shape)
            operands.append(fed)
            feeds[fed] = tensor.array
    built = function(scope, *operands)
    outputs = outputs_of(built)
    targets = [built.op()] if isinstance(built, Op) else []
    arrays, _ = Session(graph).run([outputs, targets], feeds)
    return list(map(Result, outputs, arrays))


def outputs_of(built: Any) -> list[Output[Any]]:
    """The tensors in what a function returned: a wrapper, an operand or a list."""
    if isinstance(built, Op) and not isinstance(built, Operand):
        return list(built.outputs())
    return as_outputs(built, "the function's results")
