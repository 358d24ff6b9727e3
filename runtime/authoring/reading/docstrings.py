"""The docs of an op, from its function's docstring."""

from __future__ import annotations

import builtins
import re
import textwrap
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from opwright.opdefs.schema.dtypes import NAMES
from opwright.runtime.authoring.reading.sections import DocSection, sections_of

_DOCTEST = re.compile(r"^>>>.*(?:\n.+)*(?:\n+>>>.*(?:\n.+)*)*", re.MULTILINE)
# A closing fence would pass for the last line of what an example shows.
_FENCED_DOCTEST = re.compile(r"^( *)```\w*\n(\1>>>(?s:.*?))^\1``` *$", re.MULTILINE)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)]) +")
_NAMES = r"[`*]*\w+[`*]*(?:, *[`*]*\w+[`*]*)*"
# "x: The values.", "x (ndarray): The values." or "x -- The values."
_GOOGLE_ENTRY = re.compile(
    rf"(?P<names>{_NAMES}) *(?P<type>\(.*?\))?(?: *:(?!\w+:`|:)| +-+(?= ))(?P<text>.*)",
    re.DOTALL,
)
_NUMPY_ENTRY = re.compile(rf"(?P<names>{_NAMES}) *(?P<type>:.*)?")
# "np.ndarray: The sums." or "NDArray[F] of shape (n,): The sums."
_TYPE = r"(?:[\w.]++(?:\[[^:\n]*\])?|:\w+:`[^`\n]+`)"
_TYPE_LABEL = re.compile(
    rf"(?P<type>{_TYPE})(?:(?: \| | or | of ){_TYPE})*(?:,? (?:of )?shape [^:\n]*)?:\s+"
)
_TYPE_NAMES = {
    *("int", "float", "complex", "bool", "str", "bytes", "list", "tuple"),
    *("ndarray", "NDArray", "array", "Array", "ArrayLike", "array_like", "Tensor"),
    *("Tuple", "List", "Sequence", "NamedTuple", "namedtuple"),
    *(set(NAMES) - {"variant", "resource"}),
}


class DocEntry(NamedTuple):
    """An entry of a section such as "Returns". Its `name` may be empty."""

    name: str
    text: str


@dataclass
class FunctionDocs:
    """What a docstring says. The texts keep their markup."""

    summary: str = ""
    description: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    results: list[DocEntry] = field(default_factory=list)
    raises: list[DocEntry] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    deprecation: str | None = None  # the explanation, which may be empty
    since: str = ""


def docs_of(
    docstring: str | None, results: int = 1, types: Container[str] = ()
) -> FunctionDocs:
    """Reads the docstring of a function with that many `results`.

    Under "Returns", a word among `types` is a type and not a name. A section that an
    op has no place for joins the description.
    """
    docs, prose = FunctionDocs(), []
    for section in sections_of(_FENCED_DOCTEST.sub(r"\2", docstring or "")):
        match section.kind:
            case "parameters":
                docs.parameters.update(_named_entries(section))
            case "attributes":
                docs.attributes.update(_named_entries(section))
            case "returns":
                docs.results += _results(section, results, types)
            case "raises":
                docs.raises += _errors(section)
            case "examples" if section.text:
                docs.examples.append(section.text)
            case "deprecated":
                docs.deprecation = _explanation(section)
            case "versionadded":
                docs.since = section.title
                prose.append(section.text)
            case "prose" | "titled":
                docs.examples += _DOCTEST.findall(section.text)
                prose.append(_titled(section, _DOCTEST.sub("", section.text)))
    summary, _, description = "\n\n".join(prose).strip().partition("\n\n")
    docs.summary = " ".join(summary.split())
    docs.description = re.sub(r"\n{3,}", "\n\n", description).strip("\n")
    return docs


def _titled(section: DocSection, text: str) -> str:
    if section.kind == "prose" or not text.strip():
        return text
    starts_block = _BULLET.match(text) or text.startswith(("..", "$$", "```", "|"))
    return f"**{section.title}:**" + ("\n\n" if starts_block else " ") + text


def _explanation(section: DocSection) -> str:
    text = " ".join(section.text.split())
    if re.match(r"[a-z]+ ", text):  # as in "Deprecated: use Ramp."
        text = text[0].upper() + text[1:]
    is_dated = re.search(r"\d", section.title)
    return f"Since version {section.title}. {text}".strip() if is_dated else text


def _items(text: str) -> list[str]:
    """Splits `text` before each line that is not indented."""
    items = []
    for item in re.split(r"\n+(?=\S)", text):
        first, _, rest = item.partition("\n")
        items.append(f"{first}\n{textwrap.dedent(rest)}".strip())
    return list(filter(None, items))


def _without_bullet(item: str) -> str:
    return item[found.end() :] if (found := _BULLET.match(item)) else item


def _split_names(names: str) -> list[str]:
    return [name.strip("`* ") for name in names.split(",")]


def _named_entries(section: DocSection) -> dict[str, str]:
    if section.style == "sphinx":  # the label may hold a type before the name
        return {section.title.rpartition(" ")[2].strip("\\*"): section.text}
    entries: dict[str, str] = {}
    names: list[str] = []
    for item in _items(section.text):
        first, _, rest = item.partition("\n")
        numpy = _NUMPY_ENTRY.fullmatch(first) if section.style == "numpy" else None
        # Under a NumPy heading, "x: The values." with nothing below is Google's entry.
        if numpy and first != "None" and (rest or not re.match(r"\w+: \w+ \w", first)):
            names, text = _split_names(numpy["names"]), rest
        elif google := _GOOGLE_ENTRY.fullmatch(_without_bullet(item)):
            names, text = _split_names(google["names"]), google["text"]
        else:  # the entry above was wrapped without an indent
            text = f"{entries[names[0]]}\n{item}" if names else ""
        entries |= dict.fromkeys(names, text.strip())
    return entries


def _results(section: DocSection, count: int, types: Container[str]) -> list[DocEntry]:
    """Returns an entry for each result that has one, or else one about them all."""
    if section.style == "numpy":
        return list(_numpy_results(section.text))
    if count > 1:
        # "A tuple of:" may introduce entries that are indented, or have bullets.
        below = textwrap.dedent(section.text.partition("\n")[2]).strip("\n")
        for text in (section.text, below):
            if entries := _listed_results(text, count, types):
                return entries
    first, _, rest = section.text.partition("\n")
    whole = _result(f"{first}\n{textwrap.dedent(rest)}".strip(), types)
    return [whole] if whole.text else []


def _listed_results(text: str, count: int, types: Container[str]) -> list[DocEntry]:
    items: list[str] = []
    labelled = 0
    for item in _items(text):
        is_labelled = bool(_BULLET.match(item)) or _result(item, types).text != item
        is_sentence = item[0].isupper() and items and items[-1].endswith(".")
        if is_labelled or not items or (is_sentence and not labelled):
            items.append(_without_bullet(item))
            labelled += is_labelled
        else:
            items[-1] += f"\n{item}"
    is_list = labelled == len(items) > 1 or (len(items) == count and not labelled)
    return [_result(item, types) for item in items] if is_list else []


def _result(item: str, types: Container[str]) -> DocEntry:
    """In "float: Its length.", the word before the colon is a type and not a name."""
    found = _GOOGLE_ENTRY.fullmatch(item)
    if found and len(names := _split_names(found["names"])) == 1:
        is_type = not found["type"] and (names[0] in _TYPE_NAMES or names[0] in types)
        return DocEntry("" if is_type else names[0], found["text"].strip())
    label = _TYPE_LABEL.match(item)
    if label and (not label["type"].isidentifier() or label["type"] in _TYPE_NAMES):
        return DocEntry("", item[label.end() :])
    return DocEntry("", item)


def _numpy_results(text: str) -> Iterator[DocEntry]:
    items = _items(text)
    if not any("\n" in item or ":" in item for item in items):  # plain prose
        yield from [DocEntry("", text)] if " " in text else []
        return
    for item in items:
        first, _, rest = item.partition("\n")
        found = _NUMPY_ENTRY.fullmatch(first)
        names = _split_names(found["names"]) if found and found["type"] else [""]
        yield from (DocEntry(name, rest.strip()) for name in names)


def _errors(section: DocSection) -> Iterator[DocEntry]:
    """Yields each error's class, and when it is raised."""
    if section.style == "sphinx":
        items = [f"{section.title}: {section.text}" if section.title else section.text]
    else:
        items = []
        for item in map(_without_bullet, _items(section.text)):
            if items and not _error(item).name:
                items[-1] += f"\n{item}"
            else:
                items.append(item)
    for name, when in map(_error, items):
        yield DocEntry(name or "InvalidArgumentError", " ".join(when.split()))


def _error(item: str) -> DocEntry:
    found = re.match(r"(?::\w+:)?`*~?(?:\w+\.)*([A-Za-z]\w*)`*(:|\n|\Z| -+ | )", item)
    if not found:
        return DocEntry("", item)
    is_class = found[1].endswith("Error") or hasattr(builtins, found[1])
    is_named = found[2] != " " or (is_class and found[1][0].isupper())
    return DocEntry(found[1], item[found.end() :]) if is_named else DocEntry("", item)
