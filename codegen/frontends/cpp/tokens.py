"""Cuts C++ into the tokens that a preprocessor works on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from opwright.codegen.findings import BadInput, Finding, Location, Rule

_TOKEN = re.compile(
    r"""
      (?P<newline> \n )
    | (?P<space> (?: [^\S\n] | \\[ \t]*\n )++
        | //(?: \\[ \t]*\n | [^\n] )*+ | /\* .*? \*/ )
    | (?: u8|[uUL] )? R" (?P<tag> [^\s()\\]{0,16} ) \( .*? \) (?P=tag) "
    | (?P<unclosed> /\* | (?: u8|[uUL] )? R" )
    | (?: u8|[uUL] )? (?: " (?: [^"\\\n] | \\. )*+ " | ' (?: [^'\\\n] | \\. )*+ ' )
    | \.?[0-9] (?: [eEpP][+-] | '\w | [\w.] )*+
    | \w++
    | \#\# | :: | -> | && | \|\| | << | >> | [<>=!]= | \.\.\. | .
    """,
    re.VERBOSE | re.DOTALL,
)
OPENING = frozenset("([{")
CLOSING = frozenset(")]}")


class Condition(NamedTuple):
    """A branch of an `#if` that could not be decided."""

    location: Location
    text: str


class Token(NamedTuple):
    """A token, where it was written or its macro was used, and what it depends on."""

    text: str
    location: Location
    spaced: bool = False
    conditions: tuple[Condition, ...] = ()
    made_by: frozenset[str] = frozenset()  # macros, which it may not call again


def lines_of(file: str, source: str) -> Iterator[list[Token]]:
    """The tokens of each line that has any. A backslash at its end continues one."""
    text = re.sub(r"\r\n?", "\n", source) + "\n"
    tokens: list[Token] = []
    line, line_start, spaced = 1, 0, False
    for found in _TOKEN.finditer(text):
        if found["newline"]:
            if tokens:
                yield tokens
            tokens, spaced = [], True
        elif found["space"]:
            spaced = True
        else:
            place = Location(file, line, found.start() - line_start + 1)
            if found["unclosed"]:
                what = "comment" if found[0] == "/*" else "raw string"
                raise BadInput(Finding(place, Rule.BAD_CPP, f"this {what} never ends"))
            tokens.append(Token(found[0], place, spaced))
            spaced = False
        if breaks := found[0].count("\n"):
            line += breaks
            line_start = text.rindex("\n", 0, found.end()) + 1
    if tokens:
        yield tokens


def spelled(tokens: list[Token]) -> str:
    """The tokens as they were written, but for comments and runs of spaces."""
    return "".join(" " * token.spaced + token.text for token in tokens).strip()
