"""A target that is a folder of templates with a manifest, built in or a user's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.model.library import Library, Op
from opwright.codegen.model.names import RESERVED_FILES
from opwright.codegen.output.dialect import Dialect
from opwright.codegen.output.file import OutputFile
from opwright.codegen.output.produce import digest_of
from opwright.codegen.output.render import BUILT_IN
from opwright.codegen.settings import BUILT_IN_TARGETS, Settings
from opwright.codegen.targets import filters
from opwright.codegen.targets.manifest import FileRule, option_value, read_manifest

# Hidden folders are never searched for stale files, and Windows refuses the rest.
_PATH = re.compile(r"(?:(?!\.)NAME/)*NAME".replace("NAME", r'[^/\\:*?"<>|]+(?<![. ])'))


class FolderTarget:
    """Reads the manifest when it is made. Every method may raise `BadInput`."""

    def __init__(self, target: str | Path, options: Mapping[str, Any]) -> None:
        self.folder = own = target if isinstance(target, Path) else None
        self._manifest = manifest = read_manifest(own or BUILT_IN / target)
        self.name = _name_of(target)
        self.options = {
            name: self._option(name, options.get(name, default), default)
            for name, default in manifest.options.items()
        }
        self._prefix = "" if own else f"{target}/"  # so that overrides apply
        self._dialect = Dialect(
            target=self.name,
            comment=manifest.rules[0].comment,
            keywords=manifest.keywords,
            folder=own,
            digest=digest_of(manifest.file.parent),
        )
        self._environment = filters.renderer().environment(self._dialect)

    def left_out(self, library: Library) -> list[Op]:
        """The ops that the manifest's `leave-out` excludes."""
        with self._reporting_errors(f"leave-out = {self._manifest.leave_out!r}"):
            is_left_out = self._environment.compile_expression(
                self._manifest.leave_out, undefined_to_none=False
            )
            return [
                op for op in library.ops if is_left_out(op=op, options=self.options)
            ]

    def files(self, library: Library, settings: Settings) -> Iterator[OutputFile]:
        """The files that the manifest's `[[file]]` tables make for `library`."""
        left_out = self.left_out(library)
        library = library.without(left_out)
        if self._manifest.in_tensorflow_terms:
            library = library.in_tensorflow_terms
        shared = {
            "package": settings.import_name,
            "project": settings.library_name,
            "options": self.options,
        }
        for rule in self._manifest.rules:
            units: list[dict[str, Any]]
            if rule.each == "op":
                units = [{"op": op} for op in library.ops]
            elif rule.each == "endpoint":
                units = [{"endpoint": e, "op": e.op} for e in library.endpoints]
            elif rule.each == "family":
                units = [{"family": family} for family in library.families]
            elif rule.each == "group":
                units = [{"group": group} for group in library.groups]
            else:
                units = [{"library": library, "left_out": left_out}]
            yield from self._files(rule, [shared | unit for unit in units])

    def _option(self, name: str, given: Any, default: Any) -> Any:
        try:
            return option_value(given, default)
        except ValueError as wanted:
            message = f"the option {name} is {given!r}; it must be {wanted}"
            place = Location(str(self._manifest.file))
            raise BadInput(Finding(place, Rule.BAD_SETTING, message)) from None

    def _files(
        self, rule: FileRule, contexts: list[dict[str, Any]]
    ) -> list[OutputFile]:
        with self._reporting_errors(f"path = {rule.path!r}"):
            pattern = self._environment.from_string(rule.path)
            paths = [_portable(pattern.render(context)) for context in contexts]
        dialect = replace(self._dialect, comment=rule.comment)
        return [
            OutputFile(path, self._prefix + rule.template, dialect, each, _source(each))
            for path, each in zip(paths, contexts, strict=True)
        ]

    @contextmanager
    def _reporting_errors(self, setting: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a template can raise anything
            place, message = Location(str(self._manifest.file)), f"{setting}: {error}"
            raise BadInput(Finding(place, Rule.BAD_TARGET, message)) from None


def _name_of(target: str | Path) -> str:
    """The target's name in the header of its files."""
    if isinstance(target, str):
        return target
    name = re.sub(r"\W+", "-", real(target).name).strip("-") or "templates"
    # The files of a built-in target must not pass for those of a user's.
    return f"own-{name}" if name in BUILT_IN_TARGETS else name


def _source(context: dict[str, Any]) -> str:
    ops = context["family"].ops if "family" in context else [context.get("op")]
    return ops[0].definition.source if ops[0] else ""


def _portable(path: str) -> str:
    path = path.removeprefix("./")
    if not (_PATH.fullmatch(path) and path.isprintable()):
        raise ValueError(
            f"{path!r} must stay within the output folder, in no hidden folder, and "
            'hold none of \\ : * ? " < > |'
        )
    os.fsencode(path)  # raises where file names are ASCII
    # Windows cannot hold the file of an op called Con.
    stems = (part.partition(".") for part in path.split("/"))
    return "/".join(
        stem + "_" * (stem.lower() in RESERVED_FILES) + dot + rest
        for stem, dot, rest in stems
    )
