"""The filters and functions that every template may use, whatever its target."""

from __future__ import annotations

import json
import re
from functools import partial
from pathlib import Path

import jinja2

from opwright.codegen.model import names
from opwright.codegen.output.dialect import Comment, Dialect
from opwright.codegen.output.render import Renderer
from opwright.codegen.targets.cpp import classes
from opwright.codegen.targets.cpp import spelling as cpp
from opwright.codegen.targets.docs.prose import filters as prose
from opwright.codegen.targets.docs.prose import markdown
from opwright.codegen.targets.python import formatting, literals


def renderer(overrides: Path | None = None) -> Renderer:
    """A renderer for the files of any target."""
    return Renderer(_add_filters, overrides)


def _add_filters(environment: jinja2.Environment, dialect: Dialect) -> None:
    environment.filters.update(
        snake_case=_snake_case,
        camel_case=_camel_case,
        pascal_case=_pascal_case,
        kebab_case=lambda name: _snake_case(name).replace("_", "-"),
        as_path=lambda dotted: dotted.replace(".", "/"),
        identifier=partial(_identifier, dialect),
        comment=partial(_comment, dialect),
        quoted=lambda text: json.dumps(str(text)),
        hang=literals.hang,
        literal=literals.literal,
        docstring=literals.docstring,
        fit=formatting.fit,
        prose=prose.prose,
        cell=prose.cell,
        in_cell=markdown.cell,
        code=markdown.code,
        fenced=markdown.fenced,
        cpp_class=classes.class_of,
        cpp_namespace=cpp.namespace,
        cpp_list=cpp.listed,
    )
    environment.globals.update(
        brackets=formatting.Brackets, from_import=formatting.from_import, _=prose.fixed
    )


def _snake_case(name: str) -> str:
    return names.snake_case(re.sub(r"[-. ]", "_", name))


def _pascal_case(name: str) -> str:
    return names.camel_case(re.sub(r"[-. >]", "_", name))


def _camel_case(name: str) -> str:
    """`LRNGrad` gives `lrnGrad`."""
    first, _, rest = _snake_case(name).partition("_")
    return first + names.camel_case(rest)


def _identifier(dialect: Dialect, name: str, *taken: str) -> str:
    return names.avoiding(re.sub(r"\W", "_", name), dialect.keywords, taken)


def _comment(dialect: Dialect, text: str, indent: int = 0, marks: str = "") -> str:
    comment = Comment.parse(marks) if marks else dialect.comment
    return ("\n" + " " * indent).join(comment.lines(text))
