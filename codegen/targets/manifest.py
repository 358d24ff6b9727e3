"""Reads `target.toml`, which says what a folder of templates makes."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from opwright.codegen.files import read_toml
from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices
from opwright.codegen.output.dialect import Comment

FILE = "target.toml"
UNITS = ("op", "endpoint", "family", "group", "library")

_COMMENT = re.compile(r"\s*((?:(?!\{\})\S)+)\s*(?:\{\}\s*(\S*))?\s*")

_OPTION_TYPES = {
    str: "a string",
    bool: "true or false",
    int: "an integer",
    float: "a number",
    list: "a list of strings",
}

# For each key of a table: what it must be, and a test of that.
_Keys: TypeAlias = Mapping[str, tuple[str, Callable[[Any], object]]]


@dataclass(frozen=True)
class FileRule:
    """One `[[file]]` table: a template, and the files that it makes."""

    template: str
    each: str  # one of UNITS
    path: str  # itself a template
    comment: Comment


@dataclass(frozen=True)
class Manifest:
    file: Path
    rules: tuple[FileRule, ...]
    keywords: frozenset[str]
    leave_out: str  # an expression in `op`
    options: Mapping[str, Any]  # each with its default
    in_tensorflow_terms: bool


def read_manifest(folder: Path) -> Manifest:
    """The manifest of the target in `folder`. Raises `BadInput`."""
    file = folder / FILE
    document = read_toml(file, Rule.BAD_TARGET)
    problems = list(_problems(document, _TARGET_KEYS, ("comment", "file"), FILE))
    for number, table in enumerate(() if problems else document["file"], 1):
        keys, holder = _file_keys(folder), f"[[file]] {number}"
        problems += _problems(table, keys, ("template", "each", "path"), holder)
    if problems:
        place = Location(str(file))
        raise BadInput(*(Finding(place, Rule.BAD_TARGET, text) for text in problems))
    rules = (
        FileRule(
            **{**table, "comment": Comment.parse({**document, **table}["comment"])}
        )
        for table in document["file"]
    )
    return Manifest(
        file,
        tuple(rules),
        keywords=frozenset(document.get("keywords", ())),
        leave_out=document.get("leave-out", "false"),
        options=document.get("options", {}),
        in_tensorflow_terms=document.get("tensorflow-terms", False),
    )


def option_value(given: Any, default: Any) -> Any:
    """`given` in the type of `default`. Raises `ValueError` with what is allowed.

    The command line gives text, so text is parsed if the option is no string.
    """
    kind = type(default)
    if isinstance(given, str) and kind is list:
        given = [item.strip() for item in given.split(",") if item.strip()]
    elif isinstance(given, str) and kind is not str:
        with suppress(ValueError):
            given = json.loads(given.lower())
    if kind is float and type(given) is int:
        given = float(given)
    if type(given) is not kind or not _is_option(given):
        raise ValueError(_OPTION_TYPES[kind])
    return given


def _problems(
    table: Mapping[str, Any], keys: _Keys, required: tuple[str, ...], holder: str
) -> Iterator[str]:
    for key, value in table.items():
        if key not in keys:
            yield f"{holder} has no key {key!r}; {choices(key, keys)}"
        elif not keys[key][1](value):
            yield f"{key} of {holder} is {value!r}; it must be {keys[key][0]}"
    for key in required:
        if key not in table:
            yield f"{holder} needs {key}: {keys[key][0]}"


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != ""


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _is_option(value: Any) -> bool:
    return isinstance(value, str | int | float) or _is_list(value, str)


def _file_keys(folder: Path) -> _Keys:
    return {
        "template": (
            f"the path of a file in {folder}",
            lambda value: _is_text(value) and (folder / value).is_file(),
        ),
        "each": (f"one of {', '.join(UNITS)}", lambda value: value in UNITS),
        "path": ('a path such as "{{ op.name }}.txt"', _is_text),
        "comment": _TARGET_KEYS["comment"],
    }


_TARGET_KEYS: _Keys = {
    "comment": (
        'the marks of a comment, such as "//" or "/* {} */"',
        lambda value: _is_text(value) and _COMMENT.fullmatch(value),
    ),
    "keywords": ("a list of strings", lambda value: _is_list(value, str)),
    "leave-out": ('an expression such as "op.is_composite"', _is_text),
    "tensorflow-terms": ("true or false", lambda value: isinstance(value, bool)),
    "options": (
        "a table of strings, numbers, booleans and lists of strings",
        lambda value: isinstance(value, dict) and all(map(_is_option, value.values())),
    ),
    "file": ("tables, each under [[file]]", lambda v: v and _is_list(v, dict)),
}
