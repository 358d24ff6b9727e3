"""Ops that no library defines: unknown ones, and a loaded graph's own functions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import call_of
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.context import Context
from opwright.runtime.ops.layout import Layout
from opwright.runtime.ops.op_type import Implementation, OpType
from opwright.runtime.ops.registrations import Role
from opwright.runtime.ops.signature import Arg, Signature
from opwright.runtime.ops.traits import Traits
from opwright.runtime.saved.files import HOW_TO_FREEZE
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import UnimplementedError

_OLD_CONTROL_FLOW = (
    "Switch",
    "_SwitchN",
    "Merge",
    "Enter",
    "Exit",
    "NextIteration",
    "LoopCond",
)
_OLD_VARIABLES = ("Variable", "VariableV2")


class ForeignOp(OpType):
    """An op with the one given kernel, or with a reason why it has none."""

    def __init__(
        self, signature: Signature, kernel: Any = None, reason: str = ""
    ) -> None:
        super().__init__(signature, libraries.builtin())
        self._reason = reason
        functions: dict[Role, Any] = {"kernel": kernel} if kernel else {}
        self._implementation = Implementation(functions, Traits(), is_stock=True)

    def __reduce__(self) -> tuple[Any, ...]:
        kernel = self.implementation.functions.get("kernel")
        return ForeignOp, (self.signature, kernel, self._reason)

    def missing(self, role: Role) -> UnimplementedError:
        return UnimplementedError(self._reason)


def why_unknown(op: str) -> str:
    """What to tell someone whose run needs `op`, which no library has."""
    if op.removeprefix("Ref") in _OLD_CONTROL_FLOW:
        return f"is TensorFlow 1's Switch/Merge control flow; {HOW_TO_FREEZE}"
    if op in _OLD_VARIABLES:
        return f"is a variable whose value lies in a checkpoint; {HOW_TO_FREEZE}"
    return 'is in no library; name one that has it, or use engine="tensorflow"'


def unknown_call(
    op: str,
    reason: str,
    inputs: Sequence[DType],
    outputs: Sequence[DType],
    attrs: Mapping[str, Any],
) -> Call:
    """The call of a node that cannot run here."""
    signature = Signature(
        op, inputs=_numbered("input", inputs), outputs=_numbered("output", outputs)
    )
    return Call(ForeignOp(signature, reason=reason), attrs)


def _numbered(stem: str, members: Iterable[DType]) -> list[Arg]:
    return [Arg(f"{stem}{i}", dtypes.name_of(each)) for i, each in enumerate(members)]


def function_call(
    op: str,
    function: Function,
    inputs: Mapping[str, Sequence[DType]],
    outputs: Mapping[str, Sequence[DType]],
    stateful: bool,
) -> Call:
    """The call of a node whose op is a function. Each argument counts as a list."""
    signature = Signature(
        op,
        inputs=[Arg(name, type_list_attr=f"T_{name}") for name in inputs],
        outputs=[Arg(name, type_list_attr=f"Tout_{name}") for name in outputs],
        stateful=stateful,
    )
    attrs: dict[str, Any] = {"f": function}
    attrs |= {f"T_{name}": tuple(each) for name, each in inputs.items()}
    attrs |= {f"Tout_{name}": tuple(each) for name, each in outputs.items()}
    kernel = partial(_call_kernel, Layout(signature.outputs, attrs))
    return Call(ForeignOp(signature, kernel), attrs)


def _call_kernel(
    outputs: Layout, /, *arguments: list[Array], f: Function, context: Context
) -> Any:
    grouped = outputs.group(context.call(f, *(x for each in arguments for x in each)))
    return grouped[0] if len(grouped) == 1 else grouped


def is_guessed(tensor: Output[Any]) -> bool:
    """Whether `tensor` comes from an unknown op, so that its dtype is only a guess."""
    op_type = call_of(tensor.op()).op_type
    return isinstance(op_type, ForeignOp) and not op_type.implementation.functions
