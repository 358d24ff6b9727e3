"""Block-level Markdown: finds the paragraphs of prose, and leaves code alone."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias

from opwright.codegen.targets.docs.prose import markdown

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Gets the text of one paragraph, heading, list item or cell, and gives its Markdown.
Rewrite: TypeAlias = Callable[[str], str]

_MAY_START_A_BLOCK = re.compile(r"^(?:[ \t>#|:=+*~_-]|```|\d+[.)]|\[\^)", re.MULTILINE)
_PARAGRAPH = re.compile(r".+(?:\n.+)*")
_CELL = re.compile(r"(?:\\\||[^|\s])(?:\\\||[^|])*(?<!\s)")
_FIGURE = re.compile(
    r'^<div[^<>]*>\s*<img[^<>]* src="(http[^"<>]+)"[^<>]*>\s*</div>', re.MULTILINE
)
_COMPATIBILITY = re.compile(r"^@compatibility\((\w+)\)|^@end_compatibility", re.M)
_FENCE_OR_FORMULA = re.compile(
    r"```.*?```|`[^`\n]*`|\$\$(?:[^`\n]|\n(?!\n))+?\$\$", re.S
)


def paragraphs(text: str) -> list[str]:
    """The text of each paragraph, heading, list item and cell."""
    found: list[str] = []

    def keep(paragraph: str) -> str:
        found.append(paragraph)
        return paragraph

    rewritten(text, keep)
    return found


def fenced_formulas(text: str) -> list[str]:
    """The TeX in each code block whose language is `math`."""
    return [token.content for token in _parse(_tidied(text))[1] if is_formula(token)]


def is_formula(token: Token) -> bool:
    """Whether a block is a `math` fence."""
    return token.type == "fence" and token.info.split()[:1] == ["math"]


def rewritten(text: str, rewrite: Rewrite, top_heading: int = 3) -> str:
    """`text` with each paragraph rewritten, safe to embed in a larger page.

    Code is kept, an open fence is closed, and no heading is above `top_heading`.
    """
    text = _tidied(text)
    if not _MAY_START_A_BLOCK.search(text):
        return _PARAGRAPH.sub(lambda found: rewrite(found[0].strip()), text)
    lines, tokens = _parse(text)
    result: list[str] = []
    copied = 0
    for start, end, replacement in _replacements(lines, tokens, rewrite, top_heading):
        result += [*lines[copied:start], replacement]
        copied = end
    return "\n".join((*result, *lines[copied:]))


def on_one_line(text: str, rewrite: Rewrite) -> str:
    """`text` for a table cell, with `<br>` between its blocks."""
    text = _tidied(text)
    if not _MAY_START_A_BLOCK.search(text):
        parts = [rewrite(each.strip()) for each in _PARAGRAPH.findall(text)]
        return markdown.cell("<br>".join(parts))
    parts, bullet = [], ""
    for token in _parse(text)[1]:
        if token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "• "
            if "checked" in token.meta:
                bullet = "☑ " if token.meta["checked"] else "☐ "
        elif token.type == "footnote_reference_open":
            bullet = rewrite(f"[^{token.meta['label']}]") + " "
        elif is_formula(token):
            parts.append(rewrite(f"$${' '.join(token.content.split())}$$"))
        elif token.type == "inline":
            parts.append(bullet + rewrite(token.content))
            bullet = ""
        elif token.type in ("fence", "code_block"):
            parts += map(markdown.code, filter(str.strip, token.content.split("\n")))
    return markdown.cell("<br>".join(parts))


def _tidied(text: str) -> str:
    """Converts TensorFlow's ApiDef markup, and puts each formula on one line."""
    text = re.sub(r"\r\n?", "\n", text)
    text = _FIGURE.sub(r"![](\1)", text)
    text = _COMPATIBILITY.sub(lambda at: f"\n**{at[1]}:**" if at[1] else "", text)
    return _FENCE_OR_FORMULA.sub(
        lambda found: " ".join(found[0].split()) if found[0][0] == "$" else found[0],
        text,
    )


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.footnote import footnote_plugin

    options = {"html": False, "alerts": True, "tasklists": True}
    parser = MarkdownIt("commonmark", options).enable("table")
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    return parser.disable(["inline", "reference"])


def _parse(text: str) -> tuple[list[str], list[Token]]:
    """The lines and their blocks, after fencing bare `>>>` and closing a last fence."""
    lines = text.split("\n")
    *tokens, last = _parser().parse(f"{text}\n\n---")
    if last.type == "fence":
        return _parse(f"{text}\n{last.markup}")
    sessions = [
        token.map
        for token in tokens
        if token.type == "blockquote_open" and token.level == 0 and token.map
        if lines[token.map[0]].lstrip().startswith(">>>")
    ]
    for start, end in reversed(sessions):
        while end < len(lines) and lines[end].strip() and "```" not in lines[end]:
            end += 1
        lines[start:end] = [markdown.fenced("\n".join(lines[start:end]), "pycon")]
    return _parse("\n".join(lines)) if sessions else (lines, tokens)


def _replacements(
    lines: list[str], tokens: list[Token], rewrite: Rewrite, top_heading: int
) -> Iterator[tuple[int, int, str]]:
    """The new text for each range of lines that holds words."""
    for token, inside in pairwise(tokens):
        start, end = token.map or (0, 0)
        if token.type == "tr_open":
            lead = re.split(r"[^\s>]", lines[start], maxsplit=1)[0]
            row = _CELL.sub(
                lambda c: _in_a_row(c[0], rewrite), lines[start][len(lead) :]
            )
            yield start, end, lead + row
        elif token.type in ("paragraph_open", "heading_open"):
            first = inside.content.partition("\n")[0].strip()
            lead = lines[start][: max(lines[start].rfind(first), 0)]
            lead = lead.replace("<", "&lt;")  # in a footnote's label
            text = rewrite(inside.content)
            if token.type == "heading_open":
                marks = "#" * max(int(token.tag[1]), top_heading)
                text = f"{marks} {' '.join(text.split())}"
                lead = lead.partition("#")[0]
            # Within a list or quote, a second line could be read as a new block.
            yield start, end, lead + (" ".join(text.split()) if lead else text)


def _in_a_row(text: str, rewrite: Rewrite) -> str:
    return markdown.cell(rewrite(text.replace(r"\|", "|")))
