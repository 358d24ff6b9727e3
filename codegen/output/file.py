"""A planned output file: its path, its template and the template's variables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from opwright.codegen.output.dialect import Dialect


@dataclass(frozen=True)
class OutputFile:
    """A file to render.

    The cache key is made of the `repr` of each value in `context`, which must therefore
    cover all its content. A `partial` is called only if the cache lacks the file.
    """

    path: str
    template: str
    dialect: Dialect
    context: Mapping[str, Any] = field(default_factory=dict)
    source: str = ""  # the definition's file, for the header
    # Further variables, as paths into `context`: {"op": "wrapper.op"}
    shortcuts: Mapping[str, str] = field(default_factory=dict)

    @property
    def op_name(self) -> str:
        """The op that this file is for; empty for an index or the like."""
        return str(getattr(self.context.get("op"), "name", ""))

    @property
    def identity(self) -> str:
        """All that the file's text depends on, apart from templates and tools."""
        inputs = {
            name: (
                (value.func.__name__, value.args)
                if isinstance(value, partial)
                else value
            )
            for name, value in self.context.items()
        }
        return repr((self.path, self.template, self.dialect, inputs, self.source))

    def variables(self) -> dict[str, Any]:
        """What the template receives."""
        values = {
            name: value() if isinstance(value, partial) else value
            for name, value in self.context.items()
        }
        holder = SimpleNamespace(**values)
        return values | {
            n: attrgetter(path)(holder) for n, path in self.shortcuts.items()
        }
