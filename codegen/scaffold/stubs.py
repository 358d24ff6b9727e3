"""Stubs of an op's kernel, shape rule, body and gradient."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Container
from dataclasses import dataclass
from typing import Final

from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.parameters import is_inferred
from opwright.codegen.scaffold import appending
from opwright.codegen.scaffold.text import rendered
from opwright.codegen.targets.python import names
from opwright.codegen.targets.python.literals import literal

_IMPORTS: Final = {
    "Any": "from typing import Any\n",
    "np": "import numpy as np",
    "ow": "import opwright as ow",
    "NDArray": "from numpy.typing import NDArray",
}
_ATTR_TYPES: Final = {
    **{kind: kind for kind in ("int", "float", "complex", "bool")},
    **{"string": "str", "double": "float"},
}


@dataclass(frozen=True)
class Stub:
    """What the template of an op's functions receives."""

    op: str  # as the decorators are given it
    function: str
    parameters: list[str]
    result: str
    rule: str
    rule_parameters: list[str]
    shapes: str
    gradient: str
    gradient_parameters: list[str]
    vjp_parameters: list[str]


def with_stubs(op: Definition, roles: Collection[str], module: str) -> str:
    """`module` with a function for each role at its end. Raises `SyntaxError`."""
    stub = _stub(op, appending.names_bound(module))
    code = rendered("stub.py", stub=stub, roles=roles)
    return appending.appended(module, code, _IMPORTS)


def _stub(op: Definition, taken: Container[str]) -> Stub:
    tensor = "ow.Operand[Any]" if op.is_composite else "NDArray[Any]"
    free = [attr for attr in op.attrs if not is_inferred(attr, op)]
    keywords = {names.avoiding(a.name, names.RESERVED_PARAMETERS): a for a in free}
    leading = ["ops"] if op.is_composite else []
    tensors = [arg for arg in op.inputs if not arg.is_rng]
    inputs = names.assign(
        (arg.name for arg in tensors), names.RESERVED_PARAMETERS, leading, keywords
    )

    def by_position(item: str) -> list[str]:
        pairs = zip(inputs, tensors, strict=True)
        return [f"{name}: {_arg_type(arg, item)}" for name, arg in pairs]

    by_name = [f"{name}: {_attr_type(attr)}" for name, attr in keywords.items()]
    generator = tensor if op.is_composite else "np.random.Generator"
    by_name += (f"{arg.name}: {generator}" for arg in op.inputs if arg.is_rng)
    results = [_arg_type(arg, tensor) for arg in op.outputs]
    is_several = len(results) > 1
    base = names.snake_case(op.name).lstrip("_")
    function = names.avoiding(base, taken, _IMPORTS, vars(builtins))
    return Stub(
        op=op.function.rpartition(".")[2] or literal(op.name),
        function=function,
        parameters=[
            *(f"{name}: Any" for name in leading),
            *by_position(tensor),
            *(["*", *by_name] if by_name else []),
        ],
        result=(
            f"tuple[{', '.join(results)}]" if is_several else "".join(results) or "None"
        ),
        rule=names.avoiding(f"{base}_shape", taken),
        rule_parameters=by_position("ow.Spec"),
        shapes="a shape for each output" if is_several else "a tuple of sizes",
        gradient=names.avoiding(f"{base}_gradient", taken),
        gradient_parameters=["ops: Any", "op: ow.Operation", *_output_gradients(op)],
        vjp_parameters=_vjp_parameters(op),
    )


def _output_gradients(op: Definition) -> list[str]:
    outputs = op.public_outputs
    if any(arg.is_list for arg in outputs):
        return ["*grads: ow.Operand[Any]"]
    if len(outputs) == 1:
        return ["grad: ow.Operand[Any]"]
    return [f"{arg.name}_grad: ow.Operand[Any]" for arg in outputs]


def _vjp_parameters(op: Definition) -> list[str]:
    """The gradient of each public output, then by name the inputs and saved outputs."""
    outputs, array = op.public_outputs, "NDArray[Any]"
    gradients = [f"{arg.name}_grad" if outputs[1:] else "grad" for arg in outputs]
    read = [arg for arg in op.inputs if not arg.is_rng]
    read += [arg for arg in op.outputs if arg.is_saved]
    by_name = {names.avoiding(a.name, names.RESERVED_PARAMETERS): a for a in read}
    by_position = zip(names.assign(gradients, by_name), outputs, strict=True)
    return [
        *(f"{name}: {_arg_type(arg, array)}" for name, arg in by_position),
        *(["*"] if by_name else []),
        *(f"{name}: {_arg_type(arg, array)}" for name, arg in by_name.items()),
    ]


def _arg_type(arg: ArgDef, item: str) -> str:
    text = f"list[{item}]" if arg.is_list else item
    return f"{text} | None" if arg.is_optional else text


def _attr_type(attr: AttrDef) -> str:
    item = _ATTR_TYPES.get(attr.item_kind, "Any")
    if item == "Any" and (attr.allows_scalar or not attr.is_list):
        return item
    members = [f"tuple[{item}, ...]"] if attr.is_list else []
    members = [item, *members] if attr.allows_scalar or not members else members
    return " | ".join([*members, "None"] if attr.is_optional else members)
