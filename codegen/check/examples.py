"""Runs the examples of a definition."""

from __future__ import annotations

import doctest
import linecache
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import opwright as ow
from opwright.codegen.findings import Finding, Location, Rule
from opwright.codegen.model.definitions import Definition
from opwright.runtime.building.composites import ops_for
from opwright.runtime.ops import library as libraries

_INTERNAL_MODULE = re.compile(r"\bopwright\.runtime\.(?:[a-z_]+\.)+")


class _Checker(doctest.OutputChecker):
    """Where in the runtime a class is written is no part of what an example shows."""

    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        want, got = (_INTERNAL_MODULE.sub("opwright.", text) for text in (want, got))
        return super().check_output(want, got, optionflags)


class _Runner(doctest.DocTestRunner):
    """Keeps the first failure, since the later ones mostly follow from it."""

    failure: tuple[doctest.Example, str] | None = None

    def report_failure(
        self, out: Any, test: Any, example: doctest.Example, got: str
    ) -> None:
        shown = f"shows\n{_indented(example.want)}\n  but gives\n{_indented(got)}"
        self.failure = example, shown

    def report_unexpected_exception(
        self, out: Any, test: Any, example: doctest.Example, exc_info: Any
    ) -> None:
        self.failure = example, f"raises {exc_info[0].__name__}: {exc_info[1]}"


def failed_examples(op: Definition, library: libraries.Library) -> Iterator[Finding]:
    """Each example runs alone, in a new eager scope."""
    for index, text in enumerate(op.examples):
        origin, subject = op.origin.field("example", index), f"an example of {op.name}"
        try:
            test = doctest.DocTestParser().get_doctest(text, {}, op.name, None, 0)
        except ValueError as error:
            message = f"{subject} is not valid doctest text: {error}"
            yield origin.finding(Rule.FAILED_EXAMPLE, message)
            continue
        test.globs = _namespace(text, library)
        runner = _Runner(_Checker(), verbose=False, optionflags=doctest.FAIL_FAST)
        with warnings.catch_warnings(action="ignore"), np.printoptions():
            runner.run(test)
        if runner.failure:
            example, problem = runner.failure
            place = _line_of(example, origin.location)
            yield Finding(place, Rule.FAILED_EXAMPLE, f"{subject} {problem}")


def _namespace(text: str, library: libraries.Library) -> dict[str, Any]:
    """Of the op classes, only those that `text` mentions are loaded."""
    words, scope = set(re.findall(r"\w+", text)), ow.Scope()
    classes = {
        name: getattr(each.module, name)
        for each in (libraries.builtin(), library)
        for name in words & {"Ops", *each.classes()}
    }
    ops = ops_for(library, scope)
    return {**classes, "np": np, "ow": ow, "scope": scope, "ops": ops}


def _line_of(example: doctest.Example, field: Location) -> Location:
    """A statement has a line of its own if the example is a heredoc."""
    number = field.line + 1 + example.lineno
    linecache.checkcache(field.file)
    line = linecache.getline(field.file, number) if field.line else ""
    column = line.find(">>>") + 1
    return replace(field, line=number, column=column) if column else field


def _indented(output: str) -> str:
    return textwrap.indent(output.rstrip("\n") or "nothing", "    ")
