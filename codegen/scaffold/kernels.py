"""Adds stubs to the modules that hold a library's kernels."""

from __future__ import annotations

import importlib.util
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.model.library import Op
from opwright.codegen.mounting import import_roots, make_importable
from opwright.codegen.scaffold import appending, authored, stubs
from opwright.codegen.scaffold.text import rendered
from opwright.codegen.settings import Settings, shortest_path


def files_with_stubs(
    wanted: Mapping[Op, Collection[str]], settings: Settings
) -> dict[Path, str]:
    """The new text of each file that gains stubs. Raises `BadInput`."""
    files: dict[Path, str] = {}
    for op, roles in wanted.items():
        definition = op.definition
        packages: dict[Path, str] = {}
        if definition.function:
            file = Path(definition.origin.file)
        else:
            file, packages = _module_of(op.family, settings)
        doc = f"The code behind {Path(definition.source).name}."
        text = files.get(file) or authored.read_existing(file)
        with appending.reporting(file):
            text = text or rendered("package.py", doc=doc)
            files[file] = stubs.with_stubs(definition, roles, text)
        files |= {path: text for path, text in packages.items() if path not in files}
    return files


def _module_of(family: str, settings: Settings) -> tuple[Path, dict[Path, str]]:
    """The file of a family's kernels, and each `__init__.py` that it still needs."""
    package = kernels_path(settings)
    if package.suffix == ".py":  # all kernels are in one module
        return package, {}
    *groups, module = family.split(".")
    file = package.joinpath(*groups, f"{module}.py")
    if (file.with_suffix("") / "__init__.py").exists():
        file = file.with_suffix("") / "__init__.py"
    packages = {}
    for depth in range(len(groups) + 1):
        folder, group = package.joinpath(*groups[:depth]), ".".join(groups[:depth])
        if folder.with_suffix(".py").exists():
            message = "a new folder would hide this module; choose another group"
            place = Location(str(folder.with_suffix(".py")))
            raise BadInput(Finding(place, Rule.FILE_EXISTS, message))
        if not (folder / "__init__.py").exists():
            doc = f"The group `{group}`." if group else "The code behind the ops."
            packages[folder / "__init__.py"] = rendered("package.py", doc=doc)
    return file, packages


def kernels_path(settings: Settings) -> Path:
    """The folder or the one module of the kernels, which need not exist yet."""
    parts = (settings.kernels or "").split(".")
    roots = import_roots(settings)
    paths = [root.joinpath(*parts) for root in roots]
    for path in (*paths, *(path.with_suffix(".py") for path in paths)):
        if path.exists():
            return shortest_path(path.resolve())
    make_importable(settings)
    with suppress(Exception):  # this imports the packages around it
        spec = importlib.util.find_spec(".".join(parts))
        origin = Path((spec and spec.origin) or "").resolve()
        if origin.name == "__init__.py" and any(map(origin.is_relative_to, roots)):
            return shortest_path(origin.parent)
    return shortest_path(next((p for p in paths if p.parent.is_dir()), paths[0]))
