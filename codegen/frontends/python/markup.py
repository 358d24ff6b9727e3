"""Converts the reStructuredText that docstrings often hold to Markdown."""

from __future__ import annotations

import re
import textwrap

_FENCE = re.compile(r"(^ *```.*?^ *``` *$)", re.MULTILINE | re.DOTALL)
# A directive, and the lines below it that are blank or indented further.
_BLOCK = r"(?P<block>(?:\n+(?P=margin) +\S.*)*)"
_DIRECTIVE = re.compile(
    rf"^(?P<margin> *)\.\. +(?P<name>[\w-]+) *::(?P<argument>.*){_BLOCK}", re.MULTILINE
)
_LITERAL_BLOCK = re.compile(
    r"^(?P<margin> *)(?!\.\.)(?P<lead>\S.*)?::\n(?P<block>(?:\n+(?P=margin) +\S.*)+)",
    re.MULTILINE,
)
_OPTION = re.compile(r"\A(?:\s*:[\w-]+:(?: .*)?\n)+")
_INLINE = re.compile(
    r"""
      (?P<code>``.+?``)
    | :(?:\w+:)?(?P<role>\w+):`(?P<target>[^`]+)`
    | `(?P<label>[^`<]+?)\s*<(?P<url>[^`>]+)>`__?
    | `[^`]+`
    | (?<!\w)(?P<citation>\[\w+\])_(?!\w)
    | ^\.\.\ (?P<source>\[\w+\])
    """,
    re.VERBOSE | re.MULTILINE,
)
_PROSE_ROLES = frozenset(("ref", "doc", "term", "abbr", "emphasis", "strong"))
_TITLES = {
    "seealso": "See also",
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "deprecated": "Deprecated since version",
}


def markdown(text: str) -> str:
    """Converts roles, directives and links, and leaves Markdown as it is."""
    for pattern, convert in (
        (_DIRECTIVE, _directive),
        (_LITERAL_BLOCK, _literal_block),
        (_INLINE, _inline),
    ):
        parts = _FENCE.split(text)
        parts[::2] = (pattern.sub(convert, part) for part in parts[::2])
        text = "".join(parts)
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n")


def _directive(found: re.Match[str]) -> str:
    name, argument = found["name"].lower(), found["argument"].strip()
    body = _OPTION.sub("", textwrap.dedent(found["block"]) + "\n").strip("\n")
    if name == "math":  # a blank line separates two formulas
        gap = "\n\n" if found["block"].startswith("\n\n") else "\n"
        formulas = re.split(r"\n{2,}", f"{argument}{gap}{body}".strip())
        text = "\n\n".join(f"$$\n{_aligned(formula)}\n$$" for formula in formulas)
    elif name in ("code", "code-block", "sourcecode", "testcode", "doctest"):
        text = f"```{argument}\n{body}\n```"
    elif name in _TITLES and re.match(r"v?\d", argument):
        version, _, rest = argument.partition(" ")
        details = markdown(f"{rest}\n{body}".strip())
        text = f"**{_TITLES[name]} {version}{':' if details else '.'}** {details}"
    else:
        title = _TITLES.get(name, name.capitalize()).partition(" since")[0]
        text = f"**{title}:** " + markdown(f"{argument}\n{body}".strip())
    return f"\n{textwrap.indent(text.strip(), found['margin'])}\n"


def _aligned(formula: str) -> str:
    """Sphinx aligns the lines of a formula without being asked."""
    is_bare = "\\begin" not in formula and re.search(r"(?<!\\)&|\\\\", formula)
    return f"\\begin{{aligned}}\n{formula}\n\\end{{aligned}}" if is_bare else formula


def _literal_block(found: re.Match[str]) -> str:
    lead = (found["lead"] or " ").removesuffix(" ") and f"{found['lead'].rstrip()}:"
    code = textwrap.dedent(found["block"]).strip("\n")
    return textwrap.indent(f"{lead}\n\n```\n{code}\n```", found["margin"])


def _inline(found: re.Match[str]) -> str:
    if found["role"] == "math":
        return f"${' '.join(found['target'].split())}$"
    if found["role"]:
        target = re.sub(r"\s*<[^<>]*>$", "", found["target"]).removeprefix("!")
        if target.startswith("~"):  # only the last part of the name is shown
            target = target[1:].rpartition(".")[2]
        return target if found["role"] in _PROSE_ROLES else f"`{target.lstrip('.')}`"
    if found["url"]:
        return f"[{found['label']}]({found['url']})"
    return found["citation"] or (found["source"] and f"- {found['source']}") or found[0]
