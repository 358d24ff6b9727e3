"""Finds the formulas that a site would show as code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from opwright.codegen.files import names_below, read_text
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.model.library import Library, Op
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs.introductions import introductions_of
from opwright.codegen.targets.docs.prose import formulas
from opwright.codegen.targets.docs.prose.markdown import is_page
from opwright.codegen.targets.docs.texts import texts_of

_MAY_HOLD_ONE = re.compile(r"\$|\\\(|[`~] *math")


def in_op(op: Op) -> Iterator[Finding]:
    """The bad formulas on the page of `op`."""
    for _, prose in texts_of(op):
        yield from _in_prose(prose, op.definition.origin.location)


def in_other_pages(library: Library, settings: Settings) -> Iterator[Finding]:
    """The bad formulas in introductions and in the manual. Raises `BadInput`."""
    files = [Path(each.file) for each in introductions_of(library)]
    if manual := settings.manual:
        files += (manual / name for name in names_below(manual, is_page, []))
    for file in files:
        yield from _in_prose(read_text(file), Location(str(file), 1, 1))


def _in_prose(prose: str, start: Location) -> Iterator[Finding]:
    """The bad formulas in `prose`, which comes after `start` in its file."""
    if not _MAY_HOLD_ONE.search(prose):
        return
    for tex, cause in formulas.unrenderable_in(prose):
        message = f"{cause}, so the site shows ${' '.join(tex.split()):.60}$ as code"
        yield Finding(_place_of(tex, start), Rule.BAD_FORMULA, message)


def _place_of(tex: str, start: Location) -> Location:
    """Finds `tex` in its file, where it may be wrapped or have doubled backslashes."""
    pattern = r"\s*".join(re.escape(tex[:80]).replace(r"\\", r"\\+").split(r"\ "))
    with suppress(BadInput):  # the file is binary, or in an archive
        text = read_text(Path(start.file))
        for found in re.finditer(pattern, text):
            line = text.count("\n", 0, found.start()) + 1
            if line >= start.line:
                column = found.start() - text.rfind("\n", 0, found.start())
                return replace(start, line=line, column=column)
    return start
