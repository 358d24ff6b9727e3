"""Opens a model's files, and refuses any path or link that leads out of its folder."""

from __future__ import annotations

import os
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from opwright.runtime.values.errors import InvalidArgumentError, require

MAX_LINKS = 40


class Folder:
    """A folder to read from. A relative path starts at `root`.

    Every path, and the target of every link, is judged as text before the system sees
    it, because on Windows merely resolving a network path contacts its host.
    """

    def __init__(self, root: Path) -> None:
        self._given = Path(os.path.abspath(root))
        self.root = Path(os.path.realpath(root))
        self.opened: set[Path] = set()
        # Hugging Face's cache has links in snapshots/<revision>/ to files in blobs/.
        snapshots = next((p for p in self.root.parents if p.name == "snapshots"), None)
        self._blobs = snapshots and snapshots.with_name("blobs")

    def locate(self, path: str | Path, within: str = "") -> Path:
        """Follows the links of `path`, which must stay in the subfolder `within`."""
        name, limit = str(path), self.root / within
        require("\0" not in name, f"{name!r} is no file's name")
        found = self._normalized(self.root / path)
        for followed in range(MAX_LINKS):
            require(
                found.is_relative_to(limit) or (followed and self.is_blob(found)),
                f"{name!r} leads outside the model's folder"
                + f" {within}/" * bool(within)
                + "; a model may read only its own files",
            )
            if (target := self._past_first_link(found)) is None:
                return found
            found = self._normalized(target)
        raise InvalidArgumentError(f"{name!r} leads through too many links")

    def is_blob(self, path: Path) -> bool:
        """Whether `path` is a file's content in the cache that holds this folder."""
        return self._normalized(self.root / path).parent == self._blobs

    def has(self, path: str | Path) -> bool:
        """Whether there is a file at `path`."""
        return os.path.isfile(self.locate(path))

    def open(self, path: str | Path, within: str = "") -> BinaryIO:
        """Opens a regular file. A pipe or a device could block, so is refused."""
        found = self.locate(path, within)
        name = self._normalized(self.root / path).relative_to(self.root).as_posix()
        require(os.path.exists(found), f"{name} is missing")
        require(os.path.isfile(found), f"{name} is not a regular file")
        self.opened.add(found)
        try:
            return found.open("rb")
        except OSError as error:
            raise InvalidArgumentError(f"{name}: {error.strerror}") from None

    def _normalized(self, path: Path) -> Path:
        """Removes each `..`, and spells the folder as `root` does."""
        path = Path(os.path.normpath(path))
        if path.is_relative_to(self._given) and not path.is_relative_to(self.root):
            return self.root / path.relative_to(self._given)
        return path

    def _past_first_link(self, path: Path) -> Path | None:
        """Replaces the first link in `path` by its target, if there is a link."""
        for start in (*reversed(path.parents), path):
            if not self.root.is_relative_to(start) and (target := link_target(start)):
                return start.parent / target / path.relative_to(start)
        return None


def link_target(path: Path) -> Path | None:
    """What the link at `path` says, or None if it is no link. Nothing is followed."""
    try:
        target = os.readlink(path)
    except (OSError, ValueError):
        return None
    return Path(target.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\"))


def is_on_network(path: Path) -> bool:
    """Whether Windows would take `path` for one on another host."""
    return PureWindowsPath(path).drive.startswith("\\\\")
