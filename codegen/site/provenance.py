"""Each definition's link into the repository, and the date of its last commit."""

from __future__ import annotations

import re
import subprocess
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote

from opwright.codegen.files import real
from opwright.codegen.frontends.opdef import printing, writing
from opwright.codegen.frontends.sources import TEXT_SUFFIXES
from opwright.codegen.model.library import Library
from opwright.codegen.settings import Settings, find_project
from opwright.codegen.targets.docs.pages import OpProvenance

_BLAMED_LINE = re.compile(r"^([0-9a-f]{40,}) \d+ \d+", re.MULTILINE)
_COMMIT = re.compile(
    r"^([0-9a-f]{40,}) .*\n(?:author.*\n)+(?:committer.*\n)*?committer-time (\d+)\n"
    r"(?:committer.*\n)*summary.*\n(boundary)?",
    re.MULTILINE,
)
_UNCOMMITTED = "?"


def provenances(library: Library, settings: Settings) -> dict[str, OpProvenance]:
    """The provenance of each op, by its name.

    The text is printed from the model, because the file may hold what its author does
    not mean to publish: comments, and the body of a function.
    """
    days_of = cache(_days)
    found = {}
    for op in library.ops:
        origin = op.definition.origin
        file, text = Path(origin.file), printing.op_text(writing.op_def(op.definition))
        if not (
            origin.last_line
            and file.suffix.lower() in (*TEXT_SUFFIXES, ".py")
            and file.is_file()
        ):
            found[op.name] = OpProvenance(settings.version, text=text.rstrip())
            continue
        first, last = origin.location.line, origin.last_line
        days = days_of(file)[first - 1 : last]
        address = repository_address(file, settings)
        found[op.name] = OpProvenance(
            version=settings.version,
            changed="" if _UNCOMMITTED in days else max(days, default=""),
            text=text.rstrip(),
            address=address and f"{address}#L{first}",
        )
    return found


def repository_address(file: Path, settings: Settings) -> str:
    """Where a file of the project is on the web, or "" if that is not known."""
    project = find_project() if settings.repository_url else None
    if not (project and real(file).is_relative_to(real(project).parent)):
        return ""
    path = real(file).relative_to(real(project).parent).as_posix()
    return f"{quote(settings.repository_url, safe=':/%?=&@').rstrip('/')}/{quote(path)}"


def _days(file: Path) -> list[str]:
    """Each line's last commit date; "" if that commit is not in a shallow clone."""
    blame = _git(file.parent, "blame", "--porcelain", "--", file.name)
    is_shallow = _git(file.parent, "rev-parse", "--is-shallow-repository") == "true\n"
    days = {
        commit: datetime.fromtimestamp(int(time), UTC).date().isoformat()
        for commit, time, boundary in _COMMIT.findall(blame)
        if not (boundary and is_shallow)
    }
    return [
        days.get(commit, "") if commit.strip("0") else _UNCOMMITTED
        for commit in _BLAMED_LINE.findall(blame)
    ]


def _git(folder: Path, *arguments: str) -> str:
    """The output of a git command, or "" if there is no git or no repository."""
    try:
        return subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, check=True
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.CalledProcessError):
        return ""
