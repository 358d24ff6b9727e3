"""Ops that no library defines: unknown ones, and a loaded graph's own functions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from opwright.runtime.graph.functions import Function
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import call_of
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.context import Context
from opwright.runtime.ops.interfaces import Interfaces
from opwright.runtime.ops.layout import Layout
from opwright.runtime.ops.op_type import Implementation, OpType, builtin_op
from opwright.runtime.ops.registrations import Role, Routine
from opwright.runtime.ops.signature import Arg, Attr, Signature
from opwright.runtime.ops.traits import Calls, Traits
from opwright.runtime.values import dtypes
from opwright.runtime.values.dead import DEAD
from opwright.runtime.values.dtypes import Array, DType
from opwright.runtime.values.errors import UnimplementedError


class ForeignOp(OpType):
    """An op with the given functions, or with a reason why it has no kernel."""

    def __init__(
        self,
        signature: Signature,
        functions: Mapping[Role, Routine],
        traits: Traits,
        interfaces: Interfaces,
        reason: str = "",
    ) -> None:
        self._reason = reason
        fixed = Implementation(functions, traits, interfaces, has_builtin_kernel=True)
        super().__init__(signature, libraries.builtin(), fixed)

    def __reduce__(self) -> tuple[Any, ...]:
        functions = self.implementation.functions
        return ForeignOp, (
            self.signature,
            functions,
            self.traits,
            self.interfaces,
            self._reason,
        )

    def missing(self, role: Role) -> UnimplementedError:
        return UnimplementedError(self._reason)


def why_unknown(op: str) -> str:
    """What to tell someone whose run needs `op`, which no library has."""
    if op == "Variable":
        return "is a variable of TensorFlow 0.12 or older; freeze the graph there"
    engine = 'use engine="tensorflow" (--engine tensorflow)'
    if op == "XlaCallModule":
        return (
            f"holds a program that JAX compiled, which only XLA runs; {engine}, or "
            "export a Keras model again with KERAS_BACKEND=tensorflow"
        )
    return f"is in no library; name one that has it, or {engine}"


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
    return Call(ForeignOp(signature, {}, Traits(), Interfaces(), reason), attrs)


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
    functions: dict[Role, Routine] = {"kernel": kernel, "gradient": _call_gradient}
    traits = Traits(calls=Calls(relays=True))
    return Call(ForeignOp(signature, functions, traits, Interfaces()), attrs)


def _call_gradient(*arguments: Any) -> Any:
    return builtin_op("PartitionedCall").implementation.functions["gradient"](
        *arguments
    )


def _call_kernel(
    outputs: Layout, /, *arguments: list[Array], f: Function, context: Context
) -> Any:
    grouped = outputs.group(context.call(f, *(x for each in arguments for x in each)))
    return grouped[0] if len(grouped) == 1 else grouped


@cache
def switch_n() -> OpType:
    """A Switch with any number of sides. Only files hold it, so it has no wrapper."""
    signature = Signature(
        "_SwitchN",
        inputs=[Arg("data", type_attr="T"), Arg("output_index", "int32")],
        outputs=[Arg("outputs", type_attr="T", number_attr="num_outs")],
        attrs=[Attr("num_outs", "int", minimum=1), Attr("T", "type")],
    )
    return ForeignOp(
        signature, {"kernel": _switch_n}, Traits(), Interfaces(flow="switch")
    )


def _switch_n(data: Array, output_index: Array, *, num_outs: int) -> list[Any]:
    index = int(output_index)
    taken = index if 0 <= index < num_outs else num_outs - 1
    return [data if side == taken else DEAD for side in range(num_outs)]


def is_guessed(tensor: Output[Any]) -> bool:
    """Whether `tensor` comes from an unknown op, so that its dtype is only a guess."""
    op_type = call_of(tensor.op()).op_type
    return isinstance(op_type, ForeignOp) and not op_type.implementation.functions
