"""Attr values, to and from AttrValue messages."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opwright.opdefs.schema.attr_value_pb2 import AttrValue, NameAttrList
from opwright.runtime.formats import tensors
from opwright.runtime.ops.signature import Attr
from opwright.runtime.values.errors import InvalidArgumentError

_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_READERS: dict[str, Callable[[Any], Any]] = {
    "s": lambda text: text.decode(errors="surrogateescape"),
    "type": tensors.read_dtype,
    "shape": tensors.read_shape,
    "tensor": tensors.read_tensor,
}
_WRITERS: dict[str, Callable[[Any], Any]] = {
    "s": lambda text: text.encode(errors="surrogateescape"),
    "type": tensors.write_dtype,
    "shape": tensors.write_shape,
    "tensor": tensors.write_tensor,
}


def read(
    proto: AttrValue,
    find_function: Callable[[NameAttrList], Any],
    attr: Attr | None = None,
) -> Any:
    """The value in `proto`, which must be of the kind that any `attr` declares."""
    field = proto.WhichOneof("value")
    is_list = field == "list" or (field is None and attr is not None and attr.is_list)
    filled = [each.name for each, _ in proto.list.ListFields()] if is_list else [field]
    if attr is not None:
        wanted = _FIELDS.get(attr.item_kind, attr.item_kind)
        if is_list != attr.is_list or set(filled) - {wanted}:
            raise InvalidArgumentError(f"must hold a value of type {attr.kind}")
    if not filled or filled[0] is None:
        return () if is_list else None
    convert = {**_READERS, "func": find_function}.get(filled[0], lambda item: item)
    if is_list:
        return tuple(map(convert, getattr(proto.list, filled[0])))
    return convert(getattr(proto, filled[0]))


def write(
    value: Any, attr: Attr, name_function: Callable[[Any], NameAttrList]
) -> AttrValue:
    """The message for the `value` of `attr`."""
    field = _FIELDS.get(attr.item_kind, attr.item_kind)
    convert = {**_WRITERS, "func": name_function}.get(field, lambda item: item)
    if attr.is_list:
        items: dict[str, Any] = {field: list(map(convert, value))}
        return AttrValue(list=AttrValue.ListValue(**items))
    return AttrValue(**{field: convert(value)})
