"""Replaces a SavedModel's folder atomically, and keeps the user's files in it."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from opwright.runtime.formats.meta_graph import ASSETS
from opwright.runtime.formats.saved_model.reading import SAVED_MODEL_FILES, VARIABLES
from opwright.runtime.values.errors import FailedPreconditionError, require

# The files of the model that is replaced.
_REPLACED = (
    *SAVED_MODEL_FILES,
    "fingerprint.pb",
    "keras_metadata.pb",
    f"{VARIABLES}.index",
    f"{VARIABLES}.data-?????-of-?????",
)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Gives a temporary folder that is renamed to `folder` once it is complete."""
    target = Path(os.path.realpath(folder))
    new, old = (target.parent / f".{uuid.uuid4().hex}.tmp" for _ in range(2))

    def replaced(place: str, names: list[str]) -> list[str]:
        inner = Path(place).relative_to(target)
        return [
            name
            for name in names
            if any(fnmatch((inner / name).as_posix(), each) for each in _REPLACED)
        ]

    try:
        _require_replaceable(target)
        try:
            if target.exists():
                shutil.copytree(target, new, symlinks=True, ignore=replaced)
            new.mkdir(parents=True, exist_ok=True)
            yield new
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            for leftover in (new, old):
                shutil.rmtree(leftover, ignore_errors=True)
    except OSError as error:
        cause = error.strerror or error
        raise FailedPreconditionError(f"cannot be written: {cause}") from None


def _require_replaceable(target: Path) -> None:
    if not target.exists():
        return
    require(target.is_dir(), "is a file; a SavedModel is a folder")
    names = os.listdir(target)
    require(
        not names or any(name in names for name in SAVED_MODEL_FILES),
        "holds other files and no SavedModel; name a new or empty folder",
    )
    require(
        not Path.cwd().is_relative_to(target),
        "holds the working directory, so cannot be replaced in one step",
    )
    for path in (target / "variables", target / ASSETS, *target.glob(f"{ASSETS}/**/*")):
        require(
            not (path.is_symlink() and path.is_dir()),
            f"its {path.name} is a link to a folder, which saving would change too; "
            "name a new folder",
        )
