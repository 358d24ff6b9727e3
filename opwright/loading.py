"""Makes a library from definitions while a program runs."""

from __future__ import annotations

import os
import re
import textwrap
import warnings
from pathlib import Path
from types import ModuleType

from opwright.codegen import pipeline
from opwright.codegen.findings import BadInput
from opwright.codegen.frontends.python.modules import importable
from opwright.codegen.frontends.sources import find_sources, from_bytes
from opwright.codegen.model.library import Library
from opwright.codegen.mounting import Mount, import_roots
from opwright.codegen.settings import Settings, is_module_name
from opwright.runtime.ops.library import as_library, new_package_name
from opwright.runtime.ops.op_type import op_type_in
from opwright.runtime.ops.registry import site
from opwright.runtime.values.errors import InvalidArgumentError, require


def load_ops(
    text_or_path: str | os.PathLike[str], *, kernels: str | None = None
) -> ModuleType:
    """The package that `opwright generate` would write, made in memory.

    `text_or_path` is the text of definitions, or a file or folder of them. The result
    has a class for each op, and `Ops`. Write kernels after the call, or name the
    package that holds them in `kernels`. Each call makes a new library.
    """
    require(
        isinstance(text_or_path, str | os.PathLike),
        f"load_ops takes text or a path, got {type(text_or_path).__name__}",
    )
    require(
        kernels is None or is_module_name(kernels),
        f"kernels must be a module name, such as 'mylib.kernels'; got {kernels!r}",
    )
    try:
        library = _library(text_or_path)
    except BadInput as error:
        raise InvalidArgumentError(str(error)) from None
    for finding in library.warnings:
        warnings.warn(str(finding), stacklevel=2)
    name = new_package_name()
    settings = Settings(out=Path(name), package=name, kernels=kernels)
    package = Mount(library, settings).import_all()
    as_library(package).defined_in = site(None).module
    if library.function_modules:
        _link_functions(package, Path(text_or_path).expanduser())
    return package


def _link_functions(package: ModuleType, path: Path) -> None:
    """The modules at `path` need not be on `sys.path`, so they are imported now."""
    library = as_library(package)
    with importable(find_sources([path], [], import_roots(Settings()))):
        for name in library.ops:
            _ = op_type_in(library, name).original


def _library(given: str | os.PathLike[str]) -> Library:
    if isinstance(given, str) and _is_text(given):
        # Text in a function is indented, and a heredoc's end must start its line.
        data = textwrap.dedent(given).encode(errors="surrogatepass")
        return pipeline.library_from([from_bytes("<text>", "ops.pbtxt", data)])
    path = Path(given).expanduser()
    return pipeline.load_library(Settings(definitions=(path,)))


def _is_text(given: str) -> bool:
    """A path that does not exist should be reported as one, not parsed."""
    return not os.path.exists(given) and bool(re.search(r"""[{"'\n\0]|^\s*$""", given))
