"""Rewrites a definition with only what TensorFlow's OpDef can say.

`export` and the C++ and Java targets use the result, and saved graphs follow it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.values import Tensor, TypedValue

_TENSOR_DTYPES = {"double": "float64", "complex": "complex128"}

# What the description of a rewritten input, output or attr ends with.
_NOTE = re.compile(
    r"(Optional: a list of none or one|Optional: `N_\w+` is 1 if it is given"
    r"|Its default in Python is \S+|It has a default in Python"
    r"|The seed of the random draws|Only the op's derivatives need it"
    r"|No gradient flows through it|It has the precision of `\w+`"
    r"|A (float64|complex128) (scalar|vector)|stands for (None|that item))\.\Z"
)


def is_in_tensorflow_terms(op: Definition) -> bool:
    """Whether `op` reads like a definition that `in_tensorflow_terms` has rewritten."""
    members: tuple[ArgDef | AttrDef, ...] = (*op.inputs, *op.outputs, *op.attrs)
    is_noted = any(_NOTE.search(member.description) for member in members)
    return is_noted and in_tensorflow_terms(op) == op


def in_tensorflow_terms(op: Definition) -> Definition:
    """The same op without optional arguments, doubles, saved outputs and the like."""
    counts = [
        AttrDef(f"N_{arg.name}", "int", default=TypedValue("int", 0), has_minimum=True)
        for arg in op.inputs
        if arg.is_optional
    ]
    attrs = [each for attr in op.attrs for each in _lower_attr(attr, op)]
    return replace(
        op,
        inputs=tuple(map(_lower_arg, op.inputs)),
        outputs=tuple(map(_lower_arg, op.outputs)),
        attrs=(*attrs, *counts),
        function_parameters=(),
    )


def _lower_arg(arg: ArgDef) -> ArgDef:
    note, count = "", arg.number_attr
    if arg.is_optional and not arg.is_list:
        note, count = "Optional: a list of none or one.", f"N_{arg.name}"
    elif arg.is_optional:
        note = f"Optional: `N_{arg.name}` is 1 if it is given."
    elif arg.default and not isinstance(arg.default.data, Tensor):
        note = f"Its default in Python is {arg.default.data}."
    elif arg.default:
        note = "It has a default in Python."
    elif arg.is_rng:
        note = "The seed of the random draws."
    elif arg.is_saved:
        note = "Only the op's derivatives need it."
    elif not arg.is_differentiable:
        note = "No gradient flows through it."
    return replace(
        arg,
        description=_with_note(arg.description, note),
        number_attr=count,
        is_optional=False,
        default=None,
        is_rng=False,
        is_saved=False,
        is_differentiable=True,
    )


def _lower_attr(attr: AttrDef, op: Definition) -> Iterator[AttrDef]:
    """Yields the attr, and any flags that say what its type no longer can."""
    is_bare = attr.allows_scalar and bool(attr.default and attr.default.is_scalar)
    is_none = attr.is_optional and attr.default is None
    types_an_arg = any(attr.name in arg.attrs for arg in (*op.inputs, *op.outputs))
    plain = replace(
        attr, is_optional=False, allows_scalar=False, is_enum=False, dtype=""
    )
    plain = replace(plain, real_of="", complex_of="", numpy_type="", enum_class="")
    if attr.precision_of:
        note = f"It has the precision of `{attr.precision_of}`."
        plain = replace(plain, description=_with_note(attr.description, note))
    if attr.is_list and (attr.is_optional or attr.allows_scalar):
        plain = replace(plain, has_minimum=False, minimum=0)
        if is_bare or is_none:
            items = (attr.default.data,) if attr.default else ()
            plain = replace(plain, default=TypedValue(attr.kind, items))
    if attr.item_kind in _TENSOR_DTYPES:
        plain = _as_tensor(plain)
    if attr.is_optional and not attr.is_list and not types_an_arg:
        plain = _as_list(plain)
    yield plain
    if attr.is_list and attr.is_optional:
        text = f"Whether an empty `{attr.name}` stands for None."
        yield AttrDef(f"{attr.name}_is_none", "bool", text, TypedValue("bool", is_none))
    if attr.allows_scalar:
        text = f"Whether `{attr.name}`, if it has one item, stands for that item."
        yield AttrDef(
            f"{attr.name}_is_scalar", "bool", text, TypedValue("bool", is_bare)
        )


def _as_tensor(attr: AttrDef) -> AttrDef:
    """Turns a double or complex attr into a tensor: TensorFlow's float has 32 bits."""
    dtype = _TENSOR_DTYPES[attr.item_kind]
    default = None
    if attr.default:
        data: Any = attr.default.data
        shape, values = ((len(data),), data) if attr.is_list else ((), (data,))
        default = TypedValue("tensor", Tensor(dtype, shape, values))
    note = f"A {dtype} {'vector' if attr.is_list else 'scalar'}."
    return AttrDef(
        attr.name,
        "tensor",
        _with_note(attr.description, note),
        default,
        rename_to=attr.rename_to,
    )


def _as_list(attr: AttrDef) -> AttrDef:
    kind = f"list({attr.kind})"
    return replace(
        attr,
        kind=kind,
        description=_with_note(attr.description, "Optional: a list of none or one."),
        default=TypedValue(kind, (attr.default.data,) if attr.default else ()),
        has_minimum=False,
        minimum=0,
    )


def _with_note(description: str, note: str) -> str:
    return f"{description.rstrip()} {note}".lstrip() if note else description
