"""Writes an OpDef as a person would: compact, with prose in heredocs."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import Message

from opwright.opdefs.schema.op_def_pb2 import OpDef

_WIDTH = 88
_INDENT = "  "
_PROSE = ("summary", "description", "example", "when", "explanation")
_ORDER: Mapping[str, tuple[str, ...]] = {
    "OpDef": ("name", "summary", "description", "input_arg", "output_arg", "attr"),
    "ArgDef": ("name", "type", "type_attr", "type_list_attr", "number_attr", "is_ref"),
    "AttrDef": ("name", "type", "optional", "has_minimum", "minimum", "default_value"),
}


def op_text(op: OpDef, blanks: bool = False) -> str:
    """Formats an `op { }` block. `blanks` adds empty docs for the user to fill in."""
    inferred = {
        name
        for arg in op.input_arg
        for name in (arg.type_attr, arg.type_list_attr, arg.number_attr)
    }
    lines = _Printer(inferred if blanks else None).block("op", op, "")
    return "\n".join(lines) + "\n"


class _Printer:
    def __init__(self, needs_no_docs: set[str] | None) -> None:
        self._needs_no_docs = needs_no_docs

    def block(self, name: str, message: Message, margin: str) -> Iterator[str]:
        """Yields a message's lines. In nested messages, short fields share a line."""
        yield f"{margin}{name} {{"
        inner, shared = margin + _INDENT, ""
        for field, value in self._fields(message):
            text = self._one_line(field, value)
            stands_alone = not margin or field.name in _PROSE or not _fits(inner, text)
            if shared and (stands_alone or not _fits(f"{inner}{shared} ", text)):
                yield inner + shared
                shared = ""
            if not _fits(inner, text):
                yield from self._spread(field, value, inner)
            elif stands_alone:
                yield inner + text
            else:
                shared = f"{shared} {text}".lstrip()
        if shared:
            yield inner + shared
        yield f"{margin}}}"

    def _fields(self, message: Any) -> list[tuple[Any, Any]]:
        """Each value with its field. Repeated numbers and dtypes stay one list."""
        kind, fields = message.DESCRIPTOR.name, dict(message.ListFields())
        if (blank := self._blank_field(message)) is not None:
            fields.setdefault(message.DESCRIPTOR.fields_by_name[blank], "")
        first = _ORDER.get(kind, ())
        order = {name: place for place, name in enumerate(first)}

        def rank(field: Any) -> int:
            return order.get(field.name, len(first) + (field.name in _PROSE))

        pairs: list[tuple[Any, Any]] = []
        for field in sorted(fields, key=rank):
            value = fields[field]
            if isinstance(value, Mapping):
                entry = value.GetEntryClass()  # type: ignore[attr-defined]
                pairs += ((field, entry(key=k, value=value[k])) for k in sorted(value))
            elif field.is_repeated and (field.message_type or field.name in _PROSE):
                pairs += ((field, item) for item in value)
            else:
                pairs.append((field, list(value) if field.is_repeated else value))
        return pairs

    def _blank_field(self, message: Any) -> str | None:
        if self._needs_no_docs is None:
            return None
        if isinstance(message, OpDef.AttrDef):
            is_derived = message.real_of or message.complex_of
            is_inferred = is_derived or message.name in self._needs_no_docs
            return None if is_inferred else "description"
        if isinstance(message, OpDef.ArgDef):
            return "description"
        return "summary" if isinstance(message, OpDef) else None

    def _one_line(self, field: Any, value: Any) -> str:
        """Formats a field on one line. Multi-line prose gives a newline instead."""
        if isinstance(value, Message):
            inside = " ".join(self._one_line(*each) for each in self._fields(value))
            return f"{field.name} {{ {inside} }}" if inside else f"{field.name} {{}}"
        if isinstance(value, list):
            return f"{_name(field)}: [{', '.join(_scalar(field, v) for v in value)}]"
        return "\n" if _is_heredoc(field, value) else _assignment(field, value)

    def _spread(self, field: Any, value: Any, margin: str) -> Iterator[str]:
        if field.name == "allowed_values" and value.list.type:
            first, *words = re.split(" (?!})", self._one_line(field, value))
            yield from _filled(margin + first, words, margin + _INDENT)
        elif isinstance(value, Message):
            yield from self.block(field.name, value, margin)
        elif _is_heredoc(field, value):
            tag = "END"
            while re.search(rf"^{tag}", value, re.MULTILINE):
                tag += "_"
            yield f"{margin}{field.name}: <<{tag}\n{value}\n{tag}"
        elif isinstance(value, list):
            items = [f"{_scalar(field, item)}," for item in value]
            items[0] = f"[{items[0]}"
            items[-1] = items[-1].removesuffix(",") + "]"
            yield from _filled(f"{margin}{_name(field)}:", items, margin + _INDENT)
        elif isinstance(value, str):
            room = _WIDTH - len(f'{margin}{field.name}: ""')
            parts = re.findall(rf"(?s).{{1,{room - 1}}}(?: |\Z)|.[^ ]* ?", value)
            yield margin + _assignment(field, parts[0] if parts else "")
            yield from (margin + _INDENT + _scalar(field, part) for part in parts[1:])
        else:
            yield margin + _assignment(field, value)


def _fits(margin: str, text: str) -> bool:
    return len(margin) + len(text) <= _WIDTH and "\n" not in text


def _is_heredoc(field: Any, value: Any) -> bool:
    is_prose = field.name in _PROSE and "\n" in value
    return is_prose and not re.search("[\0-\b\v-\x1f\ufeff]", value)


def _assignment(field: Any, value: Any) -> str:
    return f"{_name(field)}: {_scalar(field, value)}"


def _name(field: Any) -> str:
    """The name of a field in text, where a double is written as `f`."""
    return "f" if field.name == "d" else str(field.name)


def _scalar(field: Any, value: Any) -> str:
    text: Any = io.StringIO()
    text_format.PrintFieldValue(field, value, text, as_utf8=True)
    # Between double quotes, an apostrophe needs no backslash.
    return re.sub(r"\\(.)", lambda m: "'" if m[1] == "'" else m[0], text.getvalue())


def _filled(line: str, words: list[str], margin: str) -> Iterator[str]:
    for word in words:
        if _fits(f"{line} ", word):
            line += f" {word}"
        else:
            yield line
            line = margin + word
    yield line
