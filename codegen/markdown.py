"""Puts a definition's prose and values into a Markdown page."""

from __future__ import annotations

import re

_FENCE = re.compile(r"^[ \t]*(`{3,}(?=[^`]*$)|~{3,})(.*)$")


def prose(text: str) -> str:
    """Paragraphs that leave the page after them as it was: an open fence is closed."""
    fence = ""
    for found in filter(None, map(_FENCE.match, text.split("\n"))):
        if not fence:
            fence = found[1]
        elif found[1].startswith(fence) and not found[2].strip():
            fence = ""
    return f"{text}\n{fence}" if fence else text


def cell(text: str) -> str:
    """Text for a table's cell, which is one line and ends at a `|`."""
    return re.sub(r"(?<!\\)\|", r"\|", re.sub(r"(?<!\s)\s*\n\s*", " ", text))


def code(text: str) -> str:
    """A code span, whatever backticks `text` holds."""
    ticks = _longer_than_any_in(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str) -> str:
    """A code block, whatever backticks `text` holds."""
    ticks = _longer_than_any_in(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _longer_than_any_in(text: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest + 1, at_least)
