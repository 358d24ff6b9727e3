"""Helpers for any target's names and wording, exported by `opwright.targets`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from opwright.codegen.model import names
from opwright.codegen.model.definitions import ArgDef, AttrDef
from opwright.codegen.model.library import Op
from opwright.codegen.model.reference import deprecation_warning, reference_of
from opwright.codegen.model.wording import facts_of, notice_of


def snake_case(name: str) -> str:
    """`MatMul` gives `mat_mul`."""
    return names.snake_case(re.sub(r"[-. ]", "_", name))


def pascal_case(name: str) -> str:
    """`mat_mul` gives `MatMul`."""
    return names.camel_case(re.sub(r"[-. >]", "_", name))


def camel_case(name: str) -> str:
    """`mat_mul` gives `matMul`, and `LRNGrad` gives `lrnGrad`."""
    first, _, rest = snake_case(name).partition("_")
    return first + names.camel_case(rest)


def listed(
    items: Iterable[str], opening: str, closing: str, indent: int = 0, width: int = 80
) -> str:
    """Items between brackets: on one line if they fit, and else on one line each."""
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if indent + len(line) <= width or not items:
        return line
    margin = "\n" + " " * (indent + 4)
    return f"{opening}{margin}{f',{margin}'.join(items)}{closing}"


def constraints(
    op: Op,
    parameters: Mapping[str, ArgDef | AttrDef],
    outputs: Mapping[str, ArgDef],
    spell: Callable[[AttrDef, Any], str],
) -> dict[ArgDef | AttrDef, str]:
    """A sentence of Markdown on each parameter and output: its dtypes or its values.

    `parameters` and `outputs` are keyed by the target's names for them, and
    `spell(attr, value)` writes a default or an allowed value in its language.
    """
    docs = reference_of(op.definition, parameters, outputs, spell)
    facts = {parameters[each.name]: facts_of(each) for each in docs.inputs}
    facts |= {parameters[a.name]: facts_of(a) for a in docs.attrs if a.is_parameter}
    return facts | {outputs[each.name]: facts_of(each) for each in docs.outputs}


def notice(op: Op) -> str:
    """Markdown that says the op is deprecated or superseded; empty if it is neither."""
    return notice_of(reference_of(op.definition, {}, {}, lambda attr, value: ""))


def deprecation_message(op: Op) -> str:
    """One line of text for a compiler's warning; empty unless the op is deprecated."""
    return deprecation_warning(op.definition) or ""
