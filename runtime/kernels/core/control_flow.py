"""Ops that call functions: plain calls, conditionals and loops."""

from collections.abc import Sequence

import numpy as np

from opwright import Context, Spec, kernel, register_gradient, shape_rule
from opwright.authoring import Array, Calls, DType, Shape, traits
from opwright.runtime.graph.functions import Function
from opwright.runtime.kernels.core._branch_gradients import (
    call_gradient,
    choice_gradient,
)
from opwright.runtime.kernels.core._loop_gradients import loop_gradient
from opwright.runtime.ops.registry import interfaces
from opwright.runtime.values import shapes
from opwright.runtime.values.errors import require

_CALL = ("PartitionedCall", "StatefulPartitionedCall")
_IF = ("If", "StatelessIf")
_CASE = ("Case", "StatelessCase")
_WHILE = ("While", "StatelessWhile")

traits(*_CALL, calls=Calls("args", relays=True))
interfaces(*_CALL, only_calls="f")
traits(*_IF, *_CASE, calls=Calls("input", relays=True))
traits(*_WHILE, calls=Calls("input", repeats="body", relays=True))
interfaces(*_WHILE, only_loops=("cond", "body"))
register_gradient(*_CALL)(call_gradient)
register_gradient(*_IF, *_CASE)(choice_gradient)
register_gradient(*_WHILE)(loop_gradient)


@shape_rule(*_CALL)
def _call_shapes(args: list[Spec], *, f: Function) -> list[Shape] | None:
    return f.shapes


@kernel(*_CALL)
def _call(args: list[Array], *, f: Function, context: Context) -> list[Array]:
    return context.call(f, *args)


def _declared(output_shapes: Sequence[Shape], count: int) -> Sequence[Shape]:
    require(
        len(output_shapes) in (0, count),
        f"output_shapes must be empty or hold {count} shapes, got {len(output_shapes)}",
    )
    return output_shapes or [None] * count


@shape_rule(*_IF)
def _if_shapes(
    cond: Spec,
    input: list[Spec],
    *,
    Tout: Sequence[DType],
    output_shapes: Sequence[Shape],
) -> Sequence[Shape]:
    return _declared(output_shapes, len(Tout))


@kernel(*_IF)
def _if(
    cond: Array,
    input: list[Array],
    *,
    then_branch: Function,
    else_branch: Function,
    context: Context,
) -> list[Array]:
    return context.call(then_branch if _is_true(cond) else else_branch, *input)


def _is_true(condition: Array) -> bool:
    condition = np.asarray(condition)  # on a tape it is an operand
    return bool(condition.item() if condition.ndim == 0 else condition.size)


@shape_rule(*_CASE)
def _case_shapes(
    branch_index: Spec,
    input: list[Spec],
    *,
    Tout: Sequence[DType],
    output_shapes: Sequence[Shape],
) -> Sequence[Shape]:
    branch_index.with_rank(0)
    return _declared(output_shapes, len(Tout))


@kernel(*_CASE)
def _case(
    branch_index: Array,
    input: list[Array],
    *,
    branches: Sequence[Function],
    context: Context,
) -> list[Array]:
    index = int(branch_index)
    return context.call(branches[index if 0 <= index < len(branches) else -1], *input)


@shape_rule(*_WHILE)
def _while_shapes(input: list[Spec], *, output_shapes: Sequence[Shape]) -> list[Shape]:
    declared = _declared(output_shapes, len(input))
    for x, shape in zip(input, declared, strict=True):
        if not shapes.compatible(x.shape, shape):
            x.refuse(f"have the shape in output_shapes, {shapes.show(shape)}")
    return list(declared)


@kernel(*_WHILE)
def _while(
    input: list[Array], *, cond: Function, body: Function, context: Context
) -> list[Array]:
    values = input
    while True:
        verdict = context.call(cond, *values)
        require(len(verdict) == 1, f"cond must give one tensor, got {len(verdict)}")
        if not _is_true(verdict[0]):
            return values
        values = context.call(body, *values)
