"""TensorFlow 1's branches and loops. A plan tells by `flow` which nodes run."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from opwright import Operation, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Gradients, Ops, Shape, Tensor, no_gradient, traits
from opwright.runtime.authoring.symbolic import straight_through, zeros_for
from opwright.runtime.ops.interfaces import Flow, Rewrite
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import shapes
from opwright.runtime.values.dead import DEAD

_FLOWS: dict[str, Flow] = {
    "Switch": "switch",
    "Merge": "merge",
    "Enter": "enter",
    "Exit": "exit",
    "NextIteration": "next",
}
_SWITCH, _MERGE = ("Switch", "RefSwitch"), ("Merge", "RefMerge")
_AROUND_LOOPS = [
    kind + op for kind in ("", "Ref") for op in ("Enter", "Exit", "NextIteration")
]


def _on_values(op: str, attrs: Mapping[str, Any]) -> Rewrite:
    return Rewrite(op, attrs={k: v for k, v in attrs.items() if k not in ("T", "N")})


for _op, _flow in _FLOWS.items():
    traits(_op, f"Ref{_op}", pure=False)
    interfaces(_op, f"Ref{_op}", flow=_flow, frozen=partial(_on_values, _op))
traits("LoopCond", elementwise=True)
traits("ControlTrigger", "RefIdentity", pure=False)
interfaces("ControlTrigger", flow="trigger")
interfaces("RefIdentity", frozen=partial(_on_values, "Identity"))

shape_rule(*_AROUND_LOOPS, "RefIdentity")(shapes.unchanged)
kernel(*_AROUND_LOOPS, "RefIdentity", "LoopCond")(lambda tensor: tensor)
shape_rule("LoopCond")(lambda input: input.with_rank(0))
shape_rule("ControlTrigger")(lambda: None)
kernel("ControlTrigger")(lambda: None)
register_gradient("RefIdentity")(straight_through)
no_gradient(*_AROUND_LOOPS, "LoopCond", "ControlTrigger")


@shape_rule(*_SWITCH)
def _switch_shapes(data: Spec, pred: Spec) -> tuple[Spec, Spec]:
    pred.with_rank(0)
    return data, data


@kernel(*_SWITCH)
def _switch(data: Array, pred: Array) -> tuple[Any, Any]:
    return (DEAD, data) if pred else (data, DEAD)


@register_gradient(*_SWITCH)
def _switch_gradient(ops: Ops, op: Operation, *grads: Tensor | None) -> Gradients:
    if op.graph is None:  # only one side has a value, and so a gradient
        return grads[bool(op.inputs[1])], None
    given = next(grad for grad in grads if grad is not None)
    sides = [
        zeros_for(ops, side, given.dtype) if grad is None else grad
        for side, grad in zip(op.outputs, grads, strict=True)
    ]
    return ops.core.merge(sides).output, None


@shape_rule(*_MERGE)
def _merge_shapes(inputs: list[Spec]) -> tuple[Shape, Shape]:
    return shapes.most_general([x.shape for x in inputs]), ()


@kernel(*_MERGE)
def _merge(inputs: list[Any]) -> tuple[Any, Any]:
    alive = ((x, index) for index, x in enumerate(inputs) if x is not DEAD)
    return next(alive, (DEAD, DEAD))


@register_gradient(*_MERGE)
def _merge_gradient(ops: Ops, op: Operation, grad: Tensor, _: None) -> Gradients:
    if op.graph is None:  # every input had a value, so the first was taken
        return [grad, *[None] * (len(op.inputs) - 1)]
    taken = [ops.math.equal(op.outputs[1], index) for index in range(len(op.inputs))]
    return [ops.core.switch(grad, each).output_true for each in taken]
