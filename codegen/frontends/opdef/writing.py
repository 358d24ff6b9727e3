"""Turns definitions back into OpDef messages."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any

from opwright.codegen.frontends.opdef.values import STORAGE
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.lowering import in_tensorflow_terms
from opwright.codegen.model.values import FIELD_OF_KIND, Tensor, TypedValue
from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.dtypes import FAMILIES, to_enum_name
from opwright.opdefs.schema.op_def_pb2 import OpDef, OpList

_OUR_FIRST_FIELD = 1000


def op_list(definitions: Iterable[Definition]) -> OpList:
    """The definitions with only TensorFlow's fields, sorted as its own lists are."""
    ordered = sorted(definitions, key=lambda op: op.name)
    return OpList(op=(_shared_fields(in_tensorflow_terms(op)) for op in ordered))


def op_def(op: Definition) -> OpDef:
    """The whole definition, with opwright's own fields."""
    message = _shared_fields(op)
    own = OpDef(
        example=op.examples,
        raises=[{"error": each.error, "when": each.when} for each in op.raises],
        composite=op.is_composite,
        endpoint=op.endpoints,
        superseded_by=op.superseded_by,
        alias=op.aliases,
        equivalent=op.equivalents,
        since=op.since,
    )
    if (notice := op.deprecation) and not notice.version:
        own.deprecated.replacement = notice.replacement
        own.deprecated.explanation = notice.explanation
    message.MergeFrom(own)
    return message


def _shared_fields(op: Definition) -> OpDef:
    """Builds the OpDef, and keeps fields the model lacks, such as `is_commutative`."""
    message = OpDef.FromString(op.encoded)
    for holder in (message, *message.input_arg, *message.output_arg):
        for field, _ in holder.ListFields():
            if field.number >= _OUR_FIRST_FIELD:
                holder.ClearField(field.name)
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


def _fill(message: OpDef.ArgDef, arg: ArgDef) -> None:
    given = OpDef.ArgDef(
        name=arg.name,
        description=arg.description,
        type=to_enum_name(arg.dtype) if arg.dtype else None,
        type_attr=arg.type_attr,
        type_list_attr=arg.type_list_attr,
        number_attr=arg.number_attr,
        is_ref=arg.is_ref,
        optional=arg.is_optional,
        default_value=_value(arg.default.kind, arg.default) if arg.default else None,
        rng=arg.is_rng,
        saved=arg.is_saved,
        non_differentiable=not arg.is_differentiable,
    )
    message.MergeFrom(given)


def _attr_def(attr: AttrDef) -> OpDef.AttrDef:
    kind, default, allowed = attr.item_kind, attr.default, attr.allowed_values
    return OpDef.AttrDef(
        name=attr.name,
        type=attr.kind,
        description=attr.description,
        default_value=_value(kind, default) if default else None,
        allowed_values=_value(kind, allowed) if allowed else None,
        has_minimum=attr.has_minimum,
        minimum=attr.minimum,
        optional=attr.is_optional,
        allows_scalar=attr.allows_scalar,
        real_of=attr.real_of,
        complex_of=attr.complex_of,
        dtype=to_enum_name(attr.dtype) if attr.dtype else None,
    )


def _value(item_kind: str, value: TypedValue) -> AttrValue:
    field = FIELD_OF_KIND[item_kind]
    if value.is_scalar:
        return AttrValue(**{field: _item(item_kind, value.data)})
    return AttrValue(list={field: [_item(item_kind, item) for item in value.data]})


def _item(kind: str, item: Any) -> Any:
    match kind:
        case "string":
            return item.encode(errors="surrogateescape")
        case "complex":
            return {"real": item.real, "imag": item.imag}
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
