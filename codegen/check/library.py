"""Every check of a library, in order."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from opwright.codegen import pipeline
from opwright.codegen.cache import DiskCache
from opwright.codegen.check import (
    docs,
    dtypes,
    examples,
    kernels,
    live,
    references,
    translations,
)
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Rule
from opwright.codegen.frontends.sources import find_sources
from opwright.codegen.model import layout
from opwright.codegen.model.library import Library, Op
from opwright.codegen.model.lookup import unknown_op
from opwright.codegen.mounting import import_roots
from opwright.codegen.settings import Settings
from opwright.codegen.targets.docs import bad_formulas
from opwright.codegen.targets.python.names import RESERVED
from opwright.runtime.ops import library as libraries

_CANNOT_RUN = (Rule.NO_KERNEL, Rule.KERNEL_MISMATCH)


@dataclass
class Report:
    """The findings, and how many ops and examples were checked."""

    ignored: Collection[str]
    findings: list[Finding] = field(default_factory=list)
    ops: int = 0
    examples: int = 0
    ran_code: bool = False

    @property
    def has_errors(self) -> bool:
        return not all(finding.warning for finding in self.findings)

    def add(self, op: str, findings: Iterable[Finding]) -> None:
        """Keeps those findings about `op` that the settings do not ignore."""
        for finding in findings:
            rule = finding.rule.name
            if rule not in self.ignored and f"{rule}:{op}" not in self.ignored:
                self.findings.append(finding)


def check_library(
    settings: Settings,
    cache: DiskCache,
    names: Collection[str] = (),
    paths: Collection[Path] = (),
) -> Report:
    """Checks the ops called `names` and those defined in `paths`, or else all."""
    found: list[Finding] = []
    overlays = chain.from_iterable(find_sources([p], found) for p in settings.api_defs)
    sources = find_sources(settings.definitions, found, import_roots(settings))
    valid = pipeline.valid_definitions(
        sources, overlays, found, settings.keep_last, cache
    )
    library = layout.lay_out(valid, RESERVED, found)
    report = Report(settings.ignore, [each for each in found if not each.warning])
    is_whole = not report.has_errors
    report.add("", (each for each in found if each.warning))

    is_selective = bool(names or paths)
    ops = [op for op in library.ops if not is_selective or _is_among(op, names, paths)]
    report.ops = len(ops)
    if is_whole:
        known = {name for op in library.ops for name in (op.name, op.class_name)}
        report.findings += (unknown_op(n, known) for n in names if n not in known)
    for op in ops:
        report.add(op.name, docs.missing_docs(op.definition))
        report.add(op.name, bad_formulas.in_op(op))
    if not is_selective:
        try:
            report.add("", bad_formulas.in_other_pages(library, settings))
        except BadInput as error:
            report.findings += error.findings
    chosen = ops if is_selective else None
    report.add("", translations.bad_translations(settings, library, chosen))
    defined = {op.name for op in valid}
    for op in ops:
        if is_whole:
            report.add(op.name, references.unknown_successors(op.definition, defined))
        if not (settings.kernels or op.definition.function):
            report.add(op.name, kernels.unused_attrs(op.definition, None))
    if not (settings.kernels or library.function_modules):
        return report

    report.ran_code = True
    with live.running(library, settings, cache) as running:
        # While a module fails to import, what seems to be missing may be in it.
        if failures := list(live.import_code(library, settings.kernels)):
            report.findings += failures
            return report
        if is_whole and not is_selective:
            for name, finding in kernels.strays(running, library, defined):
                report.add(name, [finding])
        for op in ops:
            if settings.kernels or op.definition.function:
                problems = list(kernels.check_functions(op, running))
                report.add(op.name, problems)
                if is_whole and not any(each.rule in _CANNOT_RUN for each in problems):
                    _run(op, library, running, report)
    return report


def _run(op: Op, library: Library, running: libraries.Library, report: Report) -> None:
    report.examples += len(op.definition.examples)
    with examples.applications() as shown:
        report.add(op.name, examples.failed_examples(op, library, running.package))
    wrapper = running.wrapper(op.name)
    report.add(op.name, dtypes.refused_dtypes(op.definition, wrapper, shown))


def _is_among(op: Op, names: Collection[str], paths: Collection[Path]) -> bool:
    file = Path(op.definition.origin.file)
    return (
        op.name in names
        or op.class_name in names
        or any(real(file).is_relative_to(real(path)) for path in paths)
    )
