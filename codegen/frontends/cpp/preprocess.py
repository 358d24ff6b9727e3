"""Follows the directives of a C++ file, without the headers of its framework.

A compiler takes an unknown name in `#if` for 0. Here it leaves the question open: both
branches are read, and their tokens carry the condition.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opwright.codegen import limits
from opwright.codegen.files import real, unreadable
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.frontends.cpp import conditions
from opwright.codegen.frontends.cpp.macros import Macros
from opwright.codegen.frontends.cpp.tokens import Condition, Token, lines_of, spelled

DECLARERS = ("REGISTER_OP", "REGISTER_SYSTEM_OP")  # never expanded
# These include thousands of headers, and no declaration needs any of them.
_FRAMEWORK = re.compile(
    r"tensorflow/core/(framework|lib|platform)/"
    r"|(third_party/eigen3|absl|xla|tsl|unsupported)/"
)


@dataclass(frozen=True)
class Flags:
    """A compiler's -I, -D and -U options."""

    include: Sequence[Path] = ()
    define: Sequence[str] = ()
    undefine: Sequence[str] = ()


@dataclass
class _Branch:
    """The branch of an `#if` that is being read."""

    opening: Condition
    is_live: bool = False
    is_settled: bool = False  # no later branch can be taken
    doubt: Condition | None = None


def preprocess(file: Path, flags: Flags) -> list[Token]:
    """The tokens of `file` and of the headers that it names in quotes, expanded."""
    reader = _Reader(flags)
    reader.read(file, ())
    return reader.tokens


class _Reader:
    def __init__(self, flags: Flags) -> None:
        self.tokens: list[Token] = []
        self._include = flags.include
        self._seen: set[Path] = set()
        self._depth = 0
        self._macros = Macros()
        for definition in ("__cplusplus=201703", *flags.define):
            name, equals, body = definition.partition("=")
            for line in lines_of("-D", f"{name} {body if equals else 1}"):
                self._macros.define(line, ())
        for name in flags.undefine:
            self._macros.undefine(name)

    def read(self, file: Path, around: tuple[Condition, ...]) -> None:
        self._seen.add(real(file))
        lines = list(lines_of(str(file), _text_of(file)))
        branches: list[_Branch] = []
        pending: list[Token] = []
        for line, following in zip(lines, [*lines[1:], []], strict=False):
            doubts = (*around, *(each.doubt for each in branches if each.doubt))
            is_live = all(each.is_live for each in branches)
            if line[0].text != "#":
                pending += (t._replace(conditions=doubts) for t in line if is_live)
                continue
            word, rest = line[1].text if line[1:] else "", line[2:]
            if word.startswith(("if", "el", "endif")):
                self._branch(word, line, following, branches)
            elif is_live and rest and word in ("define", "undef", "include"):
                self._emit(pending)
                pending = []
                self._obey(word, rest, file, doubts)
        if branches:
            message = "this #if has no #endif"
            raise BadInput(
                Finding(branches[-1].opening.location, Rule.BAD_CPP, message)
            )
        self._emit(pending)

    def _emit(self, code: list[Token]) -> None:
        """Keeps the tokens read so far. Of a header we need only constants and ops."""
        is_wanted = self._depth == 0 or self._macros.can_give(code, DECLARERS)
        self.tokens += self._macros.expand(code) if is_wanted else code

    def _obey(
        self, word: str, rest: list[Token], file: Path, doubts: tuple[Condition, ...]
    ) -> None:
        if word == "undef":
            self._macros.undefine(rest[0].text, doubts)
        elif word == "define" and rest[0].text not in DECLARERS:
            self._macros.define(rest, doubts)
        elif word == "include" and (header := self._header(rest[0].text, file)):
            if self._depth >= limits.NESTING:
                message = f"headers are nested more than {limits.NESTING} deep"
                raise BadInput(Finding(rest[0].location, Rule.LIMIT, message))
            self._depth += 1
            self.read(header, doubts)
            self._depth -= 1

    def _header(self, quoted: str, file: Path) -> Path | None:
        """Finds an included header, also in the folders above the including file."""
        if not quoted.startswith('"') or _FRAMEWORK.match(quoted[1:]):
            return None
        folders = (file.parent, *self._include, *real(file).parents)
        found = filter(os.path.isfile, (each / quoted.strip('"') for each in folders))
        header = next(found, None)
        return header if header and real(header) not in self._seen else None

    def _branch(
        self,
        word: str,
        line: list[Token],
        following: list[Token],
        branches: list[_Branch],
    ) -> None:
        here = Condition(line[0].location, spelled(line))
        if word.startswith("if"):
            if len(branches) >= limits.NESTING:
                message = f"#if is nested more than {limits.NESTING} deep"
                raise BadInput(Finding(here.location, Rule.LIMIT, message))
            branches.append(_Branch(here))
        elif not branches:
            raise BadInput(Finding(here.location, Rule.BAD_CPP, f"#{word} has no #if"))
        if word == "endif":
            branches.pop()
            return
        branch = branches[-1]
        verdict = not branch.is_settled and self._decide(word, line[2:], following)
        branch.is_live = verdict is not False
        branch.is_settled |= verdict is True
        if verdict is None:
            branch.doubt = here
        elif verdict and branch.doubt:
            branch.doubt = here._replace(text=f"#else of {branch.doubt.text}")

    def _decide(
        self, word: str, rest: list[Token], following: list[Token]
    ) -> bool | None:
        if word == "else":
            return True
        if not (word.endswith("def") and rest):
            expanded = self._macros.expand(self._with_defined_answered(rest))
            return conditions.decide(expanded)
        known = self._macros.is_defined(rest[0].text)
        is_guard = [token.text for token in following[:3]] == [
            "#",
            "define",
            rest[0].text,
        ]
        if word.endswith("ndef"):
            return (is_guard or None) if known is None else not known
        return known

    def _with_defined_answered(self, tokens: list[Token]) -> Iterator[Token]:
        is_asked = False
        for token in tokens:
            known = self._macros.is_defined(token.text)
            if token.text == "defined":
                is_asked = True
            elif not token.text.isidentifier():
                yield token
            elif known is None:
                yield token._replace(made_by=frozenset([token.text]))  # not expanded
                is_asked = False
            else:
                is_number = is_asked or not known
                yield token._replace(text=str(int(known))) if is_number else token
                is_asked = False


def _text_of(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(limits.CPP_BYTES + 1)
    except OSError as error:
        raise BadInput(unreadable(file, error)) from None
    if len(data) > limits.CPP_BYTES:
        message = f"the file holds more than {limits.CPP_BYTES >> 20} MiB; split it"
        raise BadInput(Finding(Location(str(file)), Rule.LIMIT, message))
    if b"\0" in data:
        message = "the file is binary or UTF-16; save it as UTF-8"
        raise BadInput(Finding(Location(str(file)), Rule.BAD_ENCODING, message))
    return data.decode("utf-8-sig", "surrogateescape")  # a compiler reads any bytes
