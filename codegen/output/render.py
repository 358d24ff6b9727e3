"""Renders files with the built-in templates, or with a user's in their place."""

from __future__ import annotations

import posixpath
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2

from opwright import templates
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.output.dialect import Dialect
from opwright.codegen.output.file import OutputFile
from opwright.codegen.output.marks import marked

BUILT_IN = Path(templates.__file__).parent


class _Environment(jinja2.Environment):
    def join_path(self, template: str, parent: str) -> str:
        """Looks for "./name" beside the template that names it."""
        if template.startswith("./"):
            return posixpath.join(posixpath.dirname(parent), template[2:])
        return template


class Renderer:
    """Makes the final text of files. Templates in `overrides` come first.

    `add_filters` installs the filters and functions that templates may use.
    """

    def __init__(
        self,
        add_filters: Callable[[jinja2.Environment, Dialect], None],
        overrides: Path | None = None,
    ) -> None:
        self._add_filters = add_filters
        self._overrides = overrides
        self.environment = cache(self._environment)

    def __call__(self, file: OutputFile) -> str:
        """The text of `file`, marked as generated and formatted."""
        variables, dialect = file.variables(), file.dialect
        theirs = dialect.folder or self._overrides
        try:
            template = self.environment(dialect).get_template(file.template)
            text = marked(file, template.render(variables)).rstrip("\n") + "\n"
            return dialect.formatter(text, not theirs) if dialect.formatter else text
        except Exception as error:  # a template can raise anything
            if theirs is None:
                raise
            raise BadInput(_template_finding(error, theirs, file)) from None

    def _environment(self, dialect: Dialect) -> jinja2.Environment:
        built_in = jinja2.FileSystemLoader(BUILT_IN)
        loaders = [built_in, jinja2.PrefixLoader({"opwright": built_in})]
        if theirs := dialect.folder or self._overrides:
            loaders.insert(0, jinja2.FileSystemLoader(theirs, encoding="utf-8-sig"))
        environment = _Environment(
            loader=jinja2.ChoiceLoader(loaders),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        )
        self._add_filters(environment, dialect)
        return environment


def location_in(folder: Path, error: BaseException) -> Location | None:
    """The innermost line in `folder` that led to `error`, of Python or a template."""
    lines = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno))
    for file, line in reversed(lines):
        if real(Path(file)).is_relative_to(real(folder)) and Path(file).is_file():
            inside = real(Path(file)).relative_to(real(folder))
            return Location(str(folder / inside), line or 1, 1)
    return None


def _template_finding(error: Exception, folder: Path, file: OutputFile) -> Finding:
    own = folder / file.template
    place = location_in(folder, error) or Location(
        str(own if own.is_file() else folder)
    )
    message = str(error) or type(error).__name__
    if isinstance(error, jinja2.TemplateNotFound):
        message = f"no template is called {error.name!r}"
    elif isinstance(error, RecursionError):
        hint = f'; the built-in template is "opwright/{file.template}"'
        message = f"the template uses itself{'' if file.dialect.folder else hint}"
    return Finding(place, Rule.BAD_TEMPLATE, message)
