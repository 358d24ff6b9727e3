"""Gettext's PO format, read and written with every comment and line break kept.

`translate` rewrites a file that people edit, and no library keeps all of it: Babel
drops unknown headers and `#|` lines, polib refuses some comments, and Translate Toolkit
misreads octal escapes.
"""

from __future__ import annotations

import codecs
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from opwright.codegen.files import read_bytes, read_text
from opwright.codegen.findings import BadInput, Finding, Location, Rule

CHARSET = re.compile(r"(?<=charset=)[\w.-]+")

_TOKEN = re.compile(
    r"""
      (?P<space> (?: \s | \\\n )+ )
    | (?P<comment> \#~\|.* | \#(?!~).* | domain \s* ".*" )
    | (?P<obsolete> \#~ )
    | (?P<keyword> msg (?: ctxt | id_plural | id | str (?: \s*\[\s*\d+\s*\] )? ) )
    | " (?P<string> (?: [^"\\\n] | \\[\s\S] )*+ ) "
    | (?P<other> .+ )
    """,
    re.VERBOSE,
)
_SHAPE = re.compile(r"(msgctxt )?msgid (msgstr|msgid_plural( msgstr\[\d+\])+)")
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]+)+)|\\(.)", re.DOTALL)
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPING = str.maketrans({char: f"\\{name}" for name, char in _ESCAPED.items()})
_WIDTH = 88


@dataclass(eq=False)
class PoEntry:
    """A message. One without fields holds the comments at the end of a file."""

    comments: list[str] = field(default_factory=list)  # whole lines
    # For each keyword, the still-escaped text between the quotes of each line.
    fields: dict[str, list[str]] = field(default_factory=dict)
    is_obsolete: bool = False
    line: int = 0

    def text(self, keyword: str) -> str:
        """The value of a field, or ""."""
        return _unescaped(self.fields.get(keyword, ()), "utf-8")

    def notes(self, mark: str) -> list[str]:
        """The comments that start with `mark`, without it."""
        lines = (line for line in self.comments if line.startswith(mark))
        return [line.removeprefix(mark).strip() for line in lines]

    @property
    def translator_comments(self) -> list[str]:
        """The comments that translators wrote."""
        return [line for line in self.comments if re.match(r"#(?![.,:|~])", line)]

    @property
    def is_fuzzy(self) -> bool:
        return "fuzzy" in re.split(r"[\s,]+", ",".join(self.notes("#,")))

    @property
    def is_header(self) -> bool:
        is_plain = "msgctxt" not in self.fields and not self.is_obsolete
        return is_plain and "msgid" in self.fields and not self.text("msgid")

    def lines(self) -> Iterator[str]:
        """The entry's lines in a PO file."""
        previous, mark = ("#~|", "#~ ") if self.is_obsolete else ("#|", "")
        yield from (re.sub(r"\A#~?\|", previous, line) for line in self.comments)
        for keyword, (first, *rest) in self.fields.items():
            yield f'{mark}{keyword} "{first}"'
            yield from (f'{mark}"{part}"' for part in rest)


def quoted(text: str) -> list[str]:
    """`text` as the value of a field, on as many lines as it needs."""
    wrapper = textwrap.TextWrapper(
        _WIDTH - 2, drop_whitespace=False, break_long_words=False
    )
    lines = (line.translate(_ESCAPING) for line in text.splitlines(keepends=True))
    parts = [part for line in lines for part in wrapper.wrap(line)]
    is_short = len(parts) == 1 and len(f'msgstr "{parts[0]}"') <= _WIDTH
    return parts if is_short else ["", *parts]


def written(entries: Iterable[PoEntry]) -> str:
    """The text of a file."""
    return "\n\n".join("\n".join(entry.lines()) for entry in entries) + "\n"


def read(file: Path) -> list[PoEntry]:
    """The entries of a file in the charset that it declares. Raises `BadInput`."""
    charset = _charset_of(read_bytes(file))
    entries = list(_parse(read_text(file, charset), str(file)))
    for entry in entries:
        if entry.fields and not _SHAPE.fullmatch(" ".join(entry.fields)):
            cause = "an entry is a msgid, then its msgstr"
            raise _damaged(str(file), entry.line, cause)
        for keyword, parts in entry.fields.items():
            if not parts:
                raise _damaged(str(file), entry.line, f"{keyword} has no text")
            if charset != "utf-8-sig":  # octal escapes are bytes of that charset
                entry.fields[keyword] = quoted(_unescaped(parts, charset))
    return entries


def _charset_of(data: bytes) -> str:
    header = re.search(rb'"Content-Type:[^"]*"(?:\s*"[^"\n:]*")*', data, re.IGNORECASE)
    declared = CHARSET.search(header[0].decode("latin-1")) if header else None
    try:
        name = codecs.lookup(declared[0]).name if declared else "utf-8"
        is_utf8 = name in ("utf-8", "ascii") or "#".encode(name) != b"#"
    except LookupError:  # such as a template's CHARSET
        is_utf8 = True
    return "utf-8-sig" if is_utf8 or data.startswith(codecs.BOM_UTF8) else name


def _parse(text: str, file: str) -> Iterator[PoEntry]:
    entry, parts, line, obsolete_line = PoEntry(), None, 1, 0
    for token in _TOKEN.finditer(text):
        kind, keyword = token.lastgroup, "".join((token["keyword"] or "").split())
        is_complete = any(name.startswith("msgstr") for name in entry.fields)
        if is_complete and (kind == "comment" or keyword in ("msgctxt", "msgid")):
            yield entry
            entry, parts = PoEntry(), None
        if kind == "comment":
            entry.comments.append(token[0])
        elif kind == "obsolete":
            obsolete_line = line
        elif kind == "keyword":
            if keyword in entry.fields:
                raise _damaged(file, line, f"this entry has a {keyword} already")
            if keyword == "msgid" or not entry.fields:
                entry.line, entry.is_obsolete = line, line == obsolete_line
            parts = entry.fields[keyword] = []
        elif kind == "string" and parts is not None:
            parts.append(token["string"].replace("\\\n", ""))
        elif kind != "space":
            cause = f'expected a keyword, or text within `"`; found {token[0]!r:.60}'
            raise _damaged(file, line, cause)
        line += token[0].count("\n")
    if entry.comments or entry.fields:
        yield entry


def _unescaped(parts: Iterable[str], charset: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if not escape[1]:
            return _ESCAPED.get(escape[2], escape[0])
        numbers = escape[1].split("\\")[1:]
        values = (int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in numbers)
        return bytes(value % 256 for value in values).decode(charset, "replace")

    return _ESCAPE.sub(meaning, "".join(parts))


def _damaged(file: str, line: int, cause: str) -> BadInput:
    return BadInput(Finding(Location(file, line, 1), Rule.BAD_CATALOG, cause))
