"""Every check of a library, in order."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from opwright.codegen import pipeline
from opwright.codegen.cache import Cache
from opwright.codegen.check import docs, examples, kernels, live, translations
from opwright.codegen.files import real
from opwright.codegen.findings import Finding, Rule
from opwright.codegen.frontends.sources import find_sources
from opwright.codegen.model import layout
from opwright.codegen.model.library import Op
from opwright.codegen.model.lookup import unknown_op
from opwright.codegen.settings import Settings
from opwright.codegen.targets.python.names import RESERVED

_CANNOT_RUN = (Rule.NO_KERNEL, Rule.KERNEL_MISMATCH)


@dataclass
class Report:
    """What was found, and how much was looked at."""

    ignored: Collection[str]
    findings: list[Finding] = field(default_factory=list)
    ops: int = 0
    examples: int = 0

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
    cache: Cache,
    names: Collection[str] = (),
    paths: Collection[Path] = (),
) -> Report:
    """Checks the ops called `names` and those defined in `paths`, or else all."""
    found: list[Finding] = []
    overlays = chain.from_iterable(find_sources([p], found) for p in settings.api_defs)
    sources = find_sources(settings.definitions, found)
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
    chosen = ops if is_selective else None
    report.add("", translations.bad_translations(settings, library, chosen))
    if settings.kernels is None:
        for op in ops:
            report.add(op.name, kernels.unused_attrs(op.definition, None))
        return report

    with live.running(library, settings, cache) as running:
        # While a module fails to import, what seems to be missing may be in it.
        if failures := list(live.import_all(settings.kernels)):
            report.findings += failures
            return report
        if is_whole and not is_selective:
            for name, finding in kernels.strays(running, {op.name for op in valid}):
                report.add(name, [finding])
        for op in ops:
            problems = list(kernels.check_functions(op, running))
            report.add(op.name, problems)
            if is_whole and not any(each.rule in _CANNOT_RUN for each in problems):
                report.examples += len(op.definition.examples)
                report.add(op.name, examples.failed_examples(op.definition, running))
    return report


def _is_among(op: Op, names: Collection[str], paths: Collection[Path]) -> bool:
    file = Path(op.definition.origin.file)
    return (
        op.name in names
        or op.class_name in names
        or any(real(file).is_relative_to(real(path)) for path in paths)
    )
