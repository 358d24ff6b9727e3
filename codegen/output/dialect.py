"""What rendering must know about the language of a file."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

# Java reads \u as an escape even within a comment.
_UNICODE_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\(?=u)")


def printable(line: str) -> str:
    """A line for a comment, without control characters or Unicode escapes."""
    if not line.isprintable():
        line = "".join(c if c.isprintable() else " " for c in line.expandtabs(4))
    return _UNICODE_ESCAPE.sub(r"\g<0>\\", line.rstrip())


@dataclass(frozen=True)
class Comment:
    """How a line of comment is written."""

    opening: str
    closing: str = ""

    @staticmethod
    def parse(marks: str) -> Comment:
        """Parses a line comment such as "//", or a block comment such as "/* {} */"."""
        opening, _, closing = marks.partition("{}")
        return Comment(opening.strip(), closing.strip())

    def lines(self, text: str) -> list[str]:
        """Turns each line of `text` into a comment, escaping what would end it."""
        return [self._line(line) for line in text.splitlines()]

    def _line(self, text: str) -> str:
        shown = printable(text)
        if self.closing:
            # Comments nest in some languages, so both marks are broken up.
            for mark in (self.closing[:2], self.opening[:2]):
                while mark in shown:
                    shown = shown.replace(
                        mark, f"{mark[0]} {mark[1]}" if mark[1:] else ""
                    )
        elif shown.endswith(("\\", "??/")):  # in C, either joins the next line to this
            shown += f" {self.opening}"
        return " ".join(filter(None, (self.opening, shown, self.closing)))


@dataclass(frozen=True)
class Dialect:
    """The comment syntax, keywords and formatter of one kind of generated file.

    `formatter` gets the text, and whether only built-in templates wrote it.
    """

    target: str
    comment: Comment
    keywords: frozenset[str] = field(default=frozenset(), repr=False)
    formatter: Callable[[str, bool], str] | None = field(default=None, repr=False)
    folder: Path | None = field(default=None, repr=False)  # of a user's own target
    digest: str = ""  # of a target's folder, built in or not, for the cache's key
