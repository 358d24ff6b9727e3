"""Formats generated Python as black does.

black takes ten times as long over a file as all other stages together. So the built-in
templates write code in a form that black leaves as it is: brackets are either on one
line, or hold one item a line and end in a comma. black then gets only the files that
this does not settle. The tests and `checks/catalogs.py` hold the others to it too.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from opwright.codegen.cache import tool_versions

LINE_LENGTH = 88
# black changes its style only with the year, which starts its version.
_STYLE_OF_THE_TEMPLATES = "26."

_DOCSTRING = re.compile(r'^ *r?"""(?s:.*?)"""$', re.MULTILINE)
_UNSPLITTABLE = re.compile(r'#.*| *((\w+=|"[^"]*": )?"[^"\\]*"|\w+ as \w+),')

Code: TypeAlias = "str | Brackets"


@dataclass(frozen=True)
class Brackets:
    """Items with commas between them. `opening` and `closing` may hold more code."""

    opening: str
    items: Sequence[Code]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


def fit(code: Code, indent: int = 0, ending: str = "") -> str:
    """`code` for a line that starts `indent` columns in, split if it is too long."""
    line = f"{code}{ending}"
    if indent + len(line) <= LINE_LENGTH:
        return line
    margin = "\n" + " " * indent
    if isinstance(code, str):
        return line.replace(" | ", f"{margin}| ") if code.startswith("bound=") else line
    if not code.items:
        return line
    items = "".join(f"{margin}    {fit(item, indent + 4, ',')}" for item in code.items)
    return f"{code.opening}{items}{margin}{code.closing}{ending}"


def is_settled(source: str) -> bool:
    """Whether black would keep `source`, given that the built-in templates wrote it."""
    if not tool_versions()["black"].startswith(_STYLE_OF_THE_TEMPLATES):
        return False
    lines = _DOCSTRING.sub("", source).split("\n")
    return source.isascii() and all(
        len(line) <= LINE_LENGTH or _UNSPLITTABLE.fullmatch(line) for line in lines
    )


def run_black(source: str) -> str:
    """`source` as black leaves it."""
    import black
    from black.mode import TargetVersion

    return black.format_str(source, mode=black.Mode({TargetVersion.PY311}))
