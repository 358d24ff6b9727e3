"""The first stage: sources in, definitions and overlays out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from opwright.codegen.cache import NO_CACHE, DiskCache
from opwright.codegen.findings import Finding
from opwright.codegen.frontends.opdef.parse import parse
from opwright.codegen.frontends.opdef.values import dtype_name, read_value
from opwright.codegen.frontends.sources import Source
from opwright.codegen.model.definitions import (
    Amendment,
    ArgDef,
    AttrDef,
    Definition,
    Deprecation,
    Overlay,
    Raises,
    Visibility,
)
from opwright.codegen.model.origin import Origin
from opwright.codegen.model.values import TypedValue
from opwright.opdefs.schema.api_def_pb2 import ApiDef, ApiDefs
from opwright.opdefs.schema.op_def_pb2 import OpDef, OpList

T = TypeVar("T")

_VISIBILITIES: dict[int, Visibility] = {
    ApiDef.VISIBLE: "VISIBLE",
    ApiDef.HIDDEN: "HIDDEN",
    ApiDef.SKIP: "SKIP",
}


def read_definitions(
    sources: Iterable[Source], findings: list[Finding], cache: DiskCache = NO_CACHE
) -> list[Definition]:
    """Every OpDef that parses, not yet validated. The rest go to `findings`."""
    return [
        to_definition(op, origin, source.name)
        for source in sources
        for op, origin in parse(source, OpList, OpDef, findings, cache)
    ]


def read_overlays(
    sources: Iterable[Source], findings: list[Finding], cache: DiskCache = NO_CACHE
) -> list[Overlay]:
    """Every ApiDef that parses. The rest go to `findings`."""
    return [
        _overlay(api, origin)
        for source in sources
        for api, origin in parse(source, ApiDefs, ApiDef, findings, cache)
    ]


def to_definition(op: OpDef, origin: Origin, source: str = "") -> Definition:
    """The definition that an OpDef message holds."""
    return Definition(
        name=op.name,
        origin=origin,
        encoded=op.SerializeToString(),
        source=source,
        inputs=_read_each(_arg, op.input_arg, origin, "input_arg"),
        outputs=_read_each(_arg, op.output_arg, origin, "output_arg"),
        attrs=_read_each(_attr, op.attr, origin, "attr"),
        summary=op.summary,
        description=op.description,
        examples=tuple(op.example),
        raises=tuple(
            Raises(each.error or "InvalidArgumentError", each.when)
            for each in op.raises
        ),
        deprecation=_deprecation(op),
        superseded_by=op.superseded_by,
        aliases=tuple(op.alias),
        equivalents=tuple(op.equivalent),
        since=op.since,
        is_stateful=op.is_stateful,
        is_composite=op.composite,
        endpoints=tuple(op.endpoint),
    )


def _read_each(
    read: Callable[[Any, Origin], T], messages: Iterable[Any], at: Origin, field: str
) -> tuple[T, ...]:
    return tuple(read(each, at.field(field, i)) for i, each in enumerate(messages))


def _arg(arg: OpDef.ArgDef, at: Origin) -> ArgDef:
    return ArgDef(
        name=arg.name,
        description=arg.description,
        dtype=dtype_name(arg.type) if arg.type else "int64" if arg.rng else "",
        type_attr=arg.type_attr,
        type_list_attr=arg.type_list_attr,
        number_attr=arg.number_attr,
        is_ref=arg.is_ref,
        is_optional=arg.optional,
        default=_value(arg, "default_value", at),
        is_rng=arg.rng,
        is_saved=arg.saved,
        is_differentiable=not arg.non_differentiable,
    )


def _attr(attr: OpDef.AttrDef, at: Origin) -> AttrDef:
    item_kind = attr.type.removeprefix("list(").removesuffix(")")
    return AttrDef(
        name=attr.name,
        kind=attr.type,
        description=attr.description,
        default=_value(attr, "default_value", at, item_kind),
        allowed_values=_value(attr, "allowed_values", at, item_kind),
        has_minimum=attr.has_minimum,
        minimum=attr.minimum,
        is_optional=attr.optional,
        allows_scalar=attr.allows_scalar,
        real_of=attr.real_of,
        complex_of=attr.complex_of,
        dtype=dtype_name(attr.dtype) if attr.dtype else "",
    )


def _value(
    holder: Any, field: str, at: Origin, item_kind: str = ""
) -> TypedValue | None:
    if not holder.HasField(field):
        return None
    value = read_value(getattr(holder, field), at.field(field), item_kind == "float")
    return value.as_kind(item_kind)


def _attr_amendment(attr: ApiDef.Attr, at: Origin) -> Amendment:
    default = _value(attr, "default_value", at)
    return Amendment(attr.name, attr.rename_to, attr.description, default)


def _deprecation(op: OpDef) -> Deprecation | None:
    if not (op.HasField("deprecated") or op.HasField("deprecation")):
        return None
    return Deprecation(
        explanation=op.deprecated.explanation or op.deprecation.explanation,
        replacement=op.deprecated.replacement,
        version=op.deprecation.version,
    )


def _overlay(api: ApiDef, origin: Origin) -> Overlay:
    return Overlay(
        name=api.graph_op_name,
        origin=origin,
        inputs=tuple(Amendment(a.name, a.rename_to, a.description) for a in api.in_arg),
        outputs=tuple(
            Amendment(a.name, a.rename_to, a.description) for a in api.out_arg
        ),
        attrs=_read_each(_attr_amendment, api.attr, origin, "attr"),
        summary=api.summary,
        description=api.description,
        description_prefix=api.description_prefix,
        description_suffix=api.description_suffix,
        deprecation_message=api.deprecation_message,
        endpoints=tuple(endpoint.name for endpoint in api.endpoint),
        visibility=_VISIBILITIES.get(api.visibility),
        arg_order=tuple(api.arg_order),
    )
