"""Turns definitions back into messages, with only the fields that TensorFlow has."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any

from opwright.codegen.frontends.opdef.values import STORAGE
from opwright.codegen.model.definitions import Arg, Attr, Definition
from opwright.codegen.model.values import FIELD_OF_KIND, Tensor
from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.dtypes import FAMILIES, to_enum_name
from opwright.opdefs.schema.op_def_pb2 import OpDef, OpList

_OUR_FIRST_FIELD = 1000


def op_list(definitions: Iterable[Definition]) -> OpList:
    """The definitions, sorted by name as TensorFlow's own lists are."""
    return OpList(op=map(_op_def, sorted(definitions, key=lambda op: op.name)))


def _op_def(op: Definition) -> OpDef:
    """What the model has no field for, such as `is_commutative`, stays as written."""
    message = OpDef.FromString(op.encoded)
    for field, _ in message.ListFields():
        if field.number >= _OUR_FIRST_FIELD:
            message.ClearField(field.name)
    message.DiscardUnknownFields()
    message.name, message.is_stateful = op.name, op.is_stateful
    message.summary, message.description = op.summary, op.description
    for args, held in (
        (op.inputs, message.input_arg),
        (op.outputs, message.output_arg),
    ):
        for index, arg in enumerate(args):
            _fill(held[index] if index < len(held) else held.add(), arg)
    del message.attr[:]
    message.attr.extend(map(_attr_def, op.attrs))
    return message


def _fill(message: OpDef.ArgDef, arg: Arg) -> None:
    given = OpDef.ArgDef(
        name=arg.name,
        description=arg.description,
        type=to_enum_name(arg.dtype) if arg.dtype else None,
        type_attr=arg.type_attr,
        type_list_attr=arg.type_list_attr,
        number_attr=arg.number_attr,
        is_ref=arg.is_ref,
    )
    message.MergeFrom(given)


def _attr_def(attr: Attr) -> OpDef.AttrDef:
    kind, default, allowed = attr.item_kind, attr.default, attr.allowed_values
    return OpDef.AttrDef(
        name=attr.name,
        type=attr.kind,
        description=attr.description,
        default_value=_value(kind, default.data, attr.is_list) if default else None,
        allowed_values=_value(kind, allowed.data, is_list=True) if allowed else None,
        has_minimum=attr.has_minimum,
        minimum=attr.minimum,
    )


def _value(kind: str, data: Any, is_list: bool) -> AttrValue:
    field = FIELD_OF_KIND[kind]
    if is_list:
        return AttrValue(list={field: [_item(kind, item) for item in data]})
    return AttrValue(**{field: _item(kind, data)})


def _item(kind: str, item: Any) -> Any:
    match kind:
        case "string":
            return item.encode(errors="surrogateescape")
        case "type":
            return to_enum_name(item)
        case "shape":
            sizes = (-1 if size is None else size for size in item or ())
            return {"dim": [{"size": s} for s in sizes], "unknown_rank": item is None}
        case "tensor":
            return _tensor(item)
        case "func":
            return {"name": item}
    return item


def _tensor(tensor: Tensor) -> dict[str, Any]:
    field = "string_val" if tensor.dtype == "string" else STORAGE[tensor.dtype][0]
    values = list(tensor.values or ())
    if tensor.dtype in FAMILIES["complex"]:
        values = [part for value in values for part in (value.real, value.imag)]
    elif field == "half_val":  # which holds bits; a bfloat16 is half of a float32
        code = "<e" if tensor.dtype == "float16" else "<f"
        values = [int.from_bytes(struct.pack(code, v)[-2:], "little") for v in values]
    shape = _item("shape", tensor.shape)
    return {"dtype": to_enum_name(tensor.dtype), "tensor_shape": shape, field: values}
