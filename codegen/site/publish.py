"""Moves built sites into the output folder, all or none, and keeps the user's files."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from opwright.codegen.files import names_below, read_text, real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.output.write import replace_file
from opwright.codegen.site.listings import MARK

_MANIFEST = ".opwright-site"
_HEADING = "`opwright docs` wrote these files, and replaces or removes no other:"


def require_replaceable(out: Path, codes: Iterable[str]) -> None:
    """Raises `BadInput` if a language's folder holds files but no manifest of ours."""
    for folder in (out / code for code in codes):
        is_empty = folder.is_dir() and not any(folder.iterdir())
        if folder.exists() and not is_empty and not (folder / _MANIFEST).is_file():
            raise BadInput(_foreign(folder))


def publish(
    sites: Mapping[str, Path], out: Path, root_files: Mapping[str, bytes | None]
) -> None:
    """Moves each site to `out/<code>`, and writes `root_files` into `out` itself.

    None deletes a root file. One that the user wrote is left as it is.
    """
    real(out).mkdir(parents=True, exist_ok=True)
    # Copy to the same file system first. What is left is renames, which can be undone.
    with TemporaryDirectory(prefix=".unfinished-", dir=out) as near:
        changes = [
            change
            for code, site in sites.items()
            for change in _changes(
                Path(shutil.move(site, Path(near, code))), out / code
            )
        ]
        with ExitStack() as undo:
            for number, (new, file) in enumerate(changes):
                file.parent.mkdir(parents=True, exist_ok=True)
                for source, target in (file, Path(near, str(number))), (new, file):
                    if source and source.exists():
                        shutil.move(source, target)
                        undo.callback(shutil.move, target, source)
            undo.pop_all()
    for new, file in changes:
        if not new:
            with suppress(OSError):  # stops at the first folder that is not empty
                os.removedirs(file.parent)
    for name, data in root_files.items():
        file = out / name
        if file.exists() and not (
            file.is_file() and MARK.encode() in file.read_bytes()
        ):
            continue
        if data is None:
            file.unlink(missing_ok=True)
        else:
            replace_file(file, data)


def _changes(site: Path, folder: Path) -> Iterator[tuple[Path | None, Path]]:
    """Pairs of a new file and its destination. None for a new file means: delete."""
    new, present = names_below(site, bool, []), set(names_below(folder, bool, []))
    listed = read_text(folder / _MANIFEST).split("\n") if _MANIFEST in present else ()
    ours = present.intersection(listed)
    theirs = present - ours
    (site / _MANIFEST).write_text("\n".join((_HEADING, *new, "")), "utf-8")
    yield site / _MANIFEST, real(folder / _MANIFEST)
    yield from ((None, folder / name) for name in sorted(ours.difference(new)))
    for name in new:
        file = folder / name
        if file.is_dir() or name in theirs:
            raise BadInput(_foreign(file))
        if not (name in ours and filecmp.cmp(site / name, file, shallow=False)):
            yield site / name, real(file)


def _foreign(path: Path) -> Finding:
    message = "opwright did not write this; move it, or choose another --out"
    return Finding(Location(str(path)), Rule.FOREIGN_FILE, message)
