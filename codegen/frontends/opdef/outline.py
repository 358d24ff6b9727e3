"""The outline of protobuf text: its heredocs, its top-level blocks, and its fields.

protobuf's own parser reads the values. It knows no heredocs, stops at the first error
and forgets where a field stood, so this module supplies those three things.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from google.protobuf import text_encoding

from opwright.codegen import limits
from opwright.codegen.findings import BadInput, Finding, Location, Rule

# A field's name and which of its values is meant, from the outside in.
FieldPath: TypeAlias = tuple[tuple[str, int], ...]

# As for protobuf, a string that is never closed ends with its line.
_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_COMMENT = r"#.*+"
_HEREDOC = re.compile(rf"{_STRING}|{_COMMENT}|<<(?P<tag>\w+)[ \t]*(?:\n|\Z)")
_UP_TO_BRACKET = re.compile(
    rf"""(?:[^][{{}}<>"'#]++|{_STRING}|{_COMMENT})*+(?:(?P<open>[\[{{<])|[]}}>][,;]?|\Z)"""
)
_NEXT_ENTRY = re.compile(r"\nop:? ?\{\Z")
_TOKEN = re.compile(rf"{_COMMENT}|(?P<token>{_STRING}|[\w.+-]+|\S)")


class Field(NamedTuple):
    """One value of a field, and the span that holds it with its name."""

    path: FieldPath
    start: int
    end: int


@dataclass(frozen=True)
class Block:
    """A part of a file's text, and the line and column at which it starts."""

    file: str
    text: str = ""
    line: int = 1
    column: int = 1
    damaged: tuple[FieldPath, ...] = ()  # fields that were reported, and blanked

    def location(self, offset: int) -> Location:
        """Where the character at `offset` is in the file."""
        line_start = self.text.rfind("\n", 0, offset) + 1
        column = offset - line_start + (1 if line_start else self.column)
        return Location(self.file, self.line + self.text.count("\n", 0, offset), column)

    @cached_property
    def fields(self) -> list[Field]:
        """Every field, inner ones first. Where the text is damaged, the list ends."""
        return _Outline(self.text).found

    @cached_property
    def starts(self) -> dict[FieldPath, int]:
        """The offset of each field."""
        return {field.path: field.start for field in self.fields}

    def last_token(self, path: FieldPath) -> str:
        """The last word of a field, which for a number is its value."""
        spans = (self.text[f.start : f.end] for f in self.fields if f.path == path)
        words = [token["token"] for token in _tokens(next(spans, ""))]
        return next((word for word in reversed(words) if word not in ",;"), "")

    def first_token(self) -> str:
        return next((token["token"] for token in _tokens(self.text)), "")


def expand_heredocs(block: Block) -> Block:
    """Turns each heredoc into a quoted string, and leaves all else where it stood."""
    text, copied, position = block.text, 0, 0
    pieces: list[str] = []
    if "<<" not in text:
        return block
    while found := _HEREDOC.search(text, position):
        position = found.end()
        if not (tag := found["tag"]):
            continue
        end = text.find(f"\n{tag}", position - 1)
        if end < 0:
            message = f"<<{tag} is never closed; a line must start with {tag}"
            raise BadInput(Finding(block.location(found.start()), Rule.SYNTAX, message))
        quoted = text_encoding.CEscape(text[position:end].encode(), as_utf8=False)
        newlines = "\n" * text.count("\n", found.start(), end + 1)
        pieces += text[copied : found.start()], f'"{quoted}"', newlines, " " * len(tag)
        copied = position = end + 1 + len(tag)
    return Block(block.file, "".join((*pieces, text[copied:])))


def split_blocks(whole: Block) -> Iterator[Block]:
    """Cuts `whole` into its top-level fields."""
    start, place = 0, whole.location(0)
    for end in _cuts(whole):
        block = Block(whole.file, whole.text[start:end], place.line, place.column)
        start, place = end, block.location(len(block.text))
        yield block


def _cuts(whole: Block) -> Iterator[int]:
    """Yields the offset after each closing bracket at the top level."""
    depth = top = 0
    for found in _UP_TO_BRACKET.finditer(whole.text):
        # An op that lacks a bracket ends where the next one starts.
        if depth > top and (entry := _NEXT_ENTRY.search(found[0])):
            top = depth
            yield found.start() + entry.start()
        depth = depth + 1 if found["open"] else max(depth - 1, top)
        if depth > limits.NESTING:
            message = f"brackets are nested more than {limits.NESTING} deep"
            place = whole.location(found.end() - 1)
            raise BadInput(Finding(place, Rule.LIMIT, message))
        if depth == top or found.end() == len(whole.text):
            yield found.end()


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return (found for found in _TOKEN.finditer(text) if found["token"])


class _Outline:
    def __init__(self, text: str) -> None:
        self.found: list[Field] = []
        self._ahead = list(_tokens(text))[::-1]
        self._end = 0
        self._message(())

    def _peek(self) -> str:
        return self._ahead[-1]["token"] if self._ahead else ""

    def _take(self, *wanted: str) -> bool:
        if not self._ahead or (wanted and self._peek() not in wanted):
            return False
        self._end = self._ahead.pop().end()
        return True

    def _message(self, parent: FieldPath) -> None:
        counts: Counter[str] = Counter()
        while (name := self._peek()).isidentifier():
            start = self._ahead[-1].start()
            self._take()
            self._take(":")
            if self._take("["):
                while self._ahead and not self._take("]"):
                    self._value(
                        (*parent, (name, counts[name])), self._ahead[-1].start()
                    )
                    counts[name] += 1
                self.found.append(Field((*parent, (name, -1)), start, self._end))
            else:
                self._value((*parent, (name, counts[name])), start)
                counts[name] += 1

    def _value(self, path: FieldPath, start: int) -> None:
        if self._take("{", "<"):
            self._message(path)
            if not self._take("}", ">"):
                self._ahead.clear()
                return
        elif self._peek().startswith(('"', "'")):
            while self._peek().startswith(('"', "'")):
                self._take()
        elif self._peek() in ("", "}", ">", "]", "["):
            self._ahead.clear()
            return
        else:
            self._take()
        self._take(",", ";")
        self.found.append(Field(path, start, self._end))
