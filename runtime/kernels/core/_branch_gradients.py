"""The gradient of a call or a conditional is a call or a conditional of gradients.

The node is extended to give the inner values that the gradient reads. They are not
computed twice, since a function may draw random numbers or change a variable.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from opwright import Operation, Output, Spec
from opwright.authoring import DType, Gradients, Ops, Tensor
from opwright.runtime.authoring.symbolic import zeros_for
from opwright.runtime.autodiff.backward import request
from opwright.runtime.autodiff.pullbacks import (
    Forward,
    Pullback,
    gradient_spec,
    pullback,
)
from opwright.runtime.building.applying import builtin
from opwright.runtime.building.inlining import inline
from opwright.runtime.graph.functions import Function, called_by, spec_of
from opwright.runtime.graph.inference import producer
from opwright.runtime.graph.operation import GraphOperation, call_of
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import builtin_op
from opwright.runtime.values import dtypes


def source_of(tensor: Output[Any]) -> Output[Any]:
    """Follows identity ops back to the tensor that they forward."""
    while tensor.op().type == "Identity":
        (tensor,) = tensor.op().inputs
    return tensor


def call_gradient(ops: Ops, op: Operation, *_: Tensor | None) -> Gradients:
    """The gradient of a call, by PartitionedCall or by the function's own name."""

    def extended(functions: Sequence[Function], types: Sequence[DType]) -> Call:
        own = call_of(op).op_type
        is_stateful = own.signature.stateful
        op_type = builtin_op("Stateful" * is_stateful + "PartitionedCall")
        attrs = {"config": "", "config_proto": "", "executor_type": ""}
        inputs = tuple(x.dtype for x in op.inputs)
        return Call(op_type, {"Tin": inputs, "Tout": types, "f": functions[0], **attrs})

    def choose(branches: Sequence[Callable[[], Any]], _: Sequence[DType]) -> Any:
        return branches[0]()

    return _gradients(ops, op, 0, extended, choose)


def choice_gradient(ops: Ops, op: Operation, *_: Tensor | None) -> Gradients:
    """The gradient of If and Case."""
    selector, is_case = op.inputs[0], "branches" in op.attrs

    def extended(functions: Sequence[Function], types: Sequence[DType]) -> Call:
        known = [y.shape for y in op.outputs]
        attrs = {**op.attrs, "Tout": types}
        attrs["output_shapes"] = (*known, *[None] * (len(types) - len(known)))
        if is_case:
            attrs["branches"] = tuple(functions)
        else:
            attrs["then_branch"], attrs["else_branch"] = functions
        return Call(call_of(op).op_type, attrs)

    def choose(branches: Sequence[Callable[[], Any]], types: Sequence[DType]) -> Any:
        if is_case:
            return ops.core.case(selector, [], types, branches)
        return ops.core.if_(selector, [], types, *branches)

    return _gradients(ops, op, 1, extended, choose)


def _gradients(
    ops: Ops,
    op: Operation,
    leading: int,
    extended: Callable[[Sequence[Function], Sequence[DType]], Call],
    choose: Callable[[Sequence[Callable[[], Any]], Sequence[DType]], Sequence[Tensor]],
) -> Gradients:
    _, needs, received = request()
    arguments, count = op.inputs[leading:], len(op.inputs)
    grads = {place: grad for place, grad in enumerate(received) if grad is not None}
    wanted = [place for place, is_needed in enumerate(needs[leading:]) if is_needed]
    forwards = [Forward(each, list(map(spec_of, arguments))) for each in called_by(op)]
    pullbacks = [
        pullback(
            f, {p: gradient_spec(f.results[p], g) for p, g in grads.items()}, wanted
        )
        for f in forwards
    ]
    types = {
        place: grad.dtype
        for each in pullbacks
        for place, grad in zip(each.places, each.function.body.results, strict=True)
    }
    if not types:
        return [None] * count
    values = _keep(cast(GraphOperation, op), arguments, forwards, pullbacks, extended)

    def branch(each: Pullback) -> list[Tensor]:
        given = [*grads.values(), *(values[x] for x in each.needs)]
        found = dict(
            zip(each.places, inline(ops.scope, each.function, given), strict=True)
        )
        return [
            found[place] if place in found else zeros_for(ops, arguments[place], dtype)
            for place, dtype in types.items()
        ]

    results = choose(
        [partial(branch, each) for each in pullbacks], list(types.values())
    )
    by_place = dict(zip(types, results, strict=True))
    return [by_place.get(place - leading) for place in range(count)]


def _keep(
    node: GraphOperation,
    arguments: Sequence[Output[Any]],
    forwards: Sequence[Forward],
    pullbacks: Sequence[Pullback],
    extended: Callable[[Sequence[Function], Sequence[DType]], Call],
) -> dict[Output[Any], Output[Any]]:
    """Adds outputs for the inner tensors that the gradient needs, and gives them."""
    outer = {
        x: y for f in forwards for x, y in zip(f.parameters, arguments, strict=True)
    }
    needed = [x for each in pullbacks for x in each.needs]
    kept = list(dict.fromkeys(x for x in map(source_of, needed) if x not in outer))
    if kept:
        for forward in forwards:
            forward.results += [
                x if producer(x).graph is forward.graph else _stand_in(forward, x.dtype)
                for x in kept
            ]
        types = tuple(y.dtype for y in forwards[0].results)
        is_only = len(forwards) == 1  # or another branch gives it in another shape
        specs = [spec_of(x) if is_only else Spec(x.dtype, None) for x in kept]
        node.extend(extended([each.function() for each in forwards], types), (), specs)
        outer.update(zip(kept, node.outputs[-len(kept) :], strict=True))
    return {x: outer[source_of(x)] for x in needed}


def _stand_in(forward: Forward, dtype: DType) -> Output[Any]:
    """The dummy output of a branch for a value that only another branch computes."""
    if dtype is dtypes.variant:
        return builtin(forward.scope, "OptionalNone")
    if dtype is dtypes.resource:
        return builtin(forward.scope, "FakeParam", dtype=dtype, shape=())
    return forward.scope.constant(np.array(b"" if dtype is dtypes.string else 0, dtype))
