"""The reverse-mode and forward-mode derivatives of a computation.

A derivative takes the forward outputs as inputs. So the op does not run again, and the
framework carries higher orders back through those outputs.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from opwright.runtime.autodiff.array_rules import apply_jvp
from opwright.runtime.autodiff.backward import Record, backward, gradients, recall_node
from opwright.runtime.bridges.computation import (
    Computation,
    Places,
    Tensors,
    is_saved,
    with_residuals,
)
from opwright.runtime.building.applying import builtin
from opwright.runtime.graph.functions import effects_among, parameter_of
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.inference import refine
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.scope import Scope
from opwright.runtime.graph.traversal import needed_operations
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.errors import OpError, UnimplementedError
from opwright.runtime.values.shapes import Shape, Spec

ByTensor: TypeAlias = dict[Output[Any], Output[Any]]


class Derivative(NamedTuple):
    """A VJP or JVP of a computation, and how to call it."""

    computation: Computation
    reads: Places
    """Its inputs, as indices into the forward inputs, the forward outputs, and then a
    gradient for each output (VJP) or a tangent for each input (JVP)."""
    gives: Places
    """The forward inputs (VJP) or outputs (JVP) that its first outputs belong to."""


def gradient(
    forward: Computation, wanted: Places, given: Places, sizes: Sequence[Shape] = ()
) -> Derivative:
    """Returns the gradients of the `wanted` inputs, from those of the `given` outputs.

    `sizes` are the outputs' shapes, if the framework knows more than the shape rules.
    """
    step = ("gradient", wanted, given, tuple(sizes))
    return forward.cached(step, _derive, *step)


def tangent(
    forward: Computation, wanted: Places, given: Places, sizes: Sequence[Shape] = ()
) -> Derivative:
    """Returns the tangents of the `wanted` outputs from those of `given` inputs."""
    step = ("tangent", wanted, given, tuple(sizes))
    return forward.cached(step, _derive, *step)


def missing_gradients(forward: Computation) -> Mapping[int, OpError]:
    """Returns the error for each floating input that has no gradient."""
    return forward.cached("missing gradients", _missing_gradients)


def _missing_gradients(forward: Computation) -> dict[int, OpError]:
    def error_of(wanted: Places) -> OpError | None:
        try:
            gradient(forward, wanted, forward.differentiable)
        except OpError as error:
            return error
        return None

    if error_of(forward.varying) is None:
        return {}
    return {place: error for place in forward.varying if (error := error_of((place,)))}


def _derive(
    forward: Computation, kind: str, wanted: Places, given: Places, sizes: Any
) -> Derivative:
    is_reverse = kind == "gradient"
    if set(wanted if is_reverse else given) & set(forward.blocked):
        raise UnimplementedError(
            f"{forward.provenance.op_type.name} has no second derivative, since its "
            "first reads a saved result; build the gradient from ops on the inputs and "
            "public outputs, or write the op as @ow.op(composite=True)"
        )
    graph, inputs, outputs = forward.copy_graph([x.shape for x in forward.inputs])
    for y, inferred, actual in zip(
        outputs, forward.shapes, sizes or forward.shapes, strict=True
    ):
        refine(y, shapes.merge(inferred, actual))
    sources, sinks = (outputs, inputs) if is_reverse else (inputs, outputs)
    weights = [parameter_of(graph, Spec(x.dtype, x.shape)) for x in sources]
    forward_count = len(graph.operations)
    rule: Callable[..., Sequence[Any]] = gradients if is_reverse else _tangents
    try:
        entries = rule(
            [outputs[place] for place in (given if is_reverse else wanted)],
            [inputs[place] for place in (wanted if is_reverse else given)],
            [weights[place] for place in given],
        )
    except OpError as error:
        if forward.provenance.op_type.name in str(error):
            raise
        raise error.within(str(forward.provenance)) from error.__cause__
    found = {p: y for p, y in zip(wanted, entries, strict=True) if y is not None}
    for place, y in found.items():
        refine(y, sinks[place].shape)
    results = list(found.values())
    targets = effects_among(graph.operations[forward_count:])
    known = [*inputs, *outputs, *weights]
    unsized = [sinks[p] for p in found if not shapes.is_known(sinks[p].shape)]
    nodes = needed_operations(results, targets, known)
    read = {*results, *unsized, *(x for node in nodes for x in node.inputs)}
    # A saved result has no gradient, so the framework must be shown what it depends on.
    reads_saved = any(y in read for y in outputs if is_saved(y))
    blocked = [inputs[place] for place in forward.varying if reads_saved]
    reads = tuple(sorted(map(known.index, read.union(blocked).intersection(known))))
    parameters = [known[place] for place in reads]
    computation = Computation(
        forward.provenance.then(kind, wanted, given, sizes),
        parameters,
        with_residuals(results, targets, parameters) if targets else results,
        targets,
    )
    computation.parent = forward
    computation.blocked = tuple(map(parameters.index, blocked))
    computation.shaped_like = tuple(
        parameters.index(sinks[p]) if sinks[p] in unsized else -1 for p in found
    )
    return Derivative(computation, reads, tuple(found))


def _tangents(ys: Tensors, xs: Tensors, dxs: Tensors) -> list[Output[Any] | None]:
    """Adds the JVP to the graph: by `@ow.jvp` where an op has it, else from the VJP."""
    if not (xs and ys):
        return [None] * len(ys)
    graph: Graph = xs[0].op().graph  # type: ignore[assignment]
    scope = Scope(graph).withSubScope("tangents")
    nodes = needed_operations(ys, (), xs)
    found = dict(zip(xs, dxs, strict=True))
    if not any(map(_has_jvp, nodes)):
        found |= _transposed_vjp(scope, ys, found, set(nodes))
        return list(map(found.get, ys))
    for node in nodes:
        moving = {x: found[x] for x in node.inputs if x in found}
        if moving and _has_jvp(node):
            entries = apply_jvp(scope, node, list(map(found.get, node.inputs)))
            pairs = zip(node.outputs, entries, strict=True)
            found |= {y: dy for y, dy in pairs if dy is not None}
        elif moving:
            found |= _transposed_vjp(scope, node.outputs, moving, {node})
    return list(map(found.get, ys))


def _has_jvp(node: Operation) -> bool:
    return "jvp" in call_of(node).implementation.functions


def _transposed_vjp(
    scope: Scope, ys: Tensors, tangents: ByTensor, nodes: Collection[Operation]
) -> ByTensor:
    """A VJP is linear in the outputs' gradients, so its own VJP is the JVP."""

    def recall(node: Operation) -> Record | None:
        return recall_node(node) if node in nodes else None

    ys = [
        y for y in dict.fromkeys(ys) if dtypes.is_inexact(y.dtype) and not is_saved(y)
    ]
    weights = [builtin(scope, "ZerosLike", y) for y in ys]
    grads = backward(scope, ys, list(tangents), weights, recall, are_exact=True)
    pairs = [x for x in zip(grads, tangents.values(), strict=True) if x[0] is not None]
    if not pairs:
        return {}
    linear, dxs = zip(*pairs, strict=True)
    try:
        found = backward(scope, linear, weights, dxs, recall_node, are_exact=True)
    except UnimplementedError as error:
        raise UnimplementedError(
            f"forward mode needs @ow.jvp, or a gradient built from ops that have "
            f"gradients themselves ({error})"
        ) from None
    return {y: dy for y, dy in zip(ys, found, strict=True) if dy is not None}
