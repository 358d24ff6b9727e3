"""The gradient of a loop is a loop that runs the iterations backwards.

The forward node is extended to count its iterations, and to push onto a list each value
that the gradient of an iteration reads. Time and memory grow with the trip count.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from opwright import Graph, Operation, Output, Scope, Spec, UnimplementedError
from opwright.authoring import Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import cast_to, shape_input, zeros_for
from opwright.runtime.autodiff.backward import request
from opwright.runtime.autodiff.pullbacks import Forward, pullback
from opwright.runtime.building.applying import builtin
from opwright.runtime.building.inlining import inline
from opwright.runtime.graph import recording
from opwright.runtime.graph.functions import parameter_of, spec_of
from opwright.runtime.graph.graph import contents_of
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.graph.scope import below
from opwright.runtime.kernels.core._branch_gradients import source_of
from opwright.runtime.ops.call import Call
from opwright.runtime.values import dtypes


def loop_gradient(ops: Ops, op: Operation, *_grads: Tensor | None) -> Gradients:
    """The gradient of While."""
    _, needs, received = request()
    inputs, outputs = op.inputs, op.outputs
    body = Forward(op.attrs["body"], _specs_in_any_iteration(op))
    pairs = enumerate(zip(body.parameters, body.results, strict=True))
    fixed = {place for place, (x, y) in pairs if source_of(y) == x}
    active = _active_places(body, needs, received)
    carried = [place for place in active if place not in fixed]
    if any(inputs[place].dtype is dtypes.resource for place in carried):
        raise UnimplementedError("the body must hand each variable on in its place")
    given = {p: Spec(inputs[p].dtype, body.parameters[p].shape) for p in carried}
    step = pullback(body, given, active)
    terms = dict(zip(step.places, step.function.body.results, strict=True))
    summed = [place for place in terms if place in fixed]
    # Where the body ignores a value, its gradient is zeros in that iteration's shape.
    ignored = [body.parameters[place] for place in carried if place not in terms]
    outer = {body.parameters[place]: inputs[place] for place in fixed}
    needed = map(source_of, (*step.needs, *ignored))
    kept = [x for x in dict.fromkeys(needed) if x not in outer]
    trip_count, *lists = _keep(cast(GraphOperation, op), body, kept)

    def backwards(left: Tensor, *state: Any) -> list[Tensor]:
        grads = dict(zip((*carried, *summed), state, strict=False))
        popped = [
            ops.array.tensor_list_pop_back(items, shape_input(x.shape), x.dtype)
            for items, x in zip(state[len(grads) :], kept, strict=True)
        ]
        values = outer | {x: each.tensor for x, each in zip(kept, popped, strict=True)}
        arguments = [grads[p] for p in carried] + [
            values[source_of(x)] for x in step.needs
        ]
        found: dict[int, Tensor] = dict(
            zip(step.places, inline(ops.scope, step.function, arguments), strict=True)
        )
        for place in carried:
            if place not in found:
                found[place] = ops.array.zeros_like(values[body.parameters[place]])
        return [
            left - 1,
            *(found[place] for place in carried),
            *(ops.math.add_n([grads[p], _widened(ops, found[p])]) for p in summed),
            *(each.output_handle for each in popped),
        ]

    types = {p: terms[p].dtype if p in terms else inputs[p].dtype for p in active}
    starts = [
        (
            zeros_for(ops, inputs[p] if p in fixed else outputs[p], types[p])
            if (grad := received[p]) is None
            else grad
        )
        for p in (*carried, *summed)
    ]
    starts[len(carried) :] = (_widened(ops, x) for x in starts[len(carried) :])
    known = [
        None if inputs[p].dtype is dtypes.resource else body.parameters[p].shape
        for p in (*carried, *summed)
    ]
    _, *ends = ops.core.while_(
        [trip_count, *starts, *lists],
        lambda left, *_: left > 0,
        backwards,
        output_shapes=[(), *known, *[()] * len(lists)],
    )
    results: dict[int, Tensor | None] = {place: received[place] for place in fixed}
    for place, end in zip((*carried, *summed), ends, strict=False):
        results[place] = cast_to(ops, end, types[place])
    return [results.get(place) for place in range(len(inputs))]


def _widened(ops: Ops, term: Tensor) -> Tensor:
    """Widens 16-bit floats, in which a sum over many iterations would stop growing."""
    is_narrow = dtypes.is_16_bit_float(term.dtype)
    return ops.math.cast(term, np.float32) if is_narrow else term


def _specs_in_any_iteration(op: Operation) -> list[Spec]:
    declared = op.attrs["output_shapes"] or [None] * len(op.inputs)
    return [
        Spec(x.dtype, shape, spec_of(x).element if x.dtype is dtypes.resource else None)
        for x, shape in zip(op.inputs, declared, strict=True)
    ]


def _active_places(
    body: Forward, needs: Sequence[bool], received: Sequence[Tensor | None]
) -> list[int]:
    """The loop variables that both depend on a source and affect the result."""
    sources = body.dependencies()
    varying = {place for place, is_needed in enumerate(needs) if is_needed}
    while more := {p for p, each in enumerate(sources) if each & varying} - varying:
        varying |= more
    mattering = {place for place, grad in enumerate(received) if grad is not None}
    while more := set().union(*(sources[place] for place in mattering)) - mattering:
        mattering |= more
    return sorted(varying & mattering)


def _keep(
    node: GraphOperation, body: Forward, kept: Sequence[Output[Any]]
) -> Sequence[Output[Any]]:
    """Extends a loop to output its trip count, and a list for each of `kept`."""
    specs = [Spec(np.int32, ()), *[Spec(dtypes.variant, ())] * len(kept)]
    condition = Forward(node.attrs["cond"], list(map(spec_of, body.parameters)))
    condition.parameters += [parameter_of(condition.graph, spec) for spec in specs]
    counter, *lists = added = [parameter_of(body.graph, spec) for spec in specs]
    body.parameters += added
    with recording.tracing_into(body.graph):
        body.results.append(builtin(body.scope, "AddV2", counter, 1))
        for items, x in zip(lists, kept, strict=True):
            body.results.append(builtin(body.scope, "TensorListPushBack", items, x))
    attrs = {**node.attrs, "cond": condition.function(), "body": body.function()}
    attrs["T"] = tuple(x.dtype for x in body.parameters)
    attrs["output_shapes"] = tuple(x.shape for x in body.parameters)
    node.extend(Call(call_of(node).op_type, attrs), _first_values(node, kept), specs)
    return node.outputs[-len(specs) :]


def _first_values(
    node: GraphOperation, kept: Sequence[Output[Any]]
) -> list[Output[Any]]:
    """The initial count of 0 and empty lists, added to the graph before the loop."""
    graph = cast(Graph, node.graph)
    contents, scope = contents_of(graph), below(Scope(graph), f"{node.name}_kept")
    count = len(contents.nodes)
    with recording.tracing_into(None):
        values = [scope.constant(0)] + [
            builtin(
                scope, "EmptyTensorList", shape_input(None), -1, element_dtype=x.dtype
            )
            for x in kept
        ]
    contents.move_before(node, len(contents.nodes) - count)
    return values
