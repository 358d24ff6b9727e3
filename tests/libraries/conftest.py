import json
import sys
from pathlib import Path

import pytest

from opwright.runtime.ops import inventory, library
from tests.codegen.conftest import opwright  # noqa: F401


@pytest.fixture(autouse=True)
def as_in_a_new_process(tmp_path, tmp_path_factory, monkeypatch):
    """A test's libraries, modules and kernels end with it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    builtin = library.builtin()
    monkeypatch.setattr(library, "_imported", {builtin.package: builtin})
    monkeypatch.setattr(library, "_of_functions", type(library._of_functions)())
    yield
    forget_modules_below(tmp_path)
    library._import_installed.cache_clear()
    inventory.forget_overrides(builtin)


def forget_modules_below(folder):
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]
            inventory.forget(name)


@pytest.fixture
def project(opwright, tmp_path, monkeypatch):  # noqa: F811
    """The working folder is a new library, `mine`."""
    assert opwright("init", "mine").status == 0
    monkeypatch.chdir("mine")
    return Path()


@pytest.fixture
def check(project, opwright):  # noqa: F811
    def run(*arguments):
        status, out, _ = opwright("check", "--format", "json", *arguments)
        findings = json.loads(out)
        assert status == any(each["severity"] == "error" for each in findings)
        return [f"{f['file']}:{f['line']}: {f['id']}: {f['message']}" for f in findings]

    return run
