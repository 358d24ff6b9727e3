"""Runs the examples of a definition."""

from __future__ import annotations

import doctest
import linecache
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from opwright import support
from opwright.codegen.findings import Finding, Location, Rule
from opwright.codegen.model.library import Library, Op
from opwright.codegen.targets.docs import pages
from opwright.runtime.building.facade import OpGroup
from opwright.runtime.ops import library as libraries

_INTERNAL_MODULE = re.compile(r"\bopwright\.runtime\.(?:[a-z_]+\.)+")


class _Checker(doctest.OutputChecker):
    """Compares an example's output, ignoring the modules of opwright's classes."""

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
        kind, error, _ = exc_info
        self.failure = example, f"raises {kind.__name__}: {error}{_advice(error)}"


class Application(NamedTuple):
    """A call of an op that an example made."""

    wrapper: type
    inputs: Sequence[Any]
    attrs: Mapping[str, Any]


def failed_examples(op: Op, library: Library, package: str) -> Iterator[Finding]:
    """Runs each example in a fresh namespace, and reports those that fail."""
    setup = pages.example_setup(op, package, pages.example_imports(op, library))
    for index, text in enumerate(op.definition.examples):
        origin = op.definition.origin.field("example", index)
        subject = f"an example of {op.name}"
        try:
            test = doctest.DocTestParser().get_doctest(text, {}, op.name, None, 0)
        except ValueError as error:
            message = f"{subject} is not valid doctest text: {error}"
            yield origin.finding(Rule.FAILED_EXAMPLE, message)
            continue
        test.globs = {"__name__": "__main__"}
        exec(setup, test.globs)
        runner = _Runner(_Checker(), verbose=False, optionflags=doctest.FAIL_FAST)
        with warnings.catch_warnings(action="ignore"), np.printoptions():
            runner.run(test)
        if runner.failure:
            example, problem = runner.failure
            place = _line_of(example, origin.location)
            yield Finding(place, Rule.FAILED_EXAMPLE, f"{subject} {problem}")


@contextmanager
def applications() -> Iterator[list[Application]]:
    """Records every successful call of a wrapper while the context is open."""
    seen: list[Application] = []
    build = support.build

    def record(wrapper: Any, scope: Any, inputs: Any = (), attrs: Any = None) -> Any:
        result = build(wrapper, scope, inputs, attrs)
        seen.append(Application(wrapper, inputs, attrs or {}))
        return result

    with mock.patch.object(support, "build", record):
        yield seen


def _advice(error: BaseException) -> str:
    """Advice for an example that uses a name which its set-up does not import."""
    name = getattr(error, "name", None) or ""
    builtin = libraries.builtin()
    if isinstance(error, NameError) and name in builtin.classes():
        return f"; start it with `>>> from {builtin.package} import {name}`"
    is_on_ops = isinstance(error, AttributeError) and isinstance(error.obj, OpGroup)
    return "; for built-in ops, use `ow.generated.Ops(scope)`" if is_on_ops else ""


def _line_of(example: doctest.Example, field: Location) -> Location:
    """The line of a failing statement, or of its example if that is no heredoc."""
    number = field.line + 1 + example.lineno
    linecache.checkcache(field.file)
    line = linecache.getline(field.file, number) if field.line else ""
    column = line.find(">>>") + 1
    return replace(field, line=number, column=column) if column else field


def _indented(output: str) -> str:
    return textwrap.indent(output.rstrip("\n") or "nothing", "    ")
