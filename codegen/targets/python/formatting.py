"""Formats generated Python as black does.

black takes ten times as long over a file as all other stages together. So the built-in
templates write code in a form that black leaves as it is: brackets are either on one
line, or hold one item a line and end in a comma. black then runs only on signatures or
files that still have a long line. The tests and `checks/catalogs.py` check the rest.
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
# A `def` with one parameter a line.
_HEADER = (
    r"^(?P<margin> *)def \w+\(\n(?:.*,\n)+ *\) -> (?:.*\[\n(?:.*[^:]\n)+? *\]:|.*)"
)
_DOCSTRING_OR_HEADER = re.compile(f"{_DOCSTRING.pattern}|{_HEADER}", re.MULTILINE)
_GENERIC_RESULT = re.compile(r"(?P<opening> *\) -> [\w.]+\[)(?P<items>[\w., ]+)\]:")
_UNSPLITTABLE = re.compile(
    r'#.*| *((\w+=|"[^"]*": )?"[^"\\]*"|\w+ as \w+),'
    r'| *(from \S+ import \(|"[\w.]+": \[)'
)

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
    if isinstance(code, str):
        margin = "\n" + " " * indent
        return line.replace(" | ", f"{margin}| ") if code.startswith("bound=") else line
    return _split(code, indent, ending) if code.items else line


def _split(code: Brackets, indent: int = 0, ending: str = "") -> str:
    """`code` with one item a line."""
    margin = "\n" + " " * indent
    items = "".join(f"{margin}    {fit(item, indent + 4, ',')}" for item in code.items)
    return f"{code.opening}{items}{margin}{code.closing}{ending}"


def from_import(module: str, members: Sequence[str], indent: int = 0) -> str:
    """An import statement, in brackets only if it is too long without."""
    line = f"from {module} import {', '.join(members)}"
    if indent + len(line) <= LINE_LENGTH:
        return line
    return _split(Brackets(f"from {module} import (", members, ")"), indent)


def formatted(source: str, is_built_in: bool) -> str:
    """Formats `source`, running black on as little of it as possible."""
    if is_built_in and is_formatted(source):
        return source
    if is_built_in:
        source = _DOCSTRING_OR_HEADER.sub(_with_split_result, source)
    if is_built_in and is_formatted(_DOCSTRING_OR_HEADER.sub("", source)):
        return _DOCSTRING_OR_HEADER.sub(_formatted_header, source)
    return run_black(source)


def _with_split_result(found: re.Match[str]) -> str:
    """Splits a long generic return type as black would, which saves loading black."""
    above, _, last = found[0].rpartition("\n")
    parts = _GENERIC_RESULT.fullmatch(last)
    if found["margin"] is None or len(last) <= LINE_LENGTH or not parts:
        return found[0]
    margin, items = found["margin"], parts["items"].split(", ")
    lines = (f"{margin}    {item}{',' * (len(items) > 1)}" for item in items)
    return "\n".join([above, parts["opening"], *lines, f"{margin}]:"])


def _formatted_header(found: re.Match[str]) -> str:
    if found["margin"] is None or is_formatted(found[0]):
        return found[0]
    depth = len(found["margin"]) // 4
    above = "".join(f"{'    ' * level}if _:\n" for level in range(depth))
    below = [] if found[0].endswith("...") else [f"{found['margin']}    pass"]
    lines = run_black("\n".join([above + found[0], *below])).strip().split("\n")
    return "\n".join(lines[depth : len(lines) - len(below)]).lstrip("\n")


def is_formatted(source: str) -> bool:
    """Whether black would keep `source`, given that the built-in templates wrote it."""
    if not tool_versions()["black"].startswith(_STYLE_OF_THE_TEMPLATES):
        return False
    lines = _DOCSTRING.sub("", source).split("\n")
    return source.isascii() and all(
        len(line) <= LINE_LENGTH or _UNSPLITTABLE.fullmatch(line) for line in lines
    )


def run_black(source: str) -> str:
    """Formats `source` with black."""
    import black
    from black.mode import TargetVersion

    return black.format_str(source, mode=black.Mode({TargetVersion.PY311}))
