"""The filters and functions that every template may use, whatever its target."""

from __future__ import annotations

import json
import re
from functools import partial
from pathlib import Path

import jinja2

from opwright.codegen.model import names
from opwright.codegen.model.type_variables import dtype_class
from opwright.codegen.output.dialect import Comment, Dialect, printable
from opwright.codegen.output.render import BUILT_IN, Renderer
from opwright.codegen.targets import doc_comments, helpers
from opwright.codegen.targets.docs.prose import filters as prose
from opwright.codegen.targets.docs.prose import markdown
from opwright.codegen.targets.own_filters import filters_in
from opwright.codegen.targets.python import formatting, literals


def renderer(overrides: Path | None = None) -> Renderer:
    """A renderer for the files of any target."""
    return Renderer(_add_filters, overrides)


def _add_filters(environment: jinja2.Environment, dialect: Dialect) -> None:
    environment.filters.update(
        snake_case=helpers.snake_case,
        camel_case=helpers.camel_case,
        pascal_case=helpers.pascal_case,
        kebab_case=lambda name: helpers.snake_case(name).replace("_", "-"),
        as_path=lambda dotted: dotted.replace(".", "/"),
        identifier=partial(_identifier, dialect),
        comment=partial(_comment, dialect),
        doc_comment=_doc_comment,
        html=doc_comments.html,
        javadoc=doc_comments.javadoc,
        plain_text=doc_comments.plain_text,
        listed=helpers.listed,
        dtype_class=dtype_class,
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
    )
    environment.globals.update(
        brackets=formatting.Brackets, from_import=formatting.from_import, _=prose.fixed
    )
    if dialect.digest:
        # A target may extend a built-in one's templates, and so needs its filters.
        for folder in sorted(BUILT_IN.iterdir()):
            environment.filters.update(filters_in(folder, ""))
    if dialect.folder:
        environment.filters.update(filters_in(dialect.folder, dialect.digest))


def _identifier(dialect: Dialect, name: str, *taken: str) -> str:
    return names.avoiding(re.sub(r"\W", "_", name), dialect.keywords, taken)


def _comment(dialect: Dialect, text: str, indent: int = 0, marks: str = "") -> str:
    comment = Comment.parse(marks) if marks else dialect.comment
    return ("\n" + " " * indent).join(comment.lines(text))


def _doc_comment(text: str, indent: int = 0) -> str:
    """A `/** */` comment, as Javadoc, JSDoc and Doxygen read it."""
    lines = [
        printable(line).replace("*/", "*\\/") for line in text.strip().splitlines()
    ]
    if len(lines) == 1 and indent + len(lines[0]) <= 93:
        return f"/** {lines[0]} */"
    starred = (f" * {line}".rstrip() for line in lines)
    return ("\n" + " " * indent).join(["/**", *starred, " */"])
