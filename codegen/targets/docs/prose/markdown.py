"""Puts values into a Markdown page. `prose` does the same for a definition's text."""

from __future__ import annotations

import posixpath
import re
from functools import lru_cache
from urllib.parse import quote

_REMEMBERED = 4096  # the same dtypes and names recur on every page


@lru_cache(_REMEMBERED)
def cell(text: str) -> str:
    """Markdown for a table's cell, which is one line and ends at a `|`."""
    return re.sub(r"(?<!\s)\s*\n\s*", " ", text).replace("|", r"\|")


@lru_cache(_REMEMBERED)
def code(text: str) -> str:
    """A code span, whatever backticks `text` holds."""
    ticks = _longer_than_any_in(text, 1)
    line = re.sub(r"[\r\n]", " ", text)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def fenced(text: str, language: str) -> str:
    """A code block, whatever backticks `text` holds."""
    ticks = _longer_than_any_in(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def link(page: str, target: str) -> str:
    """The address of `target` as seen from `page`. Both are paths below one folder."""
    return quote(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{page}")))


def anchor(heading: str) -> str:
    """The id that GitHub gives to the first heading with this text."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") or "section"


def is_page(name: str) -> bool:
    """Whether a file of the manual is one of its pages."""
    return name.lower().endswith(".md") and not name.startswith(".")


def _longer_than_any_in(text: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest + 1, at_least)
