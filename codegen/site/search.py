"""The names by which a page comes first in a search, for `names-first.js`."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from html import unescape
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from opwright.codegen.model.library import Library
from opwright.codegen.model.names import snake_case
from opwright.codegen.site.manual import Manual
from opwright.codegen.targets.docs import pages, runtime_classes

# A page's names in three ranks. Where pages share one, the earlier rank wins: `unique`
# is the op Unique, before the op that has the method `ops.array.unique`.
Names: TypeAlias = tuple[Sequence[str], Sequence[str], Sequence[str]]


def with_one_entry(page: str, is_op: bool) -> str:
    """Leaves just a title, and an op's summary and description, to the search.

    Otherwise each section is a result of its own, and one op fills the list.
    """
    if is_op:
        top, heading, rest = page.partition("<h2")
        top = top.replace("</h1>\n<p>", "</h1>\n<p data-search-exclude>", 1)  # group
        top = top.replace('"formula-apart"', '"formula-apart" data-search-exclude')
        top = re.sub('<div(?= class="markdown-alert)', "<div data-search-exclude", top)
        rest = heading + rest
    else:
        top, end, rest = page.partition("</h1>")
        top += end
    sections = rest.replace("<h2", "<h2 data-search-exclude")
    return f"{top}<section data-search-exclude>{sections}</section>"


def add_names(site: Path, library: Library, package: str, manual: Manual) -> None:
    """Gives each entry of a built site's index its names, and each op its summary."""
    names = dict(_names_of_pages(library, package, manual))
    ops = {op.page for op in library.ops}
    index = json.loads((site / "search.json").read_text("utf-8"))
    for entry in index["items"]:
        title = _plain(entry["title"])
        path = unquote(entry["location"] or "index.html").removesuffix(".html")
        if "#" in path:  # a section
            entry["names"] = [[], [], [], [title]]
            continue
        own, *others = names.get(f"{path}.md", ((), (), ()))
        entry["names"] = [list(dict.fromkeys((title, *own))), *others]
        if f"{path}.md" in ops:
            entry["summary"] = _plain(entry["text"].partition("</p>")[0])
    text = json.dumps(index, ensure_ascii=False, separators=(",", ":"))
    (site / "search.json").write_text(text, "utf-8")
    (site / "search.js").write_text(f"var __index = {text};", "utf-8")  # from the disk


def _names_of_pages(
    library: Library, package: str, manual: Manual
) -> Iterator[tuple[str, Names]]:
    """The path of each page that has other names than its title, with those."""
    for op in library.ops:
        imported = f"{op.group}.{op.class_name}"
        own = (op.name, *(f"ops.{each}" for each in op.methods))
        spelled = (snake_case(op.name), *op.methods, f"{package}.{imported}")
        bare = (each.rpartition(".")[2] for each in op.methods)
        yield op.page, (own, spelled, (imported, f"{package}.{op.class_name}", *bare))
    for group in library.groups:
        yield pages.index_of(group), ((f"ops.{group.name}",), (), (group.name,))
    for name in runtime_classes.NAMES:
        yield runtime_classes.page_of(name), ((), (f"ow.{name}",), ())
    for page in manual.pages:
        yield page.path, ((), (), (posixpath.basename(page.path)[:-3],))


def _plain(html: str) -> str:
    return unescape(re.sub(r"<[^>]*>", "", html)).strip()
