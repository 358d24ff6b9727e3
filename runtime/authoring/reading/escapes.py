r"""Recovers TeX from a docstring that lacks its `r`.

In such a docstring Python turns the `\f` of `\frac` into a form feed, and the `\n` of
`\nu` into a line break. The function's source still has what its author meant.
"""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
import warnings
from tokenize import TokenError
from types import FunctionType

_FORMULA = re.compile(
    r"\$\$.+?\$\$|\$[^$]+\$|:math:`[^`]+`|\.\. math::.*?\n\s*\S.*?(?:\n *\n|\Z)",
    re.DOTALL,
)
_BACKSLASH = re.compile(r"\\\\|\\(?=[abfnrtv][a-zA-Z])")


def written_docstring(function: FunctionType) -> tuple[str, bool]:
    """Returns the docstring as its author meant it, and whether Python garbled it."""
    docstring = function.__doc__ or ""
    if "$" not in docstring and "math:" not in docstring:
        return docstring, False
    try:
        # The `if` lets an indented function parse.
        source = "if True:\n" + textwrap.indent(inspect.getsource(function), " ")
        with warnings.catch_warnings(action="ignore"):  # of escapes such as "\s"
            nodes = ast.walk(ast.parse(source))
            body = next(n.body for n in nodes if isinstance(n, ast.FunctionDef))
            literal = ast.get_source_segment(source, body[0]) or ""
            repaired = _FORMULA.sub(lambda m: _BACKSLASH.sub(r"\\\\", m[0]), literal)
            if literal[0] not in "\"'" or repaired == literal:
                return docstring, False
            return str(ast.literal_eval(repaired)), True
    except (OSError, SyntaxError, TokenError, StopIteration):  # as at Python's prompt
        return docstring, False
