"""Which files are modules of ops, and under which names they are imported."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from opwright.codegen.files import real

_PACKAGE_DEPTH = 3  # how many folders above a file we look for its package
_DECORATOR = re.compile(rb"^\s*@(\w+\.)?op\b|^\w+ *= *\w+\.op\([^)]", re.MULTILINE)


class Module(NamedTuple):
    """A Python file, and the folder on `sys.path` from which it is imported."""

    file: Path
    root: Path
    is_named: bool  # the user named the file itself, not its folder

    @property
    def name(self) -> str:
        parts = self.file.relative_to(self.root).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    @property
    def package(self) -> Path:
        """The top-level package that holds it, or else the file itself."""
        return self.root / self.file.relative_to(self.root).parts[0]


def mentions_an_op(file: Path) -> bool:
    """Whether `file` seems to use `@ow.op`. Other scripts must not be imported."""
    try:
        text = file.read_bytes()
    except OSError:
        return False
    return b"opwright" in text and bool(_DECORATOR.search(text))


def module_at(path: Path, roots: Collection[Path], is_named: bool = True) -> Module:
    """Finds the module at `path`. `roots` are the project's import folders."""
    file = real(path.parent) / path.name
    known = (each for each in file.parents if each in roots)
    # Outside the project, a folder without `__init__.py` may still be in a package.
    around = (
        each
        for each in file.parents[:_PACKAGE_DEPTH]
        if (each / "__init__.py").exists()
    )
    root = next(chain(known, around), file.parent)
    below = [folder for folder in file.parents if root in folder.parents]
    packages = [folder for folder in below if (folder / "__init__.py").exists()]
    if packages and root.name != "src":  # in src/, namespace packages are usual
        root = packages[-1].parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    return Module(file, root, is_named)
