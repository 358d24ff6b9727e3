"""Renders targets with the built-in templates, or with a user's in their place."""

from __future__ import annotations

import traceback
from functools import cache
from pathlib import Path

import jinja2

from opwright import templates
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.output.file import OutputFile
from opwright.codegen.output.write import header
from opwright.codegen.targets.docs.prose import filters, markdown
from opwright.codegen.targets.python import formatting, literals

BUILT_IN = Path(templates.__file__).parent

_FILTERS = {
    "literal": literals.literal,
    "docstring": literals.docstring,
    "fit": formatting.fit,
    "hang": literals.hang,
    "prose": filters.prose,
    "cell": filters.cell,
    "in_cell": markdown.cell,
    "code": markdown.code,
    "fenced": markdown.fenced,
}


class Renderer:
    """Makes the final text of files. Templates in `overrides` come first."""

    def __init__(self, overrides: Path | None = None) -> None:
        self._overrides = overrides
        built_in = jinja2.FileSystemLoader(BUILT_IN)
        loaders = [built_in, jinja2.PrefixLoader({"opwright": built_in})]
        if overrides:
            loaders.insert(0, jinja2.FileSystemLoader(overrides, encoding="utf-8-sig"))
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(loaders),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._environment.filters.update(_FILTERS)
        self._environment.globals["brackets"] = formatting.Brackets
        self._environment.globals["_"] = filters.fixed

    def __call__(self, target: OutputFile) -> str:
        """The text of `target`, with its header and, if it is Python, formatted."""
        variables = target.variables()
        try:
            body = self._environment.get_template(target.template).render(variables)
            text = header(target.path, target.source) + body
            if not target.path.endswith(".py"):
                return text.rstrip("\n") + "\n"
            if self._overrides is None and formatting.is_settled(text):
                return text
            return formatting.run_black(text)
        except Exception as error:  # a template can raise anything
            if self._overrides is None:
                raise
            raise BadInput(_blame(error, self._overrides, target)) from None


@cache
def shared_renderer(overrides: Path | None, content: str) -> Renderer:
    """A renderer that compiles its templates once for each `content` that they have."""
    return Renderer(overrides)


def _blame(error: Exception, overrides: Path, target: OutputFile) -> Finding:
    """Jinja puts a template's lines into the traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        f
        for f in frames
        if Path(f.filename).resolve().is_relative_to(overrides.resolve())
    ]
    if theirs:
        place = Location(theirs[-1].filename, theirs[-1].lineno or 1, 1)
    else:
        own = overrides / target.template
        place = Location(str(own if own.is_file() else overrides))
    if isinstance(error, RecursionError):
        message = (
            f'this never ends; the built-in template is "opwright/{target.template}"'
        )
        return Finding(place, Rule.BAD_TEMPLATE, message)
    if isinstance(error, jinja2.TemplateNotFound):
        return Finding(
            place, Rule.BAD_TEMPLATE, f"no template is called {error.name!r}"
        )
    return Finding(place, Rule.BAD_TEMPLATE, str(error) or type(error).__name__)
