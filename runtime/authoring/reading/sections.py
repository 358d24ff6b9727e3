"""Splits a docstring into sections, whether in Google's, NumPy's or Sphinx's style.

Each heading is recognised on its own, since people mix the styles.
"""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

Style: TypeAlias = Literal["google", "numpy", "sphinx"]

_KIND_OF_TITLE = {
    title: kind
    for kind, titles in {
        "parameters": "args,arguments,parameters,params,keyword args,keyword arguments,"
        "keyword parameters,other parameters,other args,inputs",
        "attributes": "attributes",
        "returns": "returns,return,outputs",
        "raises": "raises,raise,exceptions",
        "examples": "examples,example",
        "deprecated": "deprecated",
        "titled": "note,notes,warning,warnings,warns,see also,references,reference,"
        "shape,shapes,todo,tip,hint,important,caution,attention,danger,yields",
    }.items()
    for title in titles.split(",")
}
_KIND_OF_FIELD = {
    field: kind
    for kind, fields in {
        "parameters": "param parameter arg argument key keyword",
        "attributes": "ivar var cvar",
        "returns": "return returns",
        "raises": "raise raises except exception",
        "types": "type rtype vartype meta",
    }.items()
    for field in fields.split()
}
_UNDERLINE = re.compile(r"(-{3,}|={3,}|~{3,}) *")
_GOOGLE_TITLE = re.compile(r"(?P<title>[A-Z][A-Za-z ]{2,20}(?<! )):(?: +(?P<rest>.*))?")
_FIELD = re.compile(
    r":(?P<field>\w+)(?P<label>(?: (?:[^:`]|:\w+:`|`)*)?): *(?P<rest>.*)"
)
_DIRECTIVE = re.compile(r"\.\. +(?P<name>deprecated|versionadded) *:: *(?P<rest>.*)")
_NOTICE = re.compile(
    r"\**(?:Deprecated|DEPRECATED)\**(?P<since> (?:since|in|as of) [\w .]*\w)?\**"
    r"(?:[:.,;!]| -+)\**(?: +(?P<rest>.*))?"
)


class DocSection(NamedTuple):
    """A part of a docstring: its `kind`, such as "returns" or "prose", and its text."""

    kind: str
    text: str
    title: str = ""  # for a Sphinx field, what it is about: "x" in ":param x:"
    style: Style = "google"


def sections_of(docstring: str) -> Iterator[DocSection]:
    """Yields the sections in their order, with the prose between them."""
    lines = inspect.cleandoc(docstring).split("\n")
    current, body = DocSection("prose", ""), list[str]()
    index, in_fence, in_doctest = 0, False, False
    while index < len(lines):
        line = lines[index].rstrip()
        heading = None if in_fence or in_doctest else _heading(lines, index, current)
        if heading is None:
            in_fence ^= line.startswith("```")
            in_doctest = line.startswith(">>>") or (in_doctest and bool(line))
            body.append(line)
            index += 1
            continue
        yield current._replace(text=_dedented(body))
        current, body = DocSection("prose", ""), []
        if heading.style == "numpy":  # it runs on to the next heading
            current, index = heading, index + 2
            continue
        end = _end_of_block(lines, index, heading)
        text = _dedented(lines[index + 1 : end])
        gap = "\n" if lines[index + 1 : end][:1] != [""] else "\n\n"
        yield heading._replace(text=f"{heading.text}{gap}{text}".strip("\n"))
        index = end
    yield current._replace(text=_dedented(body))


def _heading(lines: list[str], index: int, current: DocSection) -> DocSection | None:
    """Reads the heading at this line, with any text that follows it there."""
    line, below = lines[index].rstrip(), "".join(lines[index + 1 : index + 2])
    if line[:1].isalpha() and _UNDERLINE.fullmatch(below):
        title = line.removesuffix(":")
        kind = _KIND_OF_TITLE.get(title.lower(), "titled" if index else "prose")
        return (
            DocSection(kind, "", title, "numpy") if index or kind != "prose" else None
        )
    if (found := _FIELD.fullmatch(line)) and found["field"] in _KIND_OF_FIELD:
        kind = _KIND_OF_FIELD[found["field"]]
        return DocSection(kind, found["rest"], found["label"].strip(), "sphinx")
    if found := _DIRECTIVE.fullmatch(line):
        version, _, rest = found["rest"].partition(" ")
        if not re.match(r"v?\d", version):
            version, rest = "", found["rest"]
        return DocSection(found["name"], rest, version, "sphinx")
    if found := _NOTICE.fullmatch(line):
        version = (found["since"] or "").rpartition(" ")[2]
        return DocSection("deprecated", found["rest"] or "", version)
    if not (found := _GOOGLE_TITLE.fullmatch(line)):
        return None
    kind = _KIND_OF_TITLE.get(found["title"].lower(), "")
    if found["rest"]:
        # "Note: it is slow" reads well as it is, and a summary may open "Returns:".
        is_entry = current.style == "numpy" and lines[index - 1].strip()
        if kind in ("titled", "examples") or is_entry or not index:
            return None
    return DocSection(kind, found["rest"] or "", found["title"]) if kind else None


def _end_of_block(lines: list[str], start: int, heading: DocSection) -> int:
    """A block is the indented lines below its heading or, with none, one paragraph."""
    end = start + 1
    while end < len(lines) and not lines[end][:1].strip():
        end += 1
    if any(line.strip() for line in lines[start + 1 : end]):
        return end
    if end > start + 1 and (heading.text or heading.style == "sphinx"):
        return end
    if end > start + 1 and heading.kind == "deprecated":
        return end
    while end < len(lines) and lines[end].strip():
        if _heading(lines, end, heading):
            break
        end += 1
    return end


def _dedented(lines: list[str]) -> str:
    return textwrap.dedent("\n".join(line.rstrip() for line in lines)).strip("\n")
