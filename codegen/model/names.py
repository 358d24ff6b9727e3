"""Changes the case of names, and keeps them apart, for any language."""

from __future__ import annotations

import unicodedata
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Final

from opwright.opdefs.schema.names import snake_case as snake_case

# Windows cannot hold a file with one of these names, whatever its suffix.
RESERVED_FILES: Final = frozenset(
    (
        "con",
        "prn",
        "aux",
        "nul",
        *(f"{p}{n}" for p in ("com", "lpt") for n in range(10)),
    )
)


@dataclass(frozen=True)
class Reserved:
    """The names that a library's classes, groups and methods must keep clear of."""

    keywords: frozenset[str] = frozenset()  # none of them may be one of these
    classes: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    root_methods: frozenset[str] = frozenset()  # of ops that are in no group


def camel_case(name: str) -> str:
    """`out_type` gives `OutType`."""
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def identifier(text: str) -> str:
    """A name for a folder or file that code can refer to: `my ops` gives `my_ops`."""
    letters = unicodedata.normalize("NFKC", text)
    name = "".join(c if f"a{c}".isidentifier() else "_" for c in letters).lstrip("_")
    return name if name.isidentifier() else f"ops_{name}"


def avoiding(name: str, *reserved: Container[str]) -> str:
    """`name`, with underscores added until it is not reserved."""
    while any(name in each for each in reserved):
        name += "_"
    return name


def assign(wanted: Iterable[str], *reserved: Container[str]) -> list[str]:
    """Makes the names distinct and not reserved, and changes as few as possible."""
    names = list(wanted)
    as_written = set(names)
    given: dict[str, None] = {}
    for name in names:
        if avoiding(name, given, *reserved) != name:
            name = avoiding(name, given, as_written, *reserved)
        given[name] = None
    return list(given)


def assign_ignoring_case(
    wanted: Sequence[str], reserved: Iterable[str] = ()
) -> list[str]:
    """Like `assign`, for names of files: no two differ only in letter case."""
    upper = assign(map(str.upper, wanted), set(map(str.upper, reserved)))
    return [name + each[len(name) :] for name, each in zip(wanted, upper, strict=True)]
