"""Renders the templates in `templates/scaffold`."""

from __future__ import annotations

from typing import Any

import jinja2

from opwright.codegen.output.render import BUILT_IN
from opwright.codegen.targets.python import literals

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(BUILT_IN / "scaffold"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters.update(literal=literals.literal, docstring=literals.docstring)


def rendered(template: str, **variables: Any) -> str:
    return _ENVIRONMENT.get_template(f"{template}.jinja").render(variables)
