"""Turns a source into protobuf messages, each of which knows where it came from."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from google.protobuf import message, text_format

from opwright.codegen import limits, outline
from opwright.codegen.cache import Cache
from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices
from opwright.codegen.outline import Block, FieldPath
from opwright.codegen.sources import Source

M = TypeVar("M", bound=message.Message)

_NO_FIELD = re.compile(r'Message type "([\w.]+)" has no field named "(.*)"')
_NO_ENUM_VALUE = re.compile(r'Enum type "([\w.]+)" has no value named (.*)\.')
_TWICE = re.compile(r'should not have multiple "(\w+)" fields')
_FIELD_HINTS = {
    "op": "is a } missing above?",
    "graph_op_name": "this looks like an overlay, which goes under --api-defs",
}


@dataclass(frozen=True)
class Origin:
    """Where a message, or a field of one, was written. Lines are found on demand."""

    block: Block
    path: FieldPath = ()

    def field(self, name: str, index: int = 0) -> Origin:
        """The origin of a field of this message; `index` picks a repeated one."""
        return Origin(self.block, (*self.path, (name, index)))

    @cached_property
    def location(self) -> Location:
        """The place of the field or, if it was left out, of the message around it."""
        if not self.block.text:
            return Location(self.block.file)
        starts = {each.path: each.start for each in outline.fields(self.block.text)}
        enclosing = (self.path[:length] for length in range(len(self.path), 0, -1))
        first = min(starts.values(), default=0)
        return self.block.location(
            next((starts[p] for p in enclosing if p in starts), first)
        )

    def finding(self, rule: Rule, text: str, warning: bool = False) -> Finding:
        """A finding at this place."""
        return Finding(self.location, rule, text, warning)


def parse(
    source: Source,
    list_type: type[message.Message],
    item_type: type[M],
    findings: list[Finding],
    cache: Cache,
) -> Iterator[tuple[M, Origin]]:
    """The `op` entries of a `list_type`, or the one bare item that `source` holds."""
    try:
        if isinstance(source.content, bytes):
            origin = Origin(Block(source.file))
            for item in _parse_binary(
                source.content, source.file, list_type, item_type
            ):
                yield item, origin
            return
        text = re.sub(r"\r\n?", "\n", source.content.removeprefix("\ufeff"))
        whole = outline.expand_heredocs(Block(source.file, text))
        blocks = outline.split_blocks(whole)
    except BadInput as error:
        findings += error.findings
        return
    if whole.first_token() in item_type.DESCRIPTOR.fields_by_name:
        if bare := _parse_block(whole, item_type, findings, cache):
            yield bare, Origin(whole)
        return
    for block in blocks:
        entries: Any = _parse_block(block, list_type, findings, cache)
        for index, item in enumerate(entries.op if entries else ()):
            yield item, Origin(block).field("op", index)


def _parse_binary(
    data: bytes, file: str, list_type: type[Any], item_type: type[M]
) -> list[M]:
    try:
        return list(list_type.FromString(data).op)
    except message.DecodeError:
        pass
    try:
        return [item_type.FromString(data)]
    except message.DecodeError:
        text = (
            f"this is not a binary {list_type.__name__}; if it is text, end its name "
            "in .pbtxt"
        )
        raise BadInput(Finding(Location(file), Rule.SYNTAX, text)) from None


def _parse_block(
    block: Block, message_type: type[M], findings: list[Finding], cache: Cache
) -> M | None:
    """The block's message, or None after reporting each of its errors."""
    key = cache.key(message_type.__name__, block.text)
    if (known := cache.get(key)) is not None:
        return message_type.FromString(known)
    for attempt in range(limits.SYNTAX_ERRORS):
        try:
            with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
                parsed = text_format.Parse(block.text, message_type())
        except (text_format.ParseError, ValueError) as error:
            offset = _offset_of(error, block.text)
            rule, text = _explain(error, message_type)
            culprit = _field_at(block.text, offset)
            if culprit and rule is Rule.UNKNOWN_FIELD:
                offset = culprit.start
            findings.append(Finding(block.location(offset), rule, text))
            if culprit is None or rule is Rule.SYNTAX:
                return None
            block = _without(block, culprit)
        else:
            if attempt:
                return None
            cache.put(key, parsed.SerializeToString())
            return parsed
    return None


def _offset_of(error: Exception, text: str) -> int:
    if not isinstance(error, text_format.ParseError) or not error.GetLine():
        return len(text) - len(text.lstrip())
    above = text.split("\n")[: (error.GetLine() or 1) - 1]
    offset = sum(len(line) + 1 for line in above) + (error.GetColumn() or 1) - 1
    return min(offset, len(text.rstrip()))


def _field_at(text: str, offset: int) -> outline.Field | None:
    return next((f for f in outline.fields(text) if f.start <= offset < f.end), None)


def _without(block: Block, field: outline.Field) -> Block:
    """Blanks a field, so that the parser gets to the next error."""
    text = block.text
    blank = re.sub(r"[^\n]", " ", text[field.start : field.end])
    before, after = text[: field.start], text[field.end :]
    if after.lstrip().startswith("]"):  # a list may not end in a comma
        before = re.sub(r",(\s*)\Z", r" \1", before)
    return replace(block, text=before + blank + after)


def _explain(error: Exception, root: type[message.Message]) -> tuple[Rule, str]:
    """Rewords protobuf's error, which names neither near misses nor what is allowed."""
    text = re.sub(r"(?s)^\d+(:\d+)? : ('.*?': )?", "", str(error))
    pool = root.DESCRIPTOR.file.pool
    if found := _NO_FIELD.search(text):
        holder, name = pool.FindMessageTypeByName(found[1]), found[2]
        hint = _FIELD_HINTS.get(name) or choices(name, holder.fields_by_name)
        rule = Rule.SYNTAX if name in _FIELD_HINTS else Rule.UNKNOWN_FIELD
        return rule, f"{holder.name} has no field {name!r}; {hint}"
    if found := _NO_ENUM_VALUE.search(text):
        enum, name = pool.FindEnumTypeByName(found[1]), found[2]
        allowed = [v.name for v in enum.values[1:] if not v.name.endswith("_REF")]
        return Rule.BAD_VALUE, f"{name} is not a {enum.name}; {choices(name, allowed)}"
    if found := _TWICE.search(text):
        return Rule.BAD_VALUE, f"{found[1]!r} is given twice, and takes one value"
    return Rule.SYNTAX, (text[:1].lower() + text[1:200]).rstrip(". ")
