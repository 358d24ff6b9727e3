"""Cuts C++ into the tokens that a preprocessor works on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from opwright.codegen.findings import BadInput, Finding, Location, Rule

_TOKEN = re.compile(
    r"""
      (?P<newline> \n )
    | (?P<space> (?: [^\S\n] | \\[ \t]*\n )++ )
    | (?P<comment> //(?: \\[ \t]*\n | [^\n] )*+ | /\* .*? \*/ )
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


class Comments(NamedTuple):
    """The comments on the lines directly above a token, and those that follow it."""

    above: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


NO_COMMENTS = Comments()


class Token(NamedTuple):
    """A token, where it was written or its macro was used, and what it depends on."""

    text: str
    location: Location
    spaced: bool = False
    conditions: tuple[Condition, ...] = ()
    made_by: frozenset[str] = frozenset()  # the macros that it was expanded from
    comments: Comments = NO_COMMENTS


@dataclass
class _Run:
    """A comment, and those that continue it in the same column of the next lines."""

    texts: list[str]
    column: int
    next_line: int
    tokens_before: int
    follows_code: bool


def lines_of(file: str, source: str) -> Iterator[list[Token]]:
    """The tokens of each line that has any. A backslash at its end continues one."""
    text = re.sub(r"\r\n?", "\n", source) + "\n"
    tokens: list[Token] = []
    runs: list[_Run] = []
    ends = [0]  # of each line, among the tokens
    line, line_start, spaced = 1, 0, False
    for found in _TOKEN.finditer(text):
        column, breaks = found.start() - line_start + 1, found[0].count("\n")
        is_token = not (found["newline"] or found["space"] or found["comment"])
        if found["unclosed"]:
            what = "comment" if found[0] == "/*" else "raw string"
            place = Location(file, line, column)
            raise BadInput(Finding(place, Rule.BAD_CPP, f"this {what} never ends"))
        if is_token:
            tokens.append(Token(found[0], Location(file, line, column), spaced))
        elif found["newline"]:
            ends.append(len(tokens))
        elif found["comment"]:
            start = column, line, len(tokens)
            last = runs[-1] if runs else None
            if not last or start != (last.column, last.next_line, last.tokens_before):
                runs.append(_Run([], *start, follows_code=len(tokens) > ends[-1]))
            runs[-1].texts.append(found[0])
            runs[-1].next_line = line + breaks + 1
        spaced = not is_token
        if breaks:
            line += breaks
            line_start = text.rindex("\n", 0, found.end()) + 1
    _hand_out(runs, tokens)
    return (tokens[a:b] for a, b in pairwise([*ends, len(tokens)]) if a < b)


def _hand_out(runs: list[_Run], tokens: list[Token]) -> None:
    for run in runs:
        index = run.tokens_before - run.follows_code
        if run.follows_code:
            comments = tokens[index].comments._replace(after=tuple(run.texts))
        elif index < len(tokens) and tokens[index].location.line <= run.next_line:
            comments = Comments(above=tuple(run.texts))
        else:
            continue
        tokens[index] = tokens[index]._replace(comments=comments)


def spelled(tokens: list[Token]) -> str:
    """The tokens as source text, without comments or repeated spaces."""
    return "".join(" " * token.spaced + token.text for token in tokens).strip()
