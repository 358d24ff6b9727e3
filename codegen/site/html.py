"""Renders GitHub-flavoured Markdown as HTML, without scripts or remote resources."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from html import escape, unescape
from itertools import pairwise
from typing import Any, NamedTuple

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.gfm import gfm_plugin
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from opwright.codegen.site.copying import pasteable
from opwright.codegen.targets.docs.prose import blocks, formulas, markdown
from opwright.codegen.targets.docs.prose.inline import DOLLAR_FORMULA

_FORMULA = re.compile(DOLLAR_FORMULA)
_ADDRESS = re.compile(r'<(a|img)\s[^>]*?\b(?:href|src)="([^"]*)"')
_ABSOLUTE = re.compile(r"[\x00- ]*(?:[a-z][a-z0-9+.-]*:|[/\\]{2})", re.IGNORECASE)
_DEAD_LINK = re.compile(r'<a(?: title="[^"]*")?>(.*?)</a>', re.DOTALL)  # has no href
_FORMATTER: HtmlFormatter[str] = HtmlFormatter(nowrap=True)

_MATH_TAGS = {
    *("math", "mi", "mn", "mo", "mtext", "mspace", "mrow", "mfrac", "msqrt", "mroot"),
    *("mstyle", "mpadded", "mphantom", "menclose", "msub", "msup", "msubsup", "munder"),
    *("mover", "munderover", "mmultiscripts", "mprescripts", "mtable", "mtr", "mtd"),
}
_MATH_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "mathsize", "stretchy"),
    *("symmetric", "fence", "form", "separator", "accent", "accentunder", "largeop"),
    *("movablelimits", "lspace", "rspace", "minsize", "maxsize", "width", "height"),
    *(
        "depth",
        "voffset",
        "linethickness",
        "columnspan",
        "notation",
        "alttext",
        "style",
    ),
}
_STYLES = {"text-align", "justify-items", "width", "color", "font-size", "math-shift"}
_STYLES |= {
    f"{kind}-{side}"
    for kind in ("margin", "padding", "border")
    for side in ("top", "right", "bottom", "left")
}
_TAGS = (nh3.ALLOWED_TAGS | _MATH_TAGS | {"input"}) - {"area", "map"}
_ATTRIBUTES = {
    **nh3.ALLOWED_ATTRIBUTES,
    **dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES),
    **{tag: {"style", "colspan", "rowspan", "data-label"} for tag in ("th", "td")},
    "div": {"data-copy"},
    "input": {"checked"},
    "*": {"class", "id", "dir", "lang", "title", "translate"},
}


class Heading(NamedTuple):
    """An entry of a page's table of contents."""

    level: int
    anchor: str
    text: str


def render(
    text: str,
    resolve: Callable[[str], str],
    words: Mapping[str, str] | None = None,
    code_links: Mapping[str, str] | None = None,
) -> tuple[str, list[Heading]]:
    """The HTML of a page, and its headings.

    `resolve` rewrites a relative URL, or returns "" to drop the link. `words` holds the
    translated titles of alerts, under keys such as "note". A code span whose text
    is in `code_links` becomes a link to that URL.
    """

    def allow(tag: str, attribute: str, value: str) -> str | None:
        if attribute not in ("href", "src") or value.startswith("#"):
            return value
        if not _ABSOLUTE.match(value):
            return resolve(value) or None
        scheme = "data:image/" if attribute == "src" else ("http", "mailto:")
        return value if value.lower().startswith(scheme) else None

    tokens, headings = parse(text)
    _link_code(tokens, code_links or {})
    _label_cells(tokens)
    _title_alerts(tokens, words or {})
    page = _parser().renderer.render(tokens, _parser().options, {})
    page = page.replace('<section class="footnotes"', '<div class="footnotes"')
    page = page.replace("</ol>\n</section>", "</ol>\n</div>")
    clean = nh3.clean(
        page,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=allow,
        url_schemes={"http", "https", "mailto", "data"},
        filter_style_properties=_STYLES,
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        link_rel=None,
    )
    return _DEAD_LINK.sub(r"\1", clean), headings


def parse(text: str) -> tuple[list[Token], list[Heading]]:
    """The tokens of a page, and its headings."""
    tokens = _parser().parse(text)
    return tokens, list(_anchor_headings(tokens))


def relative_addresses(text: str) -> Iterator[tuple[str, bool]]:
    """The relative URL of each link and image, and whether it is an image."""
    for tag, address in _ADDRESS.findall(_parser().render(text)):
        if address and address[0] != "#" and not _ABSOLUTE.match(address):
            yield unescape(address), tag == "img"


def plain_text(line: str) -> str:
    """A line of Markdown without its markup."""
    return _text_of(_parser().parseInline(line)[0])


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").use(gfm_plugin)
    parser.inline.ruler.before("escape", "formula", _read_formula)
    for kind in ("formula", "code_inline", "fence", "code_block"):
        parser.add_render_rule(kind, _render_verbatim)
    return parser


def _read_formula(state: StateInline, silent: bool) -> bool:
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = found["display"] or found["ticked"] or found["tex"]
        token.markup = "$$" if found["display"] else "$"
    state.pos = found.end()
    return True


def _render_verbatim(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Renders code or a formula, marked as left-to-right and not to be translated."""
    token = tokens[index]
    if token.type == "formula":
        return _formula(token.content, is_display=token.markup == "$$")
    if blocks.is_formula(token):
        return f"<p>{_formula(token.content, is_display=True)}</p>\n"
    if token.type == "code_inline":
        return f'<code dir="ltr" translate="no">{escape(token.content)}</code>'
    language = token.info.strip().partition(" ")[0]
    code = pygments.highlight(token.content, _lexer(language), _FORMATTER)
    pasted = pasteable(token.content, language).rstrip()
    is_as_shown = pasted in ("", token.content.rstrip())
    copy = "" if is_as_shown else f' data-copy="{escape(pasted)}"'
    return (
        f'<div class="highlight" dir="ltr" translate="no"{copy}>'
        f'<pre dir="ltr"><code>{code}</code></pre></div>\n'
    )


def _formula(tex: str, is_display: bool) -> str:
    try:
        element = formulas.mathml(tex, is_display).removeprefix("<math")
    except ValueError:
        return f'<code class="tex" dir="ltr" translate="no">{escape(tex)}</code>'
    kind = "formula-apart" if is_display else "formula"
    math = f'<math dir="ltr" alttext="{escape(tex)}"{element}'
    return f'<span class="{kind}" dir="ltr" translate="no">{math}</span>'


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
            stem = markdown.anchor(text)
            anchor = f"{stem}-{seen[stem]}" if seen[stem] else stem
            seen[stem] += 1
            token.attrSet("id", anchor)
            yield Heading(int(token.tag[1]), anchor, text)


def _link_code(tokens: Sequence[Token], links: Mapping[str, str]) -> None:
    """Links code spans, except in headings and where they are in a link already."""
    for token, inside in pairwise(tokens if links else ()):
        if token.type == "heading_open" or not inside.children:
            continue
        children, depth = [], 0
        for child in inside.children:
            depth += child.nesting if child.tag == "a" else 0
            if child.type == "code_inline" and not depth and child.content in links:
                start = Token("link_open", "a", 1, {"href": links[child.content]})
                children += [start, child, Token("link_close", "a", -1)]
            else:
                children.append(child)
        inside.children = children


def _label_cells(tokens: Sequence[Token]) -> None:
    """Labels each cell with its column's title, for phones, where cells are stacked."""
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


def _title_alerts(tokens: Sequence[Token], words: Mapping[str, str]) -> None:
    for token, inside in pairwise(tokens):
        if token.type == "alert_title_open" and inside.children:
            title = inside.children[0]
            title.content = words.get(title.content.lower(), title.content)


def _text_of(inline: Token) -> str:
    parts = inline.children or ()
    return "".join(part.content for part in parts if part.type != "html_inline")
