"""Attr values, to and from AttrValue messages.

What TensorFlow's attrs cannot say is spelled as `opwright export` declares it. A double
or a complex number is a tensor, an optional value is a list of none or one, and a list
has flags that say whether it stands for None or for its one item.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from opwright.opdefs.schema.attr_value_pb2 import AttrValue, NameAttrList
from opwright.runtime.formats import tensors
from opwright.runtime.ops.signature import Attr, Signature
from opwright.runtime.values.arrays import PaddedTensor
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require

_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_TENSOR_DTYPES = {"double": np.float64, "complex": np.complex128}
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


def read_all(
    protos: Mapping[str, AttrValue],
    signature: Signature,
    find_function: Callable[[NameAttrList], Any],
) -> dict[str, Any]:
    """The values of those attrs of `signature` that a node's `protos` hold."""

    def is_set(flag: str) -> bool:
        return flag not in signature.attrs and flag in protos and protos[flag].b

    attrs: dict[str, Any] = {}
    for name, attr in signature.attrs.items():
        if name not in protos:
            continue
        try:
            value = _read_declared(protos[name], attr, find_function)
        except OpError as error:
            raise error.within(f"attr {name}") from None
        # A caller in C++ may set the list and leave a flag at its default.
        length = len(value) if isinstance(value, list | tuple) else None
        if attr.allows_scalar and length == 1 and is_set(f"{name}_is_scalar"):
            value = value[0]
        elif attr.optional and length == 0 and is_set(f"{name}_is_none"):
            value = None
        attrs[name] = value
    return attrs


def _read_declared(
    proto: AttrValue, attr: Attr, find_function: Callable[[NameAttrList], Any]
) -> Any:
    kind, is_number = attr.kind, attr.item_kind in _TENSOR_DTYPES
    if attr.allows_scalar and proto.WhichOneof("value") not in ("list", "tensor"):
        # It was saved while the attr was a scalar.
        return _read_declared(proto, Attr("", attr.item_kind), find_function)
    if is_number and (
        proto.HasField("f") or proto.list.f or (attr.is_list and proto.HasField("list"))
    ):
        # It was saved while the attr was a float.
        return read(
            proto, find_function, Attr("", kind.replace(attr.item_kind, "float"))
        )
    kind = "tensor" if is_number else kind
    if attr.optional and not attr.is_list and proto.HasField("list"):
        items = read(proto, find_function, Attr("", f"list({kind})"))
        require(len(items) < 2, "must hold at most one value")
        if not items:
            return None
        value = items[0]
    else:
        value = read(proto, find_function, Attr("", kind))
    if is_number:
        require(
            len(value.shape) == attr.is_list, f"must hold a value of type {attr.kind}"
        )
        return (value.array if isinstance(value, PaddedTensor) else value).tolist()
    return value


def write_all(
    attrs: Mapping[str, Any],
    signature: Signature,
    name_function: Callable[[Any], NameAttrList],
) -> Iterator[tuple[str, AttrValue]]:
    """The name and message of each attr that a node with these `attrs` holds."""
    for name, attr in signature.attrs.items():
        value, kind, is_none = attrs[name], attr.kind, attrs[name] is None
        if attr.is_list:
            is_scalar = not (is_none or isinstance(value, tuple))
            value = () if is_none else (value,) if is_scalar else value
            if attr.optional:
                yield f"{name}_is_none", AttrValue(b=is_none)
            if attr.allows_scalar:
                yield f"{name}_is_scalar", AttrValue(b=is_scalar)
        if dtype := _TENSOR_DTYPES.get(attr.item_kind):
            value, kind = None if value is None else np.array(value, dtype), "tensor"
        if attr.optional and not attr.is_list:
            value, kind = () if is_none else (value,), f"list({kind})"
        yield name, write(value, Attr(name, kind), name_function)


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
