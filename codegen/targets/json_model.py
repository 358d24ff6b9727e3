"""A library as JSON, in the form that docs/templates.md describes."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from opwright.codegen.model.definitions import ArgDef, AttrDef
from opwright.codegen.model.library import Library, Op
from opwright.codegen.model.parameters import is_inferred
from opwright.codegen.model.type_variables import TypeVariable
from opwright.codegen.model.values import Tensor

VERSION = 1  # rises if a field goes or changes its meaning


def json_text(library: Library) -> str:
    """The whole model, as JSON text."""
    endpoints = defaultdict(list)
    for each in library.endpoints:
        endpoints[each.op.name].append(_fields(each, "group name method"))
    ops = [{**_op(op), "endpoints": endpoints[op.name]} for op in library.ops]
    document = {"version": VERSION, "ops": ops}
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def _op(op: Op) -> dict[str, Any]:
    definition = op.definition
    return {
        **_fields(op, "name class_name group family methods summary description"),
        "inputs": [_arg(arg) for arg in op.inputs],
        "outputs": [_arg(arg) for arg in op.outputs],
        "attrs": [_attr(attr, op) for attr in op.attrs],
        "type_variables": [_type_variable(each) for each in op.type_variables],
        "parameters": [member.name for member in op.parameters],
        **_fields(definition, "source is_stateful is_composite superseded_by examples"),
        **_fields(definition, "aliases equivalents since"),
        "raises": [asdict(each) for each in definition.raises],
        "deprecation": definition.deprecation and asdict(definition.deprecation),
    }


def _arg(arg: ArgDef) -> dict[str, Any]:
    return {
        **_fields(arg, "name public_name description dtype type_attr type_list_attr"),
        **_fields(arg, "number_attr is_list is_ref is_optional is_rng is_saved"),
        "is_differentiable": arg.is_differentiable,
        "default": _value(arg.default.data) if arg.default else None,
    }


def _attr(attr: AttrDef, op: Op) -> dict[str, Any]:
    return {
        **_fields(attr, "name public_name description kind item_kind is_list"),
        **_fields(attr, "is_optional allows_scalar real_of complex_of dtype is_enum"),
        "is_inferred": is_inferred(attr, op.definition),
        "has_default": attr.default is not None or attr.is_optional,
        "default": _value(attr.default.data) if attr.default else None,
        "allowed": _value(attr.allowed),
        "minimum": attr.minimum if attr.has_minimum else None,
    }


def _type_variable(variable: TypeVariable) -> dict[str, Any]:
    return {
        **_fields(variable, "name dtypes dtype_class default is_inferred is_shared"),
        "inputs": [arg.name for arg in variable.inputs],
        "outputs": [arg.name for arg in variable.outputs],
    }


def _fields(holder: object, names: str) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in names.split()}


def _value(value: Any) -> Any:
    if isinstance(value, Tensor):
        return {name: _value(each) for name, each in value._asdict().items()}
    if isinstance(value, tuple):
        return [_value(item) for item in value]
    if isinstance(value, complex):
        return _value((value.real, value.imag))
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value
