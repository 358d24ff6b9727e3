"""Converts a definition's Markdown to HTML, Javadoc or plain text."""

from __future__ import annotations

import html as entities
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from opwright.codegen.targets.docs.prose.writer import ProseWriter

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

_REMEMBERED = 4096  # a class, its factories and its method repeat the same prose
_CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# These would end the comment or start a tag or an escape. javac may not read UTF-8.
_ACTIVE_IN_JAVADOC = re.compile(r"(?<=\*)/|@|\\(?=u)|[^\0-~]")
_SAFE_IN_CODE_TAG = re.compile(r"(?:[^{}\\@]|\\(?!u)|\{[^{}\\@]*\})+")
_CODE_BLOCKS = ("fence", "code_block")
_FORMULAS = ("math_inline", "math_inline_double")


def html(text: str) -> str:
    """Markdown as HTML. Any tags in it stay text, and a formula is shown as its TeX."""
    return "\n".join(_html(node, is_javadoc=False) for node in _parse(text).children)


@lru_cache(_REMEMBERED)
def javadoc(text: str) -> str:
    """Markdown as the content of a Javadoc comment or tag, in ASCII."""
    blocks = (_html(node, is_javadoc=True) for node in _parse(text).children)
    return "\n\n".join(filter(None, blocks)).removeprefix("<p>")


def plain_text(text: str) -> str:
    """Markdown without its marks. Lists keep their bullets, and code is indented."""
    return "\n\n".join(map(_plain, _parse(text).children))


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(dollarmath_plugin, double_inline=True, allow_labels=False)
    return parser.disable(["math_block", "reference"])


def _parse(text: str) -> SyntaxTreeNode:
    """Reads prose as the reference's pages do, with the habits of TensorFlow's."""
    from markdown_it.tree import SyntaxTreeNode

    normalized = ProseWriter().prose(_CONTROLS.sub(" ", text))
    return SyntaxTreeNode(_parser().parse(normalized))


def _html(node: SyntaxTreeNode, is_javadoc: bool) -> str:
    kind = node.type
    if kind == "text":
        return _escaped(node.content, is_javadoc)
    if kind in ("softbreak", "hardbreak"):
        return "\n" if kind == "softbreak" else "<br>\n"
    if kind == "code_inline" or kind in _FORMULAS:
        return _code_span(_code_of(node), is_javadoc)
    if kind in _CODE_BLOCKS:
        code = _escaped(node.content.rstrip(), is_javadoc)
        return code and f"<pre>\n{code}\n</pre>"
    if kind == "hr":
        return "<hr>"
    parts = [_html(child, is_javadoc) for child in node.children]
    if node.block and kind != "inline":
        return _html_block(node, list(filter(None, parts)), is_javadoc)
    inside = "".join(parts)
    if kind == "link" and re.match(r"(?i)https?:|mailto:", str(node.attrs["href"])):
        return f'<a href="{_escaped(str(node.attrs["href"]), is_javadoc)}">{inside}</a>'
    is_nested = any(each.type == kind for each in _ancestors(node))
    if kind in ("em", "strong") and not is_nested:
        return f"<{kind}>{inside}</{kind}>"
    return inside


def _html_block(node: SyntaxTreeNode, parts: list[str], is_javadoc: bool) -> str:
    tag, inside = node.tag, "\n".join(parts)
    if node.hidden or not (inside.strip() or tag in ("td", "th")):
        return inside.strip()
    if is_javadoc and tag == "p":
        return f"<p>{inside}"
    if is_javadoc and node.type == "heading":  # doclint checks the order of levels
        return f"<p><b>{inside}</b>"
    if is_javadoc and tag == "table":  # and wants a caption
        inside = f"<caption>&nbsp;</caption>\n{inside}"
    start = f' start="{node.attrs["start"]}"' if "start" in node.attrs else ""
    gap = "\n" if tag in ("ul", "ol", "table", "thead", "tbody", "blockquote") else ""
    return f"<{tag}{start}>{gap}{inside}{gap}</{tag}>"


def _ancestors(node: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
    while node.parent and not node.parent.is_root:
        yield (node := node.parent)


def _code_of(node: SyntaxTreeNode) -> str:
    code = node.content.strip("`") if node.type in _FORMULAS else node.content
    return _CONTROLS.sub(" ", code)


def _code_span(code: str, is_javadoc: bool) -> str:
    if not code.strip():
        return code
    is_safe = code.isascii() and "*/" not in code and _SAFE_IN_CODE_TAG.fullmatch(code)
    if is_javadoc and is_safe:
        return f"{{@code {code}}}"
    return f"<code>{_escaped(code, is_javadoc)}</code>"


def _escaped(text: str, is_javadoc: bool) -> str:
    text = entities.escape(_CONTROLS.sub(" ", text), quote=False)
    if is_javadoc:
        return _ACTIVE_IN_JAVADOC.sub(lambda found: f"&#{ord(found[0])};", text)
    return text


def _plain(node: SyntaxTreeNode) -> str:
    kind, parts = node.type, [_plain(child) for child in node.children]
    if kind in ("text", "code_inline", *_FORMULAS):
        return _code_of(node)
    if kind in _CODE_BLOCKS:
        return _indented(node.content.rstrip(), "    ")
    if kind in ("softbreak", "hardbreak"):
        return "\n"
    if kind == "list_item":
        return _indented("\n".join(parts), f"{node.info}. " if node.info else "- ")
    if kind == "link":
        label, address = "".join(parts), str(node.attrs["href"])
        return label if label == address else f"{label} ({address})"
    separator = " | " if kind == "tr" else "\n" * (node.block and kind != "inline")
    return separator.join(parts)


def _indented(text: str, lead: str) -> str:
    return lead + re.sub(r"\n(?=.)", "\n" + " " * len(lead), text)
