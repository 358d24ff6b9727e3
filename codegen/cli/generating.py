"""One run of `generate`: plans and renders the files, then writes or compares them."""

from __future__ import annotations

import ast
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opwright.codegen import pipeline
from opwright.codegen.cache import tool_versions, user_cache
from opwright.codegen.cli import terminal
from opwright.codegen.cli.terminal import counted
from opwright.codegen.files import real
from opwright.codegen.findings import Finding, Location, Rule, choices, stop_on_errors
from opwright.codegen.model.library import Library
from opwright.codegen.model.selection import selected
from opwright.codegen.output import write
from opwright.codegen.output.ownership import Owner, Ownership
from opwright.codegen.settings import Settings, find_project, resolve_settings
from opwright.codegen.targets.choice import Targets


@dataclass(frozen=True)
class Overrides:
    """What the command line asked for, where that means more than a setting does."""

    has_targets: bool = False
    ops: Sequence[str] = ()
    groups: Sequence[str] = ()
    options: Sequence[str] = ()  # their names
    force: bool = False


_NO_OVERRIDES = Overrides()


class _Rendered(NamedTuple):
    op_count: int
    texts: dict[str, str]
    changes: write.Changes
    ownership: Ownership


def regenerate(settings: Settings, overrides: Overrides = _NO_OVERRIDES) -> None:
    """Writes what changed, and says so in one line. Raises `BadInput`."""
    started = time.perf_counter()
    ops, texts, changes, ownership = _render(settings, overrides)
    ownership.record()  # first, so that the next run may finish an interrupted one
    write.write(settings.out, texts, changes)
    written = len(changes.missing) + len(changes.outdated)
    print(
        f"Generated {counted(ops, 'op')} in {settings.out}: {counted(written, 'file')} "
        f"written, {len(texts) - written:,} unchanged, "
        f"{len(changes.obsolete):,} removed ({time.perf_counter() - started:.1f} s)"
    )


def is_up_to_date(settings: Settings, overrides: Overrides) -> bool:
    """Names each file that `regenerate` would change. Raises `BadInput`."""
    ops, _, changes, _ = _render(settings, overrides)
    if not changes:
        print(f"{settings.out} is up to date: {counted(ops, 'op')}")
        return True
    for state, paths in vars(changes).items():
        for path in paths:
            print(f"{settings.out / path}: {state}")
    for tool, version in _recorded_versions(settings.out).items():
        if (current := tool_versions().get(tool, version)) != version:
            print(f"{settings.out} was made by {tool} {version}, and this is {current}")
    print(f"{counted(len(changes), 'stale file')}; run `opwright generate`")
    return False


def _render(settings: Settings, overrides: Overrides) -> _Rendered:
    targets = Targets(settings)
    has_all_targets = bool(settings.targets) and not overrides.has_targets
    _check_options(settings, targets, overrides, has_all_targets)
    with user_cache() as cache:
        whole = pipeline.load_library(settings, cache)
        terminal.report(whole.warnings)
        library = _selection(whole, settings, targets, overrides)
        for name, ops in targets.left_out(library).items():
            listed = ", ".join(op.name for op in ops)
            print(f"{name} leaves out {counted(len(ops), 'op')}: {listed}")
        files = targets.files(library, lambda: pipeline.statuses_of(library, settings))
        with terminal.progress_bar("Rendering") as progress:
            texts = pipeline.render(
                files, settings, cache=cache, parallel=True, progress=progress
            )
    ownership = _ownership(settings, targets)
    changes = ownership.permitted(
        write.compare(settings.out, texts),
        files,
        sources={op.definition.source for op in whole.ops},
        drops_targets=has_all_targets,
        force=overrides.force,
    )
    return _Rendered(len(library.ops), texts, changes, ownership)


def _check_options(
    settings: Settings, targets: Targets, overrides: Overrides, has_all_targets: bool
) -> None:
    """A key may be meant for a target that is not in this run, which is no error."""
    findings = []
    for name in sorted(settings.options.keys() - targets.options):
        is_flag = name in overrides.options
        is_error = is_flag or has_all_targets
        if is_error or targets.options:
            hint = choices(name, sorted(targets.options), "their options")
            message = f"no target of this run has the option {name!r}; {hint}"
            place = Location("--option" if is_flag else str(find_project()))
            findings.append(Finding(place, Rule.BAD_SETTING, message, not is_error))
    stop_on_errors(findings)
    terminal.report(findings)


def _selection(
    library: Library, settings: Settings, targets: Targets, overrides: Overrides
) -> Library:
    """The keys say exactly which ops to have. The flags also keep those in `out`."""
    if not (overrides.ops or overrides.groups):
        return selected(library, settings.ops, settings.groups)
    planned = targets.files(library, dict)
    present = (f.op_name for f in planned if write.mark_of(settings.out, f.path))
    return selected(library, overrides.ops, overrides.groups, present)


def _ownership(settings: Settings, targets: Targets) -> Ownership:
    ours, configured = _real_paths(settings), resolve_settings()
    project = Owner(str(real(find_project() or Path())), _real_paths(configured))
    if project.definitions and set(project.definitions) <= set(ours):
        return Ownership(settings.out, Owner(project.project, ours), targets.folders)
    presumed = project if real(configured.out) == real(settings.out) else None
    return Ownership(settings.out, Owner("", ours), targets.folders, presumed)


def _real_paths(settings: Settings) -> list[str]:
    return list(map(os.path.realpath, settings.definitions))


def _recorded_versions(out: Path) -> dict[str, str]:
    """The tool versions in `__init__.py`, read as text since it may not import."""
    try:
        found = re.search(
            r"made_by=(\{[^}]*\})", (out / "__init__.py").read_text("utf-8")
        )
        return dict(ast.literal_eval(found[1])) if found else {}
    except (OSError, SyntaxError, TypeError, ValueError):
        return {}
