"""Where a function is written."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError
from types import FunctionType

from opwright.codegen.findings import Location
from opwright.codegen.model.origin import Origin, Span


@dataclass(frozen=True)
class FunctionOrigin(Span):
    """The `def`, and the line above each example of its docstring."""

    examples: tuple[int, ...] = ()

    def field(self, name: str, index: int = 0) -> Origin:
        if name == "example" and index < len(self.examples):
            return Span(replace(self.start, line=self.examples[index]))
        return self


def origin_of(function: FunctionType, examples: list[str]) -> FunctionOrigin:
    """Without the source, as at Python's prompt, only the first line is known."""
    code = function.__code__
    file = Path(code.co_filename)
    is_near = file.is_relative_to(Path.cwd())
    name = str(file.relative_to(Path.cwd())) if is_near else code.co_filename
    try:
        source, first = inspect.getsourcelines(code)
    except (OSError, SyntaxError, TokenError):
        source, first = [], 0
    lines = [line.strip() for line in source]
    heading = re.compile(rf"(async )?def {re.escape(code.co_name)}\b")
    start = next((i for i, line in enumerate(lines) if heading.match(line)), None)
    if start is None:  # the file may be missing, or not what was compiled
        return FunctionOrigin(Location(name, code.co_firstlineno, 1))
    column = len(source[start]) - len(source[start].lstrip()) + 1
    openings = (example.partition("\n")[0].strip() for example in examples)
    above = [lines.index(each) - 1 if each in lines else start for each in openings]
    return FunctionOrigin(
        Location(name, first + start, column),
        end_line=first + len(source) - 1,
        examples=tuple(first + offset for offset in above),
    )
