"""Imports a library straight from its definitions, with no files in between."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from opwright.codegen.cache import NO_CACHE, DiskCache
from opwright.codegen.files import real
from opwright.codegen.model.library import Library
from opwright.codegen.output.file import OutputFile
from opwright.codegen.settings import Settings, find_project
from opwright.codegen.targets.choice import texts_of
from opwright.codegen.targets.python import modules


class Mount(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """Serves the modules that `generate` would write, and renders each on first use."""

    def __init__(
        self, library: Library, settings: Settings, cache: DiskCache = NO_CACHE
    ) -> None:
        self._package = settings.import_name
        self._folder = settings.out.absolute()
        self._templates = settings.templates
        self._cache = cache
        self._files: dict[str, str] = {}  # by module
        self._targets: dict[str, OutputFile] = {}  # by file
        self._texts: dict[str, str] = {}  # by path, once all are rendered
        for target in modules.module_files(library, settings.kernels):
            dotted = target.path.removesuffix(".py").replace("/", ".")
            module = f"{self._package}.{dotted}".removesuffix(".__init__")
            self._files[module] = str(self._folder / target.path)
            self._targets[self._files[module]] = target

    def attach(self) -> ModuleType:
        """Imports the package, in place of any other of its name."""
        forget_modules(self._package)
        sys.meta_path.insert(0, self)
        return importlib.import_module(self._package)

    def import_all(self) -> ModuleType:
        """Imports every module at once, and removes the finder from `sys.meta_path`."""
        self._texts = texts_of(self._targets.values(), self._templates, self._cache)
        try:
            package = self.attach()
            for module in self._files:
                importlib.import_module(module)
            return package
        finally:
            self.detach()

    def detach(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> ModuleSpec | None:
        if fullname not in self._files:
            return None
        return importlib.util.spec_from_loader(fullname, self)

    def get_filename(self, fullname: str) -> str:
        return self._files[fullname]

    def get_data(self, path: str) -> bytes:
        target = self._targets[path]
        texts = self._texts or texts_of([target], self._templates, self._cache)
        return texts[target.path].encode()


def forget_modules(package: str) -> None:
    """Makes the next import of `package`, or of anything in it, start afresh."""
    for name in [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]:
        del sys.modules[name]
    importlib.invalidate_caches()


def import_roots(settings: Settings) -> list[Path]:
    """The folders from which a project's packages import while it is not installed."""
    out, parts = real(settings.out), tuple(settings.import_name.split("."))
    roots = [out.parents[len(parts) - 1]] if out.parts[-len(parts) :] == parts else []
    project = (find_project() or Path("pyproject.toml")).parent.resolve()
    roots += filter(Path.is_dir, (project / "src", project))
    return list(dict.fromkeys(roots))


def make_importable(settings: Settings) -> None:
    """Puts the project's own code before any installed copy, which may be older."""
    roots = list(map(str, import_roots(settings)))
    sys.path[:] = [*roots, *(entry for entry in sys.path if entry not in roots)]
