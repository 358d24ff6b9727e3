"""Which files are modules of ops, and under which names they are imported."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from opwright.codegen.files import real

_REACH = 3  # folders
_DECORATOR = re.compile(rb"^\s*@(\w+\.)?op\b|^\w+ *= *\w+\.op\([^)]", re.MULTILINE)


class Module(NamedTuple):
    """A Python file, and the folder on `sys.path` from which it is imported."""

    file: Path
    root: Path
    is_named: bool  # by the user, as opposed to found in a folder

    @property
    def name(self) -> str:
        parts = self.file.relative_to(self.root).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    @property
    def package(self) -> Path:
        """The top-level package that holds it, or else the file itself."""
        return self.root / self.file.relative_to(self.root).parts[0]


def mentions_an_op(file: Path) -> bool:
    """A folder of definitions may hold scripts too, which must not be run."""
    try:
        text = file.read_bytes()
    except OSError:
        return False
    return b"opwright" in text and bool(_DECORATOR.search(text))


def module_at(path: Path, roots: Collection[Path], is_named: bool = True) -> Module:
    """`roots` are the folders from which the project's own packages import."""
    file = real(path.parent) / path.name
    known = (each for each in file.parents if each in roots)
    # Outside the project, the nearest package may be above a folder that is none.
    around = (each for each in file.parents[:_REACH] if (each / "__init__.py").exists())
    root = next(chain(known, around), file.parent)
    below = [folder for folder in file.parents if root in folder.parents]
    packages = [folder for folder in below if (folder / "__init__.py").exists()]
    if packages and root.name != "src":  # where a package needs no `__init__.py`
        root = packages[-1].parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    return Module(file, root, is_named)
