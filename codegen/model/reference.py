"""What the docs say about an op. Its docstring and its page are both made from this."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeAlias

from opwright.codegen.model.definitions import (
    ArgDef,
    AttrDef,
    Definition,
    Deprecation,
    Raises,
)
from opwright.opdefs.schema.dtypes import NAMES, UNSUPPORTED

# Gives the text of an attr's default, or of one of its allowed values.
Spelling: TypeAlias = Callable[[AttrDef, Any], str]
# Pairs of a type attr and an allowed dtype for which the op has no kernel.
Unserved: TypeAlias = Collection[tuple[str, str]]


@dataclass(frozen=True)
class TensorEntry:
    """An input or output, under a target's name for it."""

    name: str
    description: str
    dtypes: tuple[str, ...]  # those allowed; empty if any is
    type_attr: str  # the attr that stands for the dtype, or for a mixed list's dtypes
    same_as: str  # an earlier parameter that gives the dtype
    is_list: bool
    is_mixed: bool  # a list whose tensors may differ in dtype
    length_attr: str
    is_ref: bool
    unsupported: tuple[str, ...]  # those of `dtypes` that no kernel computes with
    is_optional: bool = False
    default: str | None = None
    is_rng: bool = False
    is_differentiable: bool = True
    precision_of: str = ""  # the parameter whose precision the dtype has


@dataclass(frozen=True)
class AttrEntry:
    """An attr, with its name and values as a target spells them."""

    name: str
    description: str
    kind: str
    allowed: tuple[str, ...]
    minimum: int | None
    default: str | None
    is_parameter: bool  # if not, the inputs determine it
    unsupported: tuple[str, ...]  # the allowed dtypes that no kernel computes with
    is_optional: bool = False  # it may be None
    allows_scalar: bool = False
    dtype: str = ""  # of a tensor attr

    @property
    def kinds(self) -> list[str]:
        """What a value may be, such as "int", "list(int)" and "None"."""
        scalar = [self.kind[len("list(") : -1]] if self.allows_scalar else []
        own = f"{self.dtype} {self.kind}".lstrip()
        return [*scalar, own, *(["None"] if self.is_optional else [])]


@dataclass(frozen=True)
class Passage:
    """A part of an example: doctest statements with their results, or prose."""

    text: str
    is_code: bool


@dataclass(frozen=True)
class OpDocs:
    """The docs of an op. The prose is the author's Markdown, not yet escaped."""

    summary: str
    description: str
    deprecation: Deprecation | None
    superseded_by: str
    inputs: tuple[TensorEntry, ...]
    attrs: tuple[AttrEntry, ...]
    outputs: tuple[TensorEntry, ...]
    parameters: tuple[TensorEntry | AttrEntry, ...]  # those two, in a call's order
    raises: tuple[Raises, ...]
    examples: tuple[tuple[Passage, ...], ...]


def reference_of(
    op: Definition,
    parameters: Mapping[str, ArgDef | AttrDef],
    outputs: Mapping[str, ArgDef],
    spell: Spelling,
    unserved: Unserved = (),
) -> OpDocs:
    """The docs of `op`, whose parameters and outputs a target has named."""
    givers: dict[str, str] = {}  # type attr -> the first parameter that has its dtype
    inputs, attrs = [], []
    for name, member in parameters.items():
        if isinstance(member, ArgDef):
            inputs.append(_tensor_entry(name, member, op, givers, spell, unserved))
            givers.setdefault(member.type_attr or member.type_list_attr, name)
        else:
            attrs.append(_attr_entry(name, member, spell, unserved, is_parameter=True))
            givers.setdefault(member.name, name)
    by_name: dict[str, TensorEntry | AttrEntry] = {e.name: e for e in inputs}
    by_name |= {entry.name: entry for entry in attrs}
    inferred = (attr for attr in op.attrs if attr not in parameters.values())
    attrs += (
        _attr_entry(attr.name, attr, spell, unserved, is_parameter=False)
        for attr in inferred
    )
    summary, description = summary_and_description(op)
    return OpDocs(
        summary=summary,
        description=description,
        deprecation=op.deprecation,
        superseded_by=op.superseded_by,
        inputs=tuple(inputs),
        attrs=tuple(attrs),
        outputs=tuple(
            _tensor_entry(name, arg, op, givers, spell, unserved)
            for name, arg in outputs.items()
        ),
        parameters=tuple(by_name[name] for name in parameters),
        raises=op.raises,
        examples=tuple(map(passages, op.examples)),
    )


def summary_and_description(op: Definition) -> tuple[str, str]:
    """The one-line summary, completed if it runs on into the description."""
    summary, description = op.summary.strip(), op.description.strip("\n").rstrip()
    if summary and not summary.endswith((".", "!", "?")) and description[:1].islower():
        end = re.search(r"(?<=[.!?])\s+|\n\n|\Z", description)
        cut = end.end() if end else 0
        summary, description = f"{summary} {description[:cut]}", description[cut:]
    # The lookbehind keeps this linear in a long run of spaces.
    one_line = re.sub(r"(?<!\s)\s*\n\s*", " ", summary).strip()
    return one_line or f"The `{op.name}` op.", description


def deprecation_warning(op: Definition) -> str | None:
    """What the DeprecationWarning says."""
    if (notice := op.deprecation) is None:
        return None
    advice = f"; use {notice.replacement} instead" if notice.replacement else ""
    return " ".join(f"{op.name} is deprecated{advice}. {notice.explanation}".split())


def passages(example: str) -> tuple[Passage, ...]:
    """Splits doctest text into code and prose. Code runs from `>>>` to a blank line."""
    marked, is_code = [], False
    for line in example.split("\n"):
        if line.strip():
            is_code = is_code or line.lstrip().startswith(">>>")
            marked.append((is_code, line))
        elif marked:
            is_code = False
            marked.append((marked[-1][0], ""))
    return tuple(
        Passage("\n".join(line for _, line in lines).rstrip(), is_code)
        for is_code, lines in groupby(marked, key=lambda each: each[0])
    )


def _tensor_entry(
    name: str,
    arg: ArgDef,
    op: Definition,
    givers: dict[str, str],
    spell: Spelling,
    unserved: Unserved,
) -> TensorEntry:
    type_attr = arg.type_attr or arg.type_list_attr
    dtypes = _allowed(op.attr(type_attr), unserved) if type_attr else (arg.dtype,)
    source = op.attr(type_attr).precision_of if type_attr else ""
    default = arg.default and spell(AttrDef(name, arg.default.kind), arg.default.data)
    return TensorEntry(
        name=name,
        description=arg.description.strip(),
        dtypes=dtypes,
        type_attr=type_attr,
        same_as=givers.get(type_attr, "") if type_attr else "",
        is_list=arg.is_list,
        is_mixed=bool(arg.type_list_attr),
        length_attr=arg.number_attr,
        is_ref=arg.is_ref,
        unsupported=_unsupported(type_attr, dtypes, unserved),
        is_optional=arg.is_optional,
        default=default or None,
        is_rng=arg.is_rng,
        is_differentiable=arg.is_differentiable,
        precision_of=givers.get(source, source) if source else "",
    )


def _attr_entry(
    name: str, attr: AttrDef, spell: Spelling, unserved: Unserved, is_parameter: bool
) -> AttrEntry:
    allowed = _allowed(attr, unserved)
    default = spell(attr, attr.default.data) if attr.default else None
    return AttrEntry(
        name=name,
        description=attr.description.strip(),
        kind=attr.kind,
        allowed=tuple(spell(attr, value) for value in allowed),
        minimum=attr.minimum if attr.has_minimum else None,
        default="None" if default is None and attr.is_optional else default,
        is_parameter=is_parameter,
        unsupported=(
            _unsupported(attr.name, allowed, unserved)
            if attr.item_kind == "type"
            else ()
        ),
        is_optional=attr.is_optional,
        allows_scalar=attr.allows_scalar,
        dtype=attr.dtype,
    )


def _allowed(attr: AttrDef, unserved: Unserved) -> tuple[Any, ...]:
    """The allowed values. If any dtype is allowed, those that have a kernel."""
    served = tuple(name for name in NAMES if (attr.name, name) not in unserved)
    return attr.allowed or (served if len(served) < len(NAMES) else ())


def _unsupported(
    attr: str, dtypes: tuple[str, ...], unserved: Unserved
) -> tuple[str, ...]:
    return tuple(n for n in dtypes if n in UNSUPPORTED or (attr, n) in unserved)
