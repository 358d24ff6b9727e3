"""The text that a Python code block's copy button puts on the clipboard."""

from __future__ import annotations

import ast
import re
import textwrap
import warnings

_PROMPT = re.compile(r"^ *(?:>>>|\.\.\.)(?: (.*)|$)", re.MULTILINE)
_CONTINUED = re.compile(r"^ *>>>.*(?:\n *\.\.\.(?: .*|$))*", re.MULTILINE)


def pasteable(code: str, language: str) -> str:
    """The statements of a doctest or a script, ready to paste into Python's REPL."""
    if language == "pycon":
        code = "\n".join(_PROMPT.findall("\n".join(_CONTINUED.findall(code))))
    elif language not in ("python", "py"):
        return code
    lines = textwrap.dedent(code).rstrip().split("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse("\n".join(lines)).body
    except (SyntaxError, ValueError, RecursionError):
        return code
    # In the REPL an empty line ends a block: pad those inside it, and add one after it.
    for block in (s for s in reversed(statements) if {"body", "cases"} & {*s._fields}):
        end = block.end_lineno or block.lineno
        quoted = {
            number
            for node in ast.walk(block)
            if isinstance(node, ast.Constant | ast.JoinedStr)
            for number in range(node.lineno, node.end_lineno or 0)
        }
        for number in set(range(block.lineno, end)) - quoted:
            lines[number] = lines[number] or "    "
        if end == len(lines):  # the theme drops empty lines at the end
            lines += "", "# The empty line closes the block."
        elif lines[end]:
            lines.insert(end, "")
    return "\n".join(lines)
