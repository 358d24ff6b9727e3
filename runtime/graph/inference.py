"""Infers a graph's shapes, and folds the small constants on which they depend."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from opwright.runtime.ops.context import Context, State
from opwright.runtime.values import shapes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import OpError
from opwright.runtime.values.shapes import Spec, Unknown

if TYPE_CHECKING:
    from opwright.runtime.graph.operand import Output
    from opwright.runtime.graph.operation import GraphOperation

# Shape arithmetic is shallow. A value further away than this counts as unknown.
_MAX_DEPTH = 32


def producer(output: Output[Any]) -> GraphOperation:
    """The node that gives `output`."""
    return cast("GraphOperation", output._operation)


def specs_of(operation: GraphOperation) -> list[Spec]:
    """The specs of a node's outputs, inferring first whatever they depend on."""
    pending = [operation]
    while operation.specs is None:
        node = pending.pop()
        if node.specs is not None:
            continue
        waiting = [producer(x) for x in node._inputs if producer(x).specs is None]
        if waiting:
            pending += [node, *waiting]
            continue
        try:
            infer(node)
        except OpError as error:
            raise error.within(f"node {node.name!r} ({node.type})") from error.__cause__
    return operation.specs


def infer(operation: GraphOperation) -> None:
    """Applies a node's shape rule."""
    operation.specs = operation._call.infer(_input_specs(operation, 0))


def refine(output: Output[Any], shape: shapes.Shape) -> None:
    """Adds to `output`'s static shape what is known about it from elsewhere."""
    spec = specs_of(producer(output))[output.index]
    spec.shape = shapes.merge(spec.shape, shape)


def _input_specs(operation: GraphOperation, depth: int) -> list[Spec]:
    specs = []
    for name, x in zip(operation._call.inputs.names, operation._inputs, strict=True):
        spec = specs_of(producer(x))[x._index]
        peek = partial(known_value, x, depth + 1)
        specs.append(Spec(spec.dtype, spec.shape, spec.element, name, peek))
    return specs


def known_value(output: Output[Any], depth: int = 0) -> Array | None:
    """A tensor's constant value; an object array with None for unknown elements."""
    operation = producer(output)
    if operation.known_values is None:
        if depth > _MAX_DEPTH:
            return None
        try:
            operation.known_values = _evaluate(operation, depth)
        except (Unknown, OpError, ValueError, IndexError):  # a run reports these
            operation.known_values = [None] * len(operation.outputs)
    return operation.known_values[output.index]


def _evaluate(operation: GraphOperation, depth: int) -> Sequence[Array | None]:
    if operation.stands_for is not None:
        return [known_value(operation.stands_for, depth)]
    call, inputs = operation._call, _input_specs(operation, depth)
    if rule := call.function("value rule"):
        try:
            results = call.outputs.flatten(rule(*call.inputs.group(inputs)), "the rule")
            return [
                (
                    each
                    if each is None or isinstance(each, np.ndarray)
                    else np.array(each, object)
                )
                for each in results
            ]
        except Unknown:
            pass
    # Users' kernels run only when a Session asks, and so does anything large.
    sizes = [spec.size for spec in (*inputs, *specs_of(operation))]
    implementation = call.implementation
    if not (implementation.has_builtin_kernel and implementation.traits.pure) or any(
        size is None or size > shapes.SMALL for size in sizes
    ):
        raise Unknown
    arrays = [spec.constant for spec in inputs]
    return call.run(arrays, Context(State(), operation.name, operation))
