"""What to generate and where: `[tool.opwright]`, and the options that override it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from opwright.codegen import limits
from opwright.codegen.files import read_text, read_toml, real
from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices

BUILT_IN_TARGETS = ("python", "docs", "cpp", "java", "torch", "jax", "tensorflow")


@dataclass(frozen=True)
class Settings:
    """One field for each key of `[tool.opwright]`, with `_` where the key has `-`.

    A field's annotation picks its entry in `_VALUE_TYPES`, which reads the TOML value.
    """

    definitions: tuple[Path, ...] = ()
    api_defs: tuple[Path, ...] = ()
    out: Path = Path("generated")
    package: ModuleName | None = None
    kernels: ModuleName | None = None
    targets: tuple[Target, ...] = ()
    options: Options = field(default_factory=dict)
    ops: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    license_header: Header = ""
    templates: Path | None = None
    keep_last: bool = False
    coverage: bool = False
    ignore: tuple[Exemption, ...] = ()
    deprecated: str = ""
    version: str = ""
    license: str = ""
    report_url: Url = ""
    repository_url: Url = ""
    site_url: WebUrl = ""
    manual: Path | None = None
    locale: Path | None = None

    @property
    def import_name(self) -> str:
        """The name under which pages import the generated package."""
        if self.package:
            return self.package
        out = real(self.out)
        parts = [out.name]
        for parent in out.parents:
            if not (parent / "__init__.py").is_file():
                break
            parts.insert(0, parent.name)
        return ".".join(parts) if is_module_name(".".join(parts)) else "generated"

    @property
    def library_name(self) -> str:
        """The dotted name of the library as a whole, wherever its files are put."""
        dotted = self.package or self.kernels or self.import_name
        return re.sub(r"\.(generated|kernels)$", "", dotted)


ModuleName = str
Exemption = str  # a finding's id, or "ID:Op" for one op
Url = str
WebUrl = str
Header = str
Options = Mapping[str, Any]  # for the `[options]` of targets
Target = str | Path  # a built-in one's name, or a folder


def target_from(text: str, folder: Path = Path()) -> Target:
    """Reads `text` as a built-in target's name, or else as a path from `folder`."""
    return text if text in BUILT_IN_TARGETS else folder / text


def resolve_settings(**options: Any) -> Settings:
    """The nearest project's settings, overridden by each option that was given.

    Other `definitions` with another `out` are another library, so the project's
    settings do not apply to them.
    """
    given: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in options.items()
        if value
    }
    project = find_project()
    settings = load_settings(project) if project else Settings()
    is_elsewhere = "out" in given and real(given["out"]) != real(settings.out)
    if is_elsewhere and "definitions" in given:
        settings = Settings()
    given["options"] = {**settings.options, **given.get("options", {})}
    settings = replace(settings, **given)
    home = project.parent if project else Path()
    located = (_module_or_path(each, home) for each in settings.definitions)
    return replace(settings, definitions=tuple(located))


def _module_or_path(path: Path, project: Path) -> Path:
    """Resolves a module name such as `mylib.ops` to its file. A real path is kept."""
    is_bare = path.parent in (project, Path()) and is_module_name(path.name)
    if not is_bare or os.path.lexists(path):
        return path
    for root in (
        project / "src",
        project,
        *map(Path, sys.path if "." in path.name else ()),
    ):
        place = root.joinpath(*path.name.split("."))
        for found in filter(os.path.exists, (place.with_suffix(".py"), place)):
            return found
    return path


def find_project(start: Path | None = None) -> Path | None:
    """The nearest pyproject.toml, in `start` or the working folder, or above it."""
    folder = (start or Path()).resolve()
    files = (each / "pyproject.toml" for each in (folder, *folder.parents))
    return next((shortest_path(file) for file in files if file.is_file()), None)


def load_settings(pyproject: Path) -> Settings:
    """The settings in a pyproject.toml, whose folder its paths start from."""
    document = read_toml(pyproject, Rule.BAD_SETTING)
    tools, project = document.get("tool"), document.get("project")
    table = tools.get("opwright") if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        return Settings()
    if problems := list(_problems(table)):
        raise BadInput(
            *(
                Finding(_location_of(key, pyproject), Rule.BAD_SETTING, message)
                for key, message in problems
            )
        )
    values = {
        key.replace("-", "_"): _KEYS[key].read(value, pyproject.parent)
        for key, value in table.items()
    }
    if isinstance(project, dict):
        values.setdefault("version", str(project.get("version", "")))
    return Settings(**{"out": pyproject.parent / Settings.out, **values})


def _problems(table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if key not in _KEYS:
            yield key, f"[tool.opwright] has no key {key!r}; {choices(key, _KEYS)}"
        elif not _KEYS[key].accepts(value):
            yield key, f"{key} is {value!r}; it must be {_KEYS[key].wanted}"


def _location_of(key: str, file: Path) -> Location:
    """Finds the line of `key` by searching the text, since tomllib keeps none."""
    lines = read_text(file).split("\n")
    start = next((i for i, line in enumerate(lines) if "tool.opwright" in line), 0)
    for number, line in enumerate(lines[start:], start + 1):
        if found := re.match(rf"""(\s*)["']?{re.escape(key)}["']?\s*[=.]""", line):
            return Location(str(file), number, len(found[1]) + 1)
    return Location(str(file), start + 1, 1)


def shortest_path(path: Path) -> Path:
    """`path` relative to the working folder, if both are on one drive."""
    return Path(os.path.relpath(path)) if path.anchor == Path.cwd().anchor else path


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"https?://|mailto:", value))


def _is_web_url(value: Any) -> bool:
    pattern = r"https?://[^\s/?#]+[^\s?#]*"
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))


def is_module_name(value: Any) -> bool:
    return isinstance(value, str) and all(map(str.isidentifier, value.split(".")))


def is_exemption(value: Any) -> bool:
    return isinstance(value, str) and value.partition(":")[0] in Rule.__members__


def is_header(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= limits.HEADER_CHARACTERS


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class _ValueType(NamedTuple):
    wanted: str
    accepts: Callable[[Any], bool]
    read: Callable[[Any, Path], Any] = lambda value, folder: value


_VALUE_TYPES = {
    "bool": _ValueType("true or false", lambda value: isinstance(value, bool)),
    "str": _ValueType("a string", lambda value: isinstance(value, str)),
    "ModuleName": _ValueType('a module name, such as "mylib.kernels"', is_module_name),
    "Url": _ValueType(
        "an address that starts with https://, http:// or mailto:", _is_url
    ),
    "WebUrl": _ValueType(
        "an address that starts with https:// or http://, without ? or #", _is_web_url
    ),
    "Path": _ValueType("a path", _is_path, lambda value, folder: folder / value),
    "Header": _ValueType(
        f"a string of at most {limits.HEADER_CHARACTERS:,} characters", is_header
    ),
    "Options": _ValueType("a table", lambda value: isinstance(value, dict)),
    "tuple[str, ...]": _ValueType(
        "a list of names",
        lambda value: all(isinstance(each, str) for each in _as_list(value)),
        lambda value, folder: tuple(_as_list(value)),
    ),
    "tuple[Exemption, ...]": _ValueType(
        'a list of finding ids, such as "UNUSED_ATTR" or "UNUSED_ATTR:Scale"',
        lambda value: all(map(is_exemption, _as_list(value))),
        lambda value, folder: tuple(_as_list(value)),
    ),
    "tuple[Target, ...]": _ValueType(
        f"a list of folders and built-in targets: {', '.join(BUILT_IN_TARGETS)}",
        lambda value: value != [] and all(map(_is_path, _as_list(value))),
        lambda value, folder: tuple(target_from(v, folder) for v in _as_list(value)),
    ),
    "tuple[Path, ...]": _ValueType(
        "a list of paths",
        lambda value: all(map(_is_path, _as_list(value))),
        lambda value, folder: tuple(folder / each for each in _as_list(value)),
    ),
}
_KEYS = {
    each.name.replace("_", "-"): _VALUE_TYPES[str(each.type).removesuffix(" | None")]
    for each in fields(Settings)
}
