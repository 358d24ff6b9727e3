"""Links between the manual and the reference of the Python API, in both directions."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from functools import cache

from opwright.codegen.site.html import plain_text
from opwright.codegen.site.manual import Manual
from opwright.codegen.site.outline import sections_of
from opwright.codegen.targets.docs import api
from opwright.codegen.targets.docs.api import ApiName
from opwright.codegen.targets.docs.pages import Link
from opwright.codegen.targets.docs.prose import markdown

_DOTTED = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.\w+)*")
_SPAN = re.compile(r"`(@?([\w.]+)(?:\([^`]*\))?)`")  # `ow.op`, `@ow.op`, `ow.op(f)`
_PAGES_SHOWN = 3


def links_in(text: str, page: str, with_bare: bool = False) -> dict[str, str]:
    """The address of each code span in `text` that is a name of the API.

    `ow.Graph.load` always is one; `Graph.load` is only `with_bare`.
    """
    known = _spellings_in(text) if with_bare else _spellings()[""]
    found = ((span, known.get(name)) for span, name in _SPAN.findall(text))
    return {
        span: markdown.link(page, to.page) + (to.anchor and f"#{to.anchor}")
        for span, to in found
        if to and (to.page != page or to.anchor)
    }


def uses_in(manual: Manual) -> dict[str, tuple[Link, ...]]:
    """For each full name, the sections of the manual that use it most, one per page.

    The addresses start from the root of the site.
    """
    counts: dict[str, dict[str, Counter[Link]]] = defaultdict(dict)
    for page in manual.pages:
        known = _spellings_in(page.text)
        for section in sections_of(page.text):
            title, address = plain_text(page.title), markdown.link("", page.path)
            if section.anchor:
                title = f"{title}: {section.title}"
                address = f"{address}#{section.anchor}"
            title = re.sub(r"([^\w\s])", r"\\\1", title)  # as Markdown again
            for word in filter(known.get, _DOTTED.findall("\n".join(section.code))):
                of_page = counts[known[word].name].setdefault(page.path, Counter())
                of_page[Link(title, address)] += 1
    return {
        name: tuple(
            each.most_common(1)[0][0]
            for each in sorted(pages.values(), key=lambda c: -c.total())[:_PAGES_SHOWN]
        )
        for name, pages in counts.items()
    }


def _spellings_in(text: str) -> dict[str, ApiName]:
    """A bare name counts only on a page that names its module too."""
    words = {"", *_DOTTED.findall(text)}
    words |= {api.PACKAGE for word in words if word.startswith("ow.")}
    modules = (names for module, names in _spellings().items() if module in words)
    return {key: name for names in modules for key, name in names.items()}


@cache
def _spellings() -> dict[str, dict[str, ApiName]]:
    """The bare names of each module and, under "", the qualified names of all."""
    found: dict[str, dict[str, ApiName]] = defaultdict(dict)
    modules = sorted((module.name for module in api.modules()), key=len, reverse=True)
    for each in api.names():
        if each.name != api.PACKAGE:  # which is also the command
            found[""] |= dict.fromkeys((each.name, api.short_name(each.name)), each)
        if each.role != "module":
            module = next(m for m in modules if each.name.startswith(f"{m}."))
            bare = each.name.removeprefix(f"{module}.")
            # `op` and `float32` are ordinary words, and `Shape` may be an op.
            if each.role != "data" and (not bare.islower() or "_" in bare):
                found[module][bare] = each
    return dict(found)
