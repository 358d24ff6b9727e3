"""The docs of an op, from a docstring in Google's or NumPy's style."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import griffe

from opwright.codegen.model.definitions import Deprecation, Raises

_NUMPY_HEADING = re.compile(r"^[A-Z][\w ]+\n-{3,}$", re.MULTILINE)
# griffe takes these for prose unless a blank line stands above, and none below.
_GOOGLE_HEADING = re.compile(
    r"\n+((?:Keyword )?(?:Args|Arguments|Parameters)|Returns|Raises|Examples?): *"
    r"\n+(?= )",
)
_DOCTEST = re.compile(r"^>>>.*(?:\n.+)*(?:\n+>>>.*(?:\n.+)*)*", re.MULTILINE)
# A closing fence would pass for the last line of what an example shows.
_FENCED_DOCTEST = re.compile(r"^( *)```\w*\n(\1>>>(?s:.*?))^\1``` *$", re.MULTILINE)
_ARRAY_TYPE = re.compile(r"(np\.|numpy\.)?(ndarray|NDArray|array|Array)\b.*")


class Result(NamedTuple):
    """An entry under "Returns". Its `name` may be empty."""

    name: str
    description: str


@dataclass
class Docs:
    """What a docstring says."""

    summary: str = ""
    description: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    raises: list[Raises] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    deprecation: Deprecation | None = None


def docs_of(docstring: str | None, several_results: bool = False) -> Docs:
    """A section that an op has no place for joins the description."""
    docs, prose = Docs(), []
    for section in _sections(docstring or "", several_results):
        kind, value = section.kind.value, section.value
        if kind == "admonition" and value.kind in ("example", "deprecated"):
            kind = value.kind
        if kind in ("parameters", "other parameters", "attributes"):
            entries = docs.attributes if kind == "attributes" else docs.parameters
            entries |= {each.name: each.description.strip() for each in value}
        elif kind == "returns":
            docs.results += map(_result, value)
        elif kind == "raises":
            docs.raises += map(_raises, value)
        elif kind == "examples":
            docs.examples.append("\n\n".join(text for _, text in value))
        elif kind == "example":
            docs.examples.append(value.description)
        elif kind == "deprecated":
            docs.deprecation = Deprecation(" ".join(value.description.split()))
        elif kind == "text":
            docs.examples += _DOCTEST.findall(value)
            prose.append(_DOCTEST.sub("", value))
        else:
            prose.append(f"**{section.title or kind.capitalize()}:** {_text(value)}")
    summary, _, description = "\n\n".join(prose).strip().partition("\n\n")
    docs.summary = " ".join(summary.split())
    docs.description = re.sub(r"\n{3,}", "\n\n", description).strip("\n")
    return docs


def _sections(docstring: str, several_results: bool) -> list[griffe.DocstringSection]:
    text = _FENCED_DOCTEST.sub(r"\2", inspect.cleandoc(docstring))
    # griffe cleans it again; a first line that is empty keeps the indentation.
    if _NUMPY_HEADING.search(text):
        parsed = griffe.Docstring(f"\n{text}")
        return griffe.parse_numpy(parsed, warnings=False, trim_doctest_flags=False)
    return griffe.parse_google(
        griffe.Docstring("\n" + _GOOGLE_HEADING.sub(r"\n\n\1:\n", text)),
        warnings=False,
        trim_doctest_flags=False,
        returns_multiple_items=several_results,
    )


def _result(entry: griffe.DocstringReturn) -> Result:
    """In "ndarray: The sums.", what stands before the colon is no name."""
    name = "" if _ARRAY_TYPE.fullmatch(entry.name) else entry.name
    return Result(name, entry.description.strip())


def _raises(entry: griffe.DocstringRaise) -> Raises:
    error = str(entry.annotation or "").strip("` ").rpartition(".")[2]
    when = " ".join(entry.description.split())
    if error.isidentifier():
        return Raises(error, when)
    return Raises("InvalidArgumentError", ": ".join(filter(None, (error, when))))


def _text(value: Any) -> str:
    entries = value if isinstance(value, list) else [value]
    return " ".join(each.description.strip() for each in entries)
