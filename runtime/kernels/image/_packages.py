"""Imports the optional packages that read and write image files."""

import functools
import importlib
import importlib.util
import sys
from typing import Any

from opwright import FailedPreconditionError

_PILLOW = "_opwright_pillow"
_EXTENSIONS = ("_imaging", "_webp")


def require_package(name: str) -> Any:
    """Imports a package of the extra `images`."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise FailedPreconditionError(
            "image files need Pillow and simplejpeg; install them with "
            "`pip install pillow simplejpeg`"
        ) from None


def pillow(module: str = "Image") -> Any:
    """One of Pillow's modules, with its default settings."""
    _import_private_pillow()
    return importlib.import_module(f"{_PILLOW}.{module}")


@functools.cache
def _import_private_pillow() -> None:
    """Imports Pillow once more, under another name.

    Its settings, such as `LOAD_TRUNCATED_IMAGES`, are globals of its modules. With
    modules of our own, a program's settings do not reach us, nor ours the program.
    """
    public = require_package("PIL")
    spec: Any = importlib.util.spec_from_file_location(
        _PILLOW, public.__file__, submodule_search_locations=public.__path__
    )
    private = importlib.util.module_from_spec(spec)
    for name in _EXTENSIONS:  # compiled modules have no settings, and are shared
        if importlib.util.find_spec(f"PIL.{name}"):
            sys.modules[f"{_PILLOW}.{name}"] = require_package(f"PIL.{name}")
    if sys.modules.setdefault(_PILLOW, private) is private:
        spec.loader.exec_module(private)
