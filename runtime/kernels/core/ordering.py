"""Ops with no output, which order a run or end it."""

from opwright import InvalidArgumentError, Spec, composite, kernel, shape_rule
from opwright.authoring import Array, Ops, Tensor, no_gradient
from opwright.runtime.graph.operation import HasOperation

no_gradient("NoOp", "Assert")
shape_rule("NoOp")(lambda: None)
kernel("NoOp")(lambda: None)


@composite("Group")
def _group(ops: Ops, operations: list[Tensor]) -> HasOperation:
    return ops.withControlDependencies(operations).core.no_op()


@shape_rule("Assert")
def _assert_shape(condition: Spec, data: list[Spec]) -> None:
    if condition.size not in (None, 1):
        condition.refuse("be a scalar")


@kernel("Assert")
def _assert(condition: Array, data: list[Array], *, summarize: int) -> None:
    if not condition.item():
        shown = " ".join(_summary(array, summarize) for array in data)
        raise InvalidArgumentError(f"assertion failed: {shown}")


def _summary(array: Array, limit: int) -> str:
    items = array.flat[: limit if limit >= 0 else None]
    texts = [x.decode(errors="replace") if type(x) is bytes else str(x) for x in items]
    return f"[{' '.join(texts)}{'...' * (len(texts) < array.size)}]"
