"""Keeps a run from removing or replacing what another library or target generated.

A file's mark names its target, but not its library or its target's folder: those are
paths, which would make the output depend on where it was generated. They are recorded
in the cache folder instead. Without a record, as in a fresh clone, the marks decide.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opwright.codegen.cache import cache_folder
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.output.file import OutputFile
from opwright.codegen.output.marks import as_marked
from opwright.codegen.output.write import Changes, mark_of, replace_file


class Owner(NamedTuple):
    """A library and one of its targets, by real paths."""

    project: str  # the pyproject.toml that names the definitions, or empty
    definitions: Sequence[str]
    folder: str = ""  # of a user's own target


class _Evidence(NamedTuple):
    """How one target's files in the output relate to those that this run makes."""

    shares_a_file: bool  # some file that the run makes is there already
    shares_an_op: bool  # and is an op's own
    has_op_files: bool  # the target makes a file for each op
    obsolete_sources: Collection[str]  # from the marks of the files it does not make


class Ownership:
    """Decides which generated files in `out` belong to the library of this run.

    `folders` has the folder of each target of the run, and None for a built-in one.
    `presumed` is the library that `out` is configured for, if it is another one.
    """

    def __init__(
        self,
        out: Path,
        library: Owner,
        folders: Mapping[str, Path | None],
        presumed: Owner | None = None,
    ) -> None:
        self._out = out
        self._library = library
        self._presumed = presumed
        self._owners = {
            name: library._replace(folder=str(real(folder)) if folder else "")
            for name, folder in folders.items()
        }
        key = hashlib.sha256(os.fsencode(real(out))).hexdigest()[:32]
        self._file = cache_folder() / "owners" / f"{key}.json"
        self._recorded: dict[str, Owner] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            records = json.loads(self._file.read_bytes())
            self._recorded = {name: Owner(*each) for name, each in records.items()}

    def permitted(
        self,
        changes: Changes,
        files: Sequence[OutputFile],
        sources: Collection[str],
        drops_targets: bool = False,
        force: bool = False,
    ) -> Changes:
        """`changes`, less the removal of files that are not this run's to remove.

        Raises `BadInput` if the run's own targets would touch another owner's files,
        unless `force` is set. `sources` are the files that the definitions came from.
        With `drops_targets`, the library's files of other targets are removed too.
        """
        touched = (*changes.outdated, *changes.obsolete)
        marks = {path: m for path in touched if (m := mark_of(self._out, path))}
        replaced = {marks[path].target for path in changes.outdated if path in marks}
        obsolete = defaultdict(set)
        for path in marks.keys() & set(changes.obsolete):
            obsolete[marks[path].target].add(marks[path].source)
        read, missing = set(map(as_marked, sources)), set(changes.missing)
        has_folders = any(owner.folder for owner in self._owners.values())
        removable = set()
        for target in sorted({*replaced, *obsolete}):
            evidence = self._evidence(target, files, missing, obsolete[target])
            other = self._other_owner(target, evidence, read)
            if target in replaced and has_folders and not drops_targets:
                other = other or self._other_folder(target)
            is_needed = target in self._owners or target in replaced
            if other and is_needed and not force:
                raise BadInput(self._clash(target, other))
            if target in self._owners or (drops_targets and not other):
                removable.add(target)
        kept = {path for path, mark in marks.items() if mark.target not in removable}
        return replace(
            changes, obsolete=tuple(p for p in changes.obsolete if p not in kept)
        )

    def record(self) -> None:
        """Notes that this run's targets now own their files. A failure is ignored."""
        with suppress(BadInput):
            replace_file(self._file, json.dumps(self._recorded | self._owners))

    def _evidence(
        self,
        target: str,
        files: Sequence[OutputFile],
        missing: Collection[str],
        obsolete_sources: Collection[str],
    ) -> _Evidence:
        planned = [file for file in files if file.dialect.target == target]
        present = [file for file in planned if file.path not in missing]
        return _Evidence(
            shares_a_file=bool(present) or target not in self._owners,
            shares_an_op=any(file.op_name for file in present),
            has_op_files=not planned or any(file.op_name for file in planned),
            obsolete_sources=obsolete_sources,
        )

    def _other_owner(self, target: str, evidence: _Evidence, read: set[str]) -> str:
        """Describes who else generated the target's files; empty if nobody did."""
        if target in self._owners and (other := self._other_folder(target)):
            return other
        recorded = self._recorded.get(target)
        if recorded and recorded.project and recorded.project == self._library.project:
            return ""
        for owner in filter(None, (recorded, self._presumed)):
            if paths := list(filter(os.path.exists, owner.definitions)):
                unread = [path for path in paths if not self._has_read(Path(path))]
                is_superset = evidence.shares_an_op and not evidence.obsolete_sources
                if unread and (owner.project or not is_superset):
                    return f"the library in {unread[0]}"
                return ""
        return self._judged_by_marks(evidence, read)

    def _other_folder(self, target: str) -> str:
        """Describes the recorded folder of `target`, if it is not this run's."""
        folder = self._recorded[target].folder if target in self._recorded else ""
        ours = self._owners[target].folder if target in self._owners else ""
        is_other = folder != ours and os.path.isdir(folder)
        return f"the target in {folder}" if is_other else ""

    def _judged_by_marks(self, evidence: _Evidence, read: set[str]) -> str:
        """Like `_other_owner`, where no record says who the owner is."""
        sources = set(evidence.obsolete_sources)
        above = {up for each in self._library.definitions for up in Path(each).parents}
        for source in sorted(sources - read - {""}):
            for file in (folder / source for folder in above):
                if os.path.isfile(file) and not self._has_read(file):
                    return f"a library that includes {file}"
        is_related = sources & read or not evidence.has_op_files
        if not sources or evidence.shares_an_op:
            return ""
        return "" if is_related and evidence.shares_a_file else "another library"

    def _has_read(self, path: Path) -> bool:
        return any(map(real(path).is_relative_to, self._library.definitions))

    def _clash(self, target: str, other: str) -> Finding:
        message = (
            f"the `{target}` files here were generated for {other}, and this run would "
            "replace or remove them; choose another --out, or use --force"
        )
        return Finding(Location(str(self._out)), Rule.OUTPUT_CLASH, message)
