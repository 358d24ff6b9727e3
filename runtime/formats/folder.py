"""A model's folder, outside which neither its loader nor its ops read anything."""

from __future__ import annotations

import os
from pathlib import Path
from typing import BinaryIO

from opwright.runtime.values.errors import InvalidArgumentError, require


class Folder:
    """Opens files for reading. A relative path starts at `root`."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self.opened: set[Path] = set()

    def locate(self, path: str | Path) -> Path:
        """Where `path` leads once its links are followed, which must be inside."""
        try:
            found = Path(os.path.realpath(self.root / path))
        except ValueError:
            raise InvalidArgumentError(f"{str(path)!r} is no file's name") from None
        require(
            found.is_relative_to(self.root),
            f"{str(path)!r} leads outside the model's folder; a model may read only "
            "its own files",
        )
        return found

    def has(self, path: str | Path) -> bool:
        """Whether there is a file at `path`."""
        return os.path.isfile(self.locate(path))

    def open(self, path: str | Path) -> BinaryIO:
        """The file at `path`. A pipe or a device could block, so is refused."""
        found = self.locate(path)
        name = found.relative_to(self.root).as_posix()
        require(os.path.exists(found), f"{name} is missing")
        require(os.path.isfile(found), f"{name} is not a regular file")
        self.opened.add(found)
        try:
            return found.open("rb")
        except OSError as error:
            raise InvalidArgumentError(f"{name}: {error.strerror}") from None
