"""Parses preprocessed tokens with tree-sitter, and reads literals from the tree."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Sequence
from functools import cache

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from opwright.codegen.frontends.cpp.tokens import Token

_ESCAPE = re.compile(
    rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.S
)
_SIMPLE_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


class Statement:
    """Tokens parsed as a variable's declaration, between `before` and `after`."""

    def __init__(self, tokens: Sequence[Token], before: str, after: str = "") -> None:
        self._tokens = tokens
        texts = [token.text.encode(errors="surrogateescape") for token in tokens]
        lengths = (len(text) + 1 for text in texts)
        self._starts = list(itertools.accumulate(lengths, initial=len(before)))
        source = before.encode() + b" ".join(texts) + f"{after};".encode()
        self._root = _parser().parse(source).root_node

    def value(self) -> Node | None:
        """The variable's initializer, or None if this is no such declaration."""
        if self._root.has_error or self._root.named_child_count != 1:
            return None
        declarator = self._root.children[0].child_by_field_name("declarator")
        return declarator and declarator.child_by_field_name("value")

    def index_of(self, node: Node) -> int:
        """The position of the token with which `node` starts."""
        return max(bisect.bisect_right(self._starts, node.start_byte) - 1, 0)

    def tokens_of(self, node: Node) -> Sequence[Token]:
        end = bisect.bisect_left(self._starts, node.end_byte)
        return self._tokens[self.index_of(node) : end]


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def literal_of(node: Node) -> bytes:
    """The bytes that a string literal, raw or not, stands for."""
    quoted = (node.text or b"").partition(b'"')[2][:-1]
    if node.type == "raw_string_literal":
        tag, _, rest = quoted.partition(b"(")
        return rest[: len(rest) - len(tag) - 1]
    return _ESCAPE.sub(_unescaped, quoted)


def integer_of(text: str) -> int | None:
    """The value of a C++ integer literal."""
    digits = text.replace("'", "").rstrip("uUlL")
    try:
        return int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
    except ValueError:
        return None


def _unescaped(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long, other = escape.groups()
    if octal or hexadecimal:
        return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) % 256])
    if short or long:
        return chr(min(int(short or long, 16), 0x10FFFF)).encode(errors="replace")
    return b"" if other == b"\n" else bytes([_SIMPLE_ESCAPES.get(other[0], other[0])])
