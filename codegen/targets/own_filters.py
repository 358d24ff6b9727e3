"""Loads the filters that a target's folder defines in `filters.py`."""

from __future__ import annotations

import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from opwright.codegen.files import real
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.output.render import location_in

FILE = "filters.py"


@cache
def filters_in(folder: Path, digest: str) -> dict[str, Callable[..., Any]]:
    """The public functions of the folder's `filters.py`, if any. Raises `BadInput`.

    The folder is imported as a package, so the module may import its neighbours. Each
    `digest` of the folder's files gets a package of its own, so that an edit shows.
    """
    if not (folder / FILE).is_file():
        return {}
    key = hashlib.sha256(os.fsencode(real(folder)) + digest.encode()).hexdigest()
    package = ModuleType(f"_opwright_target_{key[:16]}")
    package.__path__ = [str(real(folder))]
    sys.modules[package.__name__] = package
    importlib.invalidate_caches()
    # Python would trust a .pyc after an edit of the same size within one second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        module = importlib.import_module(f"{package.__name__}.filters")
    except (Exception, SystemExit) as error:  # importing runs the user's code
        place = location_in(folder, error) or Location(str(folder / FILE))
        message = f"importing this raised {type(error).__name__}: {error}"
        raise BadInput(Finding(place, Rule.BAD_TARGET, message)) from None
    finally:
        sys.dont_write_bytecode = before
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and inspect.isfunction(inspect.unwrap(value))
        if value.__module__.startswith(package.__name__)
    }
