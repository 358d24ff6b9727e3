"""Values and prose as Python source. Whatever a definition says passes through here."""

from __future__ import annotations

import math
import re
import textwrap
from typing import Any

from opwright.codegen.model.values import Tensor
from opwright.codegen.targets.python.namespace import Namespace

# Controls but the newline, and what Python or black would take for a line break.
_UNPRINTABLE = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_REQUOTED = {r"\'": "'", '"': r"\""}


def literal(value: Any, namespace: Namespace | None = None) -> str:
    """An expression for `value`. Sequences become tuples, so defaults are immutable."""
    namespace = namespace or Namespace()
    if isinstance(value, str | bytes):
        return _string(value)
    if isinstance(value, float) and not math.isfinite(value):
        name = "nan" if math.isnan(value) else "inf"
        return f"{'-' if value < 0 else ''}{namespace['math']}.{name}"
    if isinstance(value, complex):
        return f"{namespace['complex']}{literal((value.real, value.imag), namespace)}"
    if isinstance(value, Tensor):
        return f"{namespace['support']}.Tensor{literal(tuple(value), namespace)}"
    if isinstance(value, tuple):
        return tuple_of([literal(item, namespace) for item in value])
    return repr(value).replace("e+", "e")


def tuple_of(items: list[str]) -> str:
    """A tuple of expressions."""
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def docstring(text: str, indent: int = 0) -> str:
    """A docstring that holds `text`, for a line that starts `indent` columns in."""
    text = "\n".join(line.rstrip() for line in text.strip().split("\n"))
    is_raw = "\\" in text and '"""' not in text and not _UNPRINTABLE.search(text)
    if not is_raw:
        text = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
        text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    first, _, rest = text.partition("\n")
    margin = " " * indent
    lines = [f" {first}" if first.startswith('"') else first]
    if rest:
        rest = textwrap.dedent(rest)
        lines += (f"{margin}{line}" if line else "" for line in rest.split("\n"))
        lines.append(margin)
    elif first.endswith('"') or (len(first) - len(first.rstrip("\\"))) % 2:
        lines[0] += " "  # or the last character would run into the closing quotes
    body = "\n".join(lines)
    return f'{"r" if is_raw else ""}"""{body}"""'


def hang(text: str, indent: int) -> str:
    """Indents all lines but the first. Jinja's filter also breaks at a form feed."""
    return text.replace("\n", "\n" + " " * indent)


def _string(value: str | bytes) -> str:
    """In double quotes, unless that takes more escapes: black's rule."""
    text = repr(value)
    prefix, _, rest = text.partition(text[-1])
    body = rest[:-1]
    if text.endswith('"') or body.count('"') > body.count("'"):
        return text
    body = re.sub(r'\\.|"', lambda found: _REQUOTED.get(found[0], found[0]), body)
    return f'{prefix}"{body}"'
