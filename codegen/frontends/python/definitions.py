"""Converts what `@ow.op` read from a function to a definition."""

from __future__ import annotations

import enum
import inspect
import sys
from dataclasses import dataclass, replace
from typing import Any

from opwright.codegen.findings import Location
from opwright.codegen.frontends.python.markup import markdown
from opwright.codegen.model.definitions import (
    ArgDef,
    AttrDef,
    Definition,
    Deprecation,
    Raises,
)
from opwright.codegen.model.origin import Origin, SimpleOrigin
from opwright.codegen.model.values import Tensor, TypedValue
from opwright.runtime.authoring.reading.function import (
    FunctionSignature,
    span_of,
)
from opwright.runtime.ops import signature as runtime

_KIND_OF_NUMBER = {bool: "bool", int: "int", float: "double", complex: "complex"}


@dataclass(frozen=True)
class FunctionOrigin(SimpleOrigin):
    """The `def`, and the line above each example of its docstring."""

    examples: tuple[int, ...] = ()

    def field(self, name: str, index: int = 0) -> Origin:
        if name == "example" and index < len(self.examples):
            return SimpleOrigin(replace(self.start, line=self.examples[index]))
        return self


def definition_of(op: Any) -> Definition:
    """The definition of a function that `@ow.op` decorates. It is not yet validated."""
    signature: FunctionSignature = op.__op_type__.signature
    options, docs = op.__op_options__, signature.docs
    described = {name: markdown(text) for name, text in docs.parameters.items()}
    # The runtime adds these to every signature itself.
    presence_attrs = {arg.presence_attr for arg in signature.inputs if arg.optional}
    notice = getattr(op, "__deprecated__", docs.deprecation)  # also above `@ow.op`
    return Definition(
        name=signature.name,
        origin=_origin(signature),
        inputs=tuple(_arg(a, described.get(a.name, "")) for a in signature.inputs),
        outputs=tuple(
            _arg(arg, markdown(entry.text))
            for arg, entry in zip(signature.outputs, docs.results, strict=True)
        ),
        attrs=tuple(
            _attr(attr, described.get(name, ""), signature.python_types.get(name))
            for name, attr in signature.attrs.items()
            if name not in presence_attrs
        ),
        summary=markdown(docs.summary),
        description=markdown(docs.description),
        examples=tuple(map(_example, docs.examples)),
        raises=tuple(Raises(error, markdown(when)) for error, when in docs.raises),
        deprecation=None if notice is None else Deprecation(markdown(notice)),
        superseded_by=options.superseded_by or "",
        aliases=tuple(options.aliases),
        equivalents=tuple(options.equivalents),
        since=options.since or docs.since,
        is_stateful=signature.stateful,
        is_composite=signature.composite,
        endpoints=tuple(options.endpoints),
        function_parameters=_parameter_names(signature),
    )


def _origin(signature: FunctionSignature) -> FunctionOrigin:
    span = span_of(signature.written)
    lines = [line.strip() for line in span.lines]
    openings = (each.partition("\n")[0].strip() for each in signature.docs.examples)
    above = (lines.index(each) - 1 if each in lines else 0 for each in openings)
    return FunctionOrigin(
        Location(span.file, span.line, span.column),
        end_line=span.line + len(lines) - 1 if lines else 0,
        examples=tuple(span.line + offset for offset in above),
    )


def _parameter_names(signature: FunctionSignature) -> tuple[str, ...]:
    parameters = inspect.signature(signature.written).parameters
    count = sum(each.kind is not each.KEYWORD_ONLY for each in parameters.values())
    return (*list(parameters)[:count], "*", *list(parameters)[count:])


def _example(text: str) -> str:
    """Converts the prose of an example, and leaves its statements alone."""
    paragraphs = text.split("\n\n")
    if ">>>" not in text:
        return markdown(text)
    return "\n\n".join(p if ">>>" in p else markdown(p) for p in paragraphs)


def _arg(arg: runtime.Arg, description: str) -> ArgDef:
    kind = _KIND_OF_NUMBER.get(type(arg.default), "tensor")
    return ArgDef(
        name=arg.name,
        description=description,
        dtype=arg.dtype or "",
        type_attr=arg.type_attr or "",
        number_attr=arg.number_attr or "",
        is_optional=arg.optional,
        default=None if arg.default is None else TypedValue(kind, _data(arg.default)),
        is_rng=arg.rng,
        is_saved=arg.saved,
        is_differentiable=arg.differentiable,
    )


def _attr(attr: runtime.Attr, description: str, python_type: type | None) -> AttrDef:
    is_enum, default = isinstance(python_type, enum.EnumType), None
    if attr.default is not runtime.REQUIRED:
        is_bare = attr.allows_scalar and not isinstance(attr.default, tuple)
        default = TypedValue(
            attr.item_kind if is_bare else attr.kind, _data(attr.default)
        )
    allowed = TypedValue(f"list({attr.item_kind})", attr.allowed)
    return AttrDef(
        name=attr.name,
        kind=attr.kind,
        description=description,
        default=None if attr.optional and attr.default is None else default,
        allowed_values=allowed if attr.allowed else None,
        has_minimum=attr.minimum is not None,
        minimum=attr.minimum or 0,
        is_optional=attr.optional,
        allows_scalar=attr.allows_scalar,
        real_of=attr.real_of or "",
        complex_of=attr.complex_of or "",
        dtype=attr.dtype or "",
        is_enum=is_enum,
        enum_class=_import_path(python_type) if is_enum else "",
        numpy_type=python_type.__name__ if python_type and not is_enum else "",
    )


def _import_path(cls: Any) -> str:
    """The dotted name of a class at the top level of a module; otherwise empty."""
    is_found = getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls
    return f"{cls.__module__}.{cls.__name__}" if is_found else ""


def _data(value: Any) -> Any:
    if isinstance(value, runtime.TensorDefault):
        return Tensor(*value)
    return tuple(map(_data, value)) if isinstance(value, tuple) else value
