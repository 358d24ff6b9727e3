"""Decides which files the ops of a loaded model may read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from opwright.runtime.formats import files
from opwright.runtime.formats.checkpoint.reading import CheckpointFile
from opwright.runtime.formats.folder import Folder
from opwright.runtime.formats.meta_graph import ASSETS, MetaGraph
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require

_CHECKPOINT_SUFFIX = r"\.(index|data-\d+-of-\d+)"


class FileAccess:
    """Opens a model's own checkpoint and assets, and files that the caller allowed."""

    def __init__(
        self, folder: Folder, meta_graph: MetaGraph, assets: str | PathLike[str] | None
    ) -> None:
        self.folder = folder
        self._checkpoint = meta_graph.checkpoint
        # Each readable place is a folder and a subfolder of it.
        self._places = [(folder, ASSETS)] if meta_graph.has_assets else []
        if assets is not None:
            path = files.as_path(assets)
            require(os.path.isdir(path), f"assets must be a folder, got {str(path)!r}")
            self._places.append((Folder(path), ""))

    @property
    def opened(self) -> set[Path]:
        """Every file that has been read so far."""
        return self.folder.opened.union(*(each.opened for each, _ in self._places))

    def open(self, path: str) -> BinaryIO:
        """Opens the file that an op names, or says why the op may not read it."""
        if isinstance(path, CheckpointFile) and self._is_own_checkpoint(path):
            return self.folder.open(path)
        for folder, within, name in self._candidates(path):
            with suppress(OpError):
                return folder.open(name, within)
        advice = "name the folder that holds it with assets= or --assets"
        require(
            self._places,
            f"may not read {path!r}: only a SavedModel has assets of its own; {advice}",
        )
        folder, within = self._places[-1]
        try:
            return folder.open(path, within)
        except OpError as error:
            raise InvalidArgumentError(f"{error}; {advice}") from None

    def _is_own_checkpoint(self, path: str) -> bool:
        prefix = re.escape(f"{self.folder.root}/{self._checkpoint}")
        return self._checkpoint is not None and bool(
            re.fullmatch(prefix + _CHECKPOINT_SUFFIX, path)
        )

    def _candidates(self, path: str) -> Iterator[tuple[Folder, str, str]]:
        """Tries `path` itself, then its last part: a graph has its maker's paths."""
        parts = PureWindowsPath(path).parts
        for folder, within in self._places:
            yield folder, within, path
        for folder, within in self._places if parts and ".." not in parts else ():
            yield folder, within, os.path.join(within, parts[-1])
