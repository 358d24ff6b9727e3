"""A page's HTML: GitHub's dialect of Markdown, with nothing that runs or fetches."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from html import escape, unescape
from itertools import pairwise
from typing import Any, NamedTuple

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from opwright.codegen.model.names import snake_case
from opwright.codegen.site import formulas
from opwright.codegen.targets.docs.prose.inline import DOLLAR_FORMULA

_FORMULA = re.compile(DOLLAR_FORMULA)
_ALERT = re.compile(r"<blockquote>\n<p>\[!([A-Z]+)\]\n")
_ADDRESS = re.compile(r'<(a|img)\s[^>]*?\b(?:href|src)="([^"]*)"')
_ABSOLUTE = re.compile(r"[\x00- ]*(?:[a-z][a-z0-9+.-]*:|[/\\]{2})", re.IGNORECASE)
_PROMPT = re.compile(r"^ *(?:>>>|\.\.\.)(?: (.*)|$)", re.MULTILINE)
_FORMATTER: HtmlFormatter[str] = HtmlFormatter(nowrap=True)

_TAGS = (nh3.ALLOWED_TAGS | formulas.TAGS) - {"area", "map"}
_ATTRIBUTES = {
    **nh3.ALLOWED_ATTRIBUTES,
    **{tag: set(formulas.ATTRIBUTES) for tag in formulas.TAGS},
    **{tag: {"style", "colspan", "rowspan", "data-label"} for tag in ("th", "td")},
    "div": {"data-copy"},
    "*": {"class", "id", "dir", "lang", "title", "translate", "data-search-exclude"},
}


class Heading(NamedTuple):
    """An entry of a page's table of contents."""

    level: int
    anchor: str
    text: str


def render(text: str, resolve: Callable[[str], str]) -> tuple[str, list[Heading]]:
    """The HTML of a page. `resolve` rewrites a relative address, or gives ""."""

    def allow(tag: str, attribute: str, value: str) -> str | None:
        if attribute not in ("href", "src") or value.startswith("#"):
            return value
        if not _ABSOLUTE.match(value):
            return resolve(value) or None
        scheme = "data:image/" if attribute == "src" else ("http", "mailto:")
        return value if value.lower().startswith(scheme) else None

    tokens = _parser().parse(text)
    headings = list(_anchor_headings(tokens))
    _label_cells(tokens)
    page = _parser().renderer.render(tokens, _parser().options, {})
    page = _ALERT.sub(lambda at: f'<blockquote class="{at[1].lower()}">\n<p>', page)
    page = page.replace("<details>", "<details data-search-exclude>")
    clean = nh3.clean(
        page,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=allow,
        url_schemes={"http", "https", "mailto", "data"},
        filter_style_properties={"text-align"},
        link_rel=None,
    )
    return clean, headings


def with_one_search_entry(page: str, op: str) -> str:
    """Leaves just an op's name, summary and description to the search.

    Otherwise each section is a result of its own, and one op fills the list.
    """
    top, heading, rest = page.partition("<h2")
    top = top.replace("</h1>\n<p>", "</h1>\n<p data-search-exclude>", 1)  # the group
    top = top.replace('"formula-apart"', '"formula-apart" data-search-exclude')
    sections = (heading + rest).replace("<h2", "<h2 data-search-exclude")
    method = snake_case(op)  # finds the op, as does each of its words
    words = f"<p hidden>{method} {method.replace('_', ' ')}</p>"
    return f"{top}{words}<section data-search-exclude>{sections}</section>"


def relative_addresses(text: str) -> Iterator[tuple[str, bool]]:
    """Each file that a page names, and whether it shows that as an image."""
    for tag, address in _ADDRESS.findall(_parser().render(text)):
        if address and address[0] != "#" and not _ABSOLUTE.match(address):
            yield unescape(address), tag == "img"


def plain_text(line: str) -> str:
    """What a line of Markdown reads as."""
    return _text_of(_parser().parseInline(line)[0])


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("table")
    parser.inline.ruler.before("escape", "formula", _read_formula)
    for kind in ("formula", "code_inline", "fence", "code_block"):
        parser.add_render_rule(kind, _render_verbatim)
    return parser


def _read_formula(state: StateInline, silent: bool) -> bool:
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = found["display"] or found["tex"]
        token.markup = "$$" if found["display"] else "$"
    state.pos = found.end()
    return True


def _render_verbatim(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Code and formulas run left to right, and a browser must not translate them."""
    token = tokens[index]
    if token.type == "formula":
        return formulas.mathml(token.content, is_display=token.markup == "$$")
    if token.type == "code_inline":
        return f'<code dir="ltr" translate="no">{escape(token.content)}</code>'
    language = token.info.strip().partition(" ")[0]
    code = pygments.highlight(token.content, _lexer(language), _FORMATTER)
    # The copy button takes a session's statements, without prompts and results.
    statements = _PROMPT.findall(token.content) if language == "pycon" else ()
    copy = ' data-copy="{}"'.format(escape("\n".join(statements))) if statements else ""
    return (
        f'<div class="highlight" dir="ltr" translate="no" data-search-exclude{copy}>'
        f'<pre dir="ltr"><code>{code}</code></pre></div>\n'
    )


@cache
def _lexer(language: str) -> Lexer:
    try:
        return get_lexer_by_name(language or "text")
    except ClassNotFound:
        return get_lexer_by_name("text")


def _anchor_headings(tokens: Sequence[Token]) -> Iterator[Heading]:
    """Gives each heading the anchor that GitHub would."""
    seen: Counter[str] = Counter()
    for token, inside in pairwise(tokens):
        if token.type == "heading_open":
            text = _text_of(inside)
            stem = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") or "section"
            anchor = f"{stem}-{seen[stem]}" if seen[stem] else stem
            seen[stem] += 1
            token.attrSet("id", anchor)
            yield Heading(int(token.tag[1]), anchor, text)


def _label_cells(tokens: Sequence[Token]) -> None:
    """Names each cell's column, for phones, where a row's cells stand one per line."""
    columns: list[str] = []
    labels: Iterator[str] = iter(())
    for token, inside in pairwise(tokens):
        if token.type == "table_open":
            columns = []
        elif token.type == "th_open":
            columns.append(_text_of(inside))
        elif token.type == "tr_open":
            labels = iter(columns)
        elif token.type == "td_open":
            token.attrSet("data-label", next(labels))


def _text_of(inline: Token) -> str:
    parts = inline.children or ()
    return "".join(part.content for part in parts if part.type != "html_inline")
