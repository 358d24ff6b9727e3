"""The files of a new library, in an empty folder or in an existing project."""

from __future__ import annotations

import keyword
import re
import sys
import tomllib
import unicodedata
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from opwright.codegen.cache import tool_versions
from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.scaffold import authored
from opwright.codegen.scaffold.text import rendered
from opwright.codegen.settings import load_settings

# A package with one of these names would hide what the library itself needs.
_TAKEN = frozenset(
    (*sys.stdlib_module_names, "opwright", "numpy", "numba", "scipy", "pytest", "black")
) | {"test", "tests", "src", "opdefs"}


@dataclass(frozen=True)
class Project:
    """The names and paths of a library. Paths are relative to its folder."""

    name: str
    package: str
    code: PurePosixPath
    definitions: PurePosixPath


@dataclass(frozen=True)
class ProjectFiles:
    """The files to write, and those that the project has already and keeps."""

    project: Project
    files: dict[Path, str]
    kept: list[Path]


def plan_library(folder: Path, package: str | None = None) -> ProjectFiles:
    """Plans a new library's files. Raises `BadInput` if one would be overwritten."""
    pyproject = folder / "pyproject.toml"
    existing = authored.read_existing(pyproject)
    if existing is not None:
        load_settings(pyproject)  # reports TOML that does not parse
    theirs = tomlkit.parse((existing or "").removeprefix("\ufeff"))
    if "opwright" in _table(theirs, "tool"):
        message = "this is a library already; add an op with `opwright new`"
        raise BadInput(Finding(Location(str(pyproject)), Rule.FILE_EXISTS, message))
    project = _project(folder, _table(theirs, "project").get("name"), package)
    code, kernels = folder / project.code, folder / project.code / "kernels"

    def text(template: str, **more: str) -> str:
        return rendered(template, project=project, versions=tool_versions(), **more)

    sample = {
        folder / project.definitions / "math/scaled_square.pbtxt": text("sample.pbtxt"),
        kernels / "math/scaled_square.py": text("sample.py"),
        folder / "tests/test_scaled_square.py": text("test_sample.py"),
    }
    optional = {
        code
        / "__init__.py": text("package.py", doc="Import the ops from `generated`."),
        code / "py.typed": "",
        kernels / "__init__.py": text("package.py", doc="The code behind the ops."),
        kernels / "math/__init__.py": text("package.py", doc="The group `math`."),
        folder / ".pre-commit-config.yaml": text("pre-commit-config.yaml"),
        folder / ".gitignore": text("gitignore"),
        folder / "README.md": text("README.md"),
    }
    hidden = [code / "kernels.py", code / "generated.py", kernels / "math.py"]
    blocking = [*sample, *hidden, code / "generated/__init__.py"]
    if in_the_way := [file for file in blocking if file.exists()]:
        message = "the library would replace this; move it, or name another --package"
        places = (Location(str(file)) for file in in_the_way)
        raise BadInput(*(Finding(at, Rule.FILE_EXISTS, message) for at in places))
    kept = [file for file in optional if file.exists()]
    files = sample | {file: optional[file] for file in optional if file not in kept}
    files[pyproject] = _joined(existing or "", theirs, text("pyproject.toml"), folder)
    return ProjectFiles(project, files, kept)


def is_package_name(name: str) -> bool:
    """Whether a library can be a top-level package called `name`."""
    is_plain = re.fullmatch(r"[A-Za-z](\w*[A-Za-z0-9])?", name, re.ASCII)
    return bool(is_plain) and not keyword.iskeyword(name) and name not in _TAKEN


def _project(folder: Path, name: object, package: str | None) -> Project:
    wanted = _package_name(name if isinstance(name, str) else real(folder).name)
    found = {
        file.parent.name: PurePosixPath(file.parent.relative_to(folder).as_posix())
        for pattern in ("*/__init__.py", "src/*/__init__.py")
        for file in sorted(folder.glob(pattern))
        if is_package_name(file.parent.name)
    }
    if package is None:
        package = next(iter(found)) if len(found) == 1 else wanted
    has_code = found or any(folder.glob("*.py"))
    is_flat = bool(name or found) and bool(has_code) and not (folder / "src").is_dir()
    code = found.get(package, PurePosixPath("" if is_flat else "src", package))
    # Beside a top-level package, setuptools would take `opdefs` for a second one.
    definitions = PurePosixPath("opdefs") if code.parent.name else code / "opdefs"
    return Project(package.replace("_", "-"), package, code, definitions)


def _package_name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[a-z0-9]+", plain.lower())) or "my_ops"
    return next(filter(is_package_name, (name, f"{name}_ops", f"ops_{name}")))


def _joined(existing: str, theirs: tomlkit.TOMLDocument, new: str, folder: Path) -> str:
    """The user's pyproject.toml, with the settings that it lacks added."""
    ours = tomlkit.parse(new)
    tools = _table(theirs, "tool")
    if "pytest" in tools or _has(folder, "pytest.ini", "tox.ini", "setup.cfg"):
        del _table(ours, "tool")["pytest"]
    if "project" in theirs:
        del ours["build-system"]
        _extend_project(_table(theirs, "project"), _table(ours, "project"))
    elif "poetry" in tools or _has(folder, "setup.py", "setup.cfg"):
        del ours["build-system"], ours["project"]  # that metadata is elsewhere
    if not existing.strip():
        return tomlkit.dumps(ours).strip() + "\n"
    with suppress(ValueError):  # tomlkit cannot add to a table in every form
        _add_missing(theirs, ours)
        text = tomlkit.dumps(theirs)
        if tomllib.loads(text) == theirs.unwrap():
            bom = "\ufeff" if existing.startswith("\ufeff") else ""
            return bom + authored.like(existing, text)
    message = "write `tool` and `project` as [tables], so that they can be added to"
    place = Location(str(folder / "pyproject.toml"))
    raise BadInput(Finding(place, Rule.BAD_SETTING, message))


def _extend_project(
    theirs: MutableMapping[str, Any], ours: MutableMapping[str, Any]
) -> None:
    for key in ("name", "version", "requires-python", *theirs.get("dynamic", ())):
        ours.pop(key, None)
    extras = (
        _table(each, "optional-dependencies").get("dev") for each in (theirs, ours)
    )
    for listed, wanted in (
        (theirs.get("dependencies"), ours.get("dependencies")),
        extras,
    ):
        if isinstance(listed, list) and wanted:
            present = {_distribution(each) for each in listed}
            listed.extend(each for each in wanted if _distribution(each) not in present)


def _distribution(requirement: object) -> str:
    return re.split(r"[^\w.-]", str(requirement).strip().lower(), maxsplit=1)[0]


def _add_missing(
    theirs: MutableMapping[str, Any], ours: MutableMapping[str, Any], table: str = ""
) -> None:
    for key, value in ours.items():
        if key in theirs:
            if isinstance(value, dict) and isinstance(theirs[key], dict):
                _add_missing(theirs[key], value, key)
        elif isinstance(value, dict) and table == "entry-points":
            # An inline or dotted table cannot hold a table with a header.
            theirs[key] = tomlkit.inline_table()
            theirs[key].update(dict(value))
        else:
            theirs[key] = value


def _table(holder: MutableMapping[str, Any], key: str) -> MutableMapping[str, Any]:
    table = holder.get(key)
    return table if isinstance(table, dict) else {}


def _has(folder: Path, *names: str) -> bool:
    return any((folder / name).exists() for name in names)
