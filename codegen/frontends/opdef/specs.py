"""Signatures as TensorFlow's C++ API spells them: `x: N * T`, `k: int >= 1 = 2`.

For what only opwright has, they borrow from Python: `bias: T | None`, `Saved(T)`.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Final, Literal, NamedTuple

from google.protobuf import text_format

from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices
from opwright.codegen.frontends.opdef import outline
from opwright.codegen.model.values import FIELD_OF_KIND
from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.dtypes import NAMES, to_enum_name
from opwright.opdefs.schema.op_def_pb2 import OpDef
from opwright.opdefs.schema.types_pb2 import DataType

_DTYPES: Final[dict[str, Any]] = {
    **{name: DataType.Value(to_enum_name(name)) for name in NAMES},
    **{name: DataType.Value(f"DT_{name.upper()}") for name in ("half", "float")},
    "double": DataType.Value("DT_DOUBLE"),
}
_NUMBERS = (
    "float double int32 uint8 int16 int8 complex64 int64 qint8 quint8 qint32 bfloat16 "
    "qint16 quint16 uint16 complex128 half uint32 uint64"
)
_REALS = "float double int32 uint8 int16 int8 int64 bfloat16 uint16 half uint32 uint64"
_DTYPE_SETS: Final = {
    "numbertype": _NUMBERS,
    "numerictype": _NUMBERS,
    "realnumbertype": _REALS,
    "realnumerictype": _REALS,
    "quantizedtype": "qint8 quint8 qint32 qint16 quint16",
}
_DERIVED_DTYPES = {"real_of": "float, double", "complex_of": "complex64, complex128"}

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
# Protobuf would read 010 as octal. TensorFlow reads specs with a parser of its own.
_LEADING_ZEROS = re.compile(rf"(?P<quoted>{_QUOTED})|(?<![\w.])0+(?=[0-9])")
_ATTR = re.compile(
    rf"""\s*+(?P<name>\w++) \s*+ : \s*+
    (?: (?P<scalar>\w++) \s*+ \| \s*+ (?=list) )?
    (?P<list>list \s*+ \( \s*+)?
    (?: (?P<relation>real_of|complex_of) \( \s*+ (?P<source>\w++) \s*+ \)
      | (?P<kind>\w++) | \{{ (?P<members>(?:{_QUOTED}|[^}}'"])*+) \}} )
    (?(list) \s*+ \)) \s*+
    (?: >= \s*+ (?P<minimum>-?[0-9]{{1,18}}) \s*+ )?
    (?P<optional> \| \s*+ None \s*+ )?
    (?: = (?P<default>.*) )?""",
    re.VERBOSE | re.DOTALL,
)
_ARG = re.compile(
    r"""\s*+(?P<name>\w++) \s*+ : \s*+
    (?: (?P<mark>Ref|Saved|NonDifferentiable) \s*+ \( \s*+ )?
    (?: (?P<count>\w++) \s*+ \* \s*+ )? (?P<type>\w++)
    (?(mark) \s*+ \)) \s*+
    (?P<optional> \| \s*+ None \s*+ )?
    (?: = \s*+ (?P<default>\S++) \s*+ )?""",
    re.VERBOSE,
)


class SpecText(NamedTuple):
    """The signature of one input, output or attr, and where it was written."""

    role: Literal["input", "output", "attr"]
    text: str
    location: Location


class _BadSpec(Exception):
    pass


def add_specs(op: OpDef, specs: Sequence[SpecText]) -> Iterator[Finding]:
    """Adds each spec to `op`, or reports it. An attr may follow its args."""
    for role, text, location in sorted(specs, key=lambda spec: spec.role != "attr"):
        try:
            if role == "attr":
                op.attr.append(_attr(text))
            else:
                args = op.input_arg if role == "input" else op.output_arg
                args.append(_arg(text, op))
        except _BadSpec as error:
            yield Finding(location, Rule.BAD_SPEC, f"{role} {text[:200]!r}: {error}")
            if role == "attr" and (name := re.match(r"\s*(\w+)", text)):
                op.attr.add(name=name[1], type="type")  # avoids follow-up errors


def _attr(text: str) -> OpDef.AttrDef:
    found = _ATTR.fullmatch(text)
    if not found:
        raise _BadSpec(
            'write it as in "T: {float, double}", "k: int >= 1 = 2" or "s: list(int)"'
        )
    attr = OpDef.AttrDef(name=found["name"])
    kind, default = found["kind"], (found["default"] or "").strip()
    if relation := found["relation"]:
        setattr(attr, relation, found["source"])
        kind = _restrict(attr.allowed_values, _DERIVED_DTYPES[relation])
    elif kind is None or kind in _DTYPE_SETS:
        kind = _restrict(attr.allowed_values, found["members"] or kind or "")
    elif kind not in FIELD_OF_KIND:
        kinds = (*FIELD_OF_KIND, *_DTYPE_SETS)
        hint = f"for a dtype, write {{{kind}}}" if kind in _DTYPES else None
        raise _BadSpec(f"{kind} is no type of attr; {hint or choices(kind, kinds)}")
    attr.type = f"list({kind})" if found["list"] else kind
    if found["minimum"]:
        attr.has_minimum, attr.minimum = True, int(found["minimum"])
    if found["scalar"] not in (None, kind):
        raise _BadSpec(f'for one item or a list, write "{kind} | list({kind})"')
    attr.allows_scalar = bool(found["scalar"])
    attr.optional = bool(found["optional"]) or default == "None"
    if found["default"] is not None and default != "None":
        _set_default(attr, kind, default)
    return attr


def _restrict(allowed: AttrValue, members: str) -> str:
    """Sets the allowed values from `{...}`, and returns the attr's kind."""
    members = members.strip().removesuffix(",")
    if members.startswith(("'", '"')):
        _merge(f"list {{ s: [{members}] }}", allowed, "the allowed strings")
        return "string"
    for word in map(str.strip, members.split(",")):
        if word not in _DTYPE_SETS and word not in _DTYPES:
            hint = choices(word.removeprefix("DT_"), (*_DTYPES, *_DTYPE_SETS))
            raise _BadSpec(f"{word!r} is no dtype; {hint}")
        names = _DTYPE_SETS.get(word, word).split()
        allowed.list.type.extend(_DTYPES[name] for name in names)
    return "type"


def _set_default(attr: OpDef.AttrDef, kind: str, text: str) -> None:
    if kind == "type":  # TensorFlow takes only `DT_FLOAT` here, and people type `float`
        text = re.sub(r"\w+", lambda word: str(_DTYPES.get(word[0], word[0])), text)
    text = _LEADING_ZEROS.sub(lambda found: found["quoted"] or "", text)
    # A float is read whole too, so that `validate` sees one that is out of range.
    field = f"{'d' if kind == 'float' else FIELD_OF_KIND[kind]}: {text}"
    if attr.type == "complex":
        _set_number(attr.default_value, text, complex)
    elif attr.type == kind or (attr.allows_scalar and not text.startswith("[")):
        _merge(field, attr.default_value, f"the default, which must be one {kind}")
    elif text.startswith("[") and text.endswith("]"):
        what = f"the default, which must be a list of {kind}"
        _merge(f"list {{ {field} }}", attr.default_value, what)
    else:
        raise _BadSpec("the default of a list stands in brackets, as in [1, 2]")


def _set_number(value: AttrValue, text: str, *kinds: type) -> None:
    """Reads `text` as the first of Python's `kinds` of number that it is."""
    for kind in kinds:
        with suppress(ValueError):
            number = kind(text)
            if kind is complex:
                value.c.real, value.c.imag = number.real, number.imag
            else:
                setattr(value, "i" if kind is int else "d", number)
            return
    raise _BadSpec("the default must be a number, such as 0.5 or 1+2j")


def _merge(text: str, value: AttrValue, what: str) -> None:
    try:
        # Check the nesting limit, counting the brackets that a definition adds.
        list(outline.split_blocks(outline.Block("", "{{{{" + text)))
        with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
            text_format.Parse(text, value)
    except BadInput as error:
        raise _BadSpec(error.findings[0].message) from None
    except (text_format.ParseError, ValueError) as error:
        cause = re.sub(r"(?s)^\d+(:\d+)? : ('.*?': )?", "", str(error))
        raise _BadSpec(f"cannot read {what}: {cause[:200]}") from None


def _arg(text: str, op: OpDef) -> OpDef.ArgDef:
    found = _ARG.fullmatch(text)
    if not found:
        raise _BadSpec('write it as in "x: float", "x: T" or "xs: N * T"')
    name, count, source = found["name"], found["count"], found["type"]
    arg = OpDef.ArgDef(
        name=name,
        number_attr=count,
        is_ref=found["mark"] == "Ref",
        saved=found["mark"] == "Saved",
        non_differentiable=found["mark"] == "NonDifferentiable",
        optional=bool(found["optional"]) or found["default"] == "None",
    )
    if found["default"] not in (None, "None"):
        _set_number(arg.default_value, found["default"], int, float, complex)
    attrs = {attr.name: attr for attr in op.attr}
    if source in _DTYPES:
        arg.type = _DTYPES[source]
        op.is_stateful |= source == "resource"
    elif source == "Generator" and source not in attrs:
        arg.type, arg.rng, arg.optional = _DTYPES["int64"], True, False
    elif source not in attrs:
        hint = choices(source, (*attrs, *_DTYPES)) if len(source) > 2 else None
        hint = hint or f'declare it as in "{source}: type"'
        raise _BadSpec(f"{source} is neither a dtype nor an attr; {hint}")
    elif attrs[source].type == "list(type)":
        arg.type_list_attr = source
    else:
        arg.type_attr = source
    # A list holds at least one tensor, unless its attr says otherwise.
    length = attrs.get(arg.number_attr or arg.type_list_attr)
    if length and not length.has_minimum:
        length.has_minimum, length.minimum = True, 0 if arg.optional else 1
    return arg
