"""Turns a source into protobuf messages, each of which knows where it came from."""

from __future__ import annotations

import re
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from google.protobuf import message, text_format
from google.protobuf.unknown_fields import UnknownFieldSet

from opwright.codegen import limits
from opwright.codegen.cache import DiskCache
from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices
from opwright.codegen.frontends.opdef import outline
from opwright.codegen.frontends.opdef.outline import Block, FieldPath
from opwright.codegen.frontends.sources import Source
from opwright.codegen.model.origin import Origin

M = TypeVar("M", bound=message.Message)

_NO_FIELD = re.compile(r'Message type "([\w.]+)" has no field named "(.*)"')
_NO_ENUM_VALUE = re.compile(r'Enum type "([\w.]+)" has no value named (.*)\.')
_TWICE = re.compile(r'should not have multiple "(\w+)" fields')
_FIELD_HINTS = {
    "op": "is a } missing above?",
    "graph_op_name": "this looks like an overlay, which goes under --api-defs",
}
# If one of these fields is misspelled, validation would report spurious errors.
_HINTS_OF_LOST_NAMES = ("mean name?", "mean attr?", "mean graph_op_name?")


@dataclass(frozen=True)
class TextOrigin(Origin):
    """Where a message, or a field of one, was written. Lines are found on demand."""

    block: Block
    path: FieldPath = ()

    def field(self, name: str, index: int = 0) -> TextOrigin:
        return TextOrigin(self.block, (*self.path, (name, index)))

    @cached_property
    def location(self) -> Location:
        """The place of the field or, if it was left out, of the message around it."""
        if not self.block.text:
            return Location(self.block.file)
        starts = self.block.starts
        enclosing = (self.path[:length] for length in range(len(self.path), 0, -1))
        path = next((each for each in enclosing if each in starts), None)
        return self.block.location(
            starts[path] if path else min(starts.values(), default=0)
        )

    @property
    def literal(self) -> str:
        return self.block.last_token(self.path)

    @property
    def is_damaged(self) -> bool:
        return any(path[: len(self.path)] == self.path for path in self.block.damaged)

    @property
    def file(self) -> str:
        return self.block.file

    @property
    def last_line(self) -> int:
        text = self.block.text.rstrip()
        return self.block.location(len(text)).line if text else 0


def parse(
    source: Source,
    list_type: type[message.Message],
    item_type: type[M],
    findings: list[Finding],
    cache: DiskCache,
) -> Iterator[tuple[M, TextOrigin]]:
    """The `op` entries of a `list_type`, or the one bare item that `source` holds."""
    try:
        if isinstance(source.content, bytes):
            items = _parse_binary(source.content, source.file, list_type, item_type)
            yield from ((item, TextOrigin(Block(source.file))) for item in items)
            return
        text = re.sub(r"\r\n?", "\n", source.content.removeprefix("\ufeff"))
        whole = outline.expand_heredocs(Block(source.file, text))
        if whole.first_token() not in item_type.DESCRIPTOR.fields_by_name:
            yield from _parse_list(whole, list_type, findings, cache)
            return
        deque(outline.split_blocks(whole), maxlen=0)  # checks the nesting limit
        bare, block = _parse_block(whole, item_type, findings, cache)
        if bare is not None:
            yield bare, TextOrigin(block)
    except BadInput as error:
        findings += error.findings


def _parse_list(
    whole: Block, list_type: type[Any], findings: list[Finding], cache: DiskCache
) -> Iterator[tuple[Any, TextOrigin]]:
    errors = 0
    for piece in outline.split_blocks(whole):
        entries, block = _parse_block(piece, list_type, findings, cache)
        for index, item in enumerate(() if entries is None else entries.op):
            yield item, TextOrigin(block).field("op", index)
        errors += entries is None
        if errors > limits.DAMAGED_OPS:
            text = f"more than {limits.DAMAGED_OPS} errors; the rest was not read"
            raise BadInput(Finding(block.location(len(block.text)), Rule.LIMIT, text))


def _parse_binary(
    data: bytes, file: str, list_type: type[Any], item_type: type[M]
) -> list[M]:
    with suppress(message.DecodeError):
        entries = list_type.FromString(data)
        if not len(UnknownFieldSet(entries)):
            return list(entries.op)
    try:
        return [item_type.FromString(data)]
    except message.DecodeError:
        text = (
            f"this is not a whole binary {list_type.__name__}; if it is text, end its "
            "name in .pbtxt"
        )
        raise BadInput(Finding(Location(file), Rule.SYNTAX, text)) from None


def _parse_block(
    block: Block, message_type: type[M], findings: list[Finding], cache: DiskCache
) -> tuple[M | None, Block]:
    """Reports each error, and gives the message if enough is left to validate."""
    key = cache.key(message_type.__name__, block.text)
    if (known := cache.get(key)) is not None:
        with suppress(message.DecodeError):  # binary has a nesting limit of its own
            return message_type.FromString(known), block
    is_usable = True
    while len(block.damaged) < limits.ERRORS_IN_AN_OP:
        try:
            with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
                parsed = text_format.Parse(block.text, message_type())
        except (text_format.ParseError, ValueError) as error:
            offset = _offset_of(error, block.text)
            rule, text = _explain(error, message_type)
            culprit = next((f for f in block.fields if f.start <= offset < f.end), None)
            if culprit and rule is Rule.UNKNOWN_FIELD:
                offset = culprit.start
            findings.append(Finding(block.location(offset), rule, text))
            if culprit is None or rule is Rule.SYNTAX:
                break
            is_usable = is_usable and not text.endswith(_HINTS_OF_LOST_NAMES)
            block = _without(block, culprit)
        else:
            if not block.damaged:
                cache.put(key, parsed.SerializeToString())
            return parsed if is_usable else None, block
    return None, block


def _offset_of(error: Exception, text: str) -> int:
    if not isinstance(error, text_format.ParseError) or not error.GetLine():
        return len(text) - len(text.lstrip())
    above = text.split("\n")[: (error.GetLine() or 1) - 1]
    offset = sum(len(line) + 1 for line in above) + (error.GetColumn() or 1) - 1
    return min(offset, len(text.rstrip()))


def _without(block: Block, field: outline.Field) -> Block:
    """Blanks a field, so that the parser gets to the next error."""
    text = block.text
    blank = re.sub(r"[^\n]", " ", text[field.start : field.end])
    before, after = text[: field.start], text[field.end :]
    if after.lstrip().startswith("]"):  # a list may not end in a comma
        before = re.sub(r",(\s*)\Z", r" \1", before)
    return replace(
        block, text=before + blank + after, damaged=(*block.damaged, field.path)
    )


def _explain(error: Exception, root: type[message.Message]) -> tuple[Rule, str]:
    """Rewords protobuf's error, which names neither near misses nor what is allowed."""
    text = re.sub(r"(?s)^\d+(:\d+)? : ('.*?': )?", "", str(error))
    pool = root.DESCRIPTOR.file.pool
    if found := _NO_FIELD.search(text):
        holder, name = pool.FindMessageTypeByName(found[1]), found[2][:80]
        hint = _FIELD_HINTS.get(name) or choices(name, holder.fields_by_name)
        rule = Rule.SYNTAX if name in _FIELD_HINTS else Rule.UNKNOWN_FIELD
        return rule, f"{holder.name} has no field {name!r}; {hint}"
    if found := _NO_ENUM_VALUE.search(text):
        enum, name = pool.FindEnumTypeByName(found[1]), found[2][:80]
        allowed = [v.name for v in enum.values[1:] if not v.name.endswith("_REF")]
        return Rule.BAD_VALUE, f"{name} is not a {enum.name}; {choices(name, allowed)}"
    if found := _TWICE.search(text):
        return Rule.BAD_VALUE, f"{found[1]!r} is given twice, and takes one value"
    if "codec can't" in text:
        return Rule.SYNTAX, r"this string has a bad escape; write \\ for a backslash"
    return Rule.SYNTAX, (text[:1].lower() + text[1:200]).rstrip(". ")
