import subprocess
from typing import NamedTuple

import pytest

from opwright.codegen import cli
from tests.codegen.making import Outcome
from tests.site.sample import LANGUAGES, command, git, make_project


class Built(NamedTuple):
    out: object
    warnings: str


@pytest.fixture(autouse=True)
def own_folder_and_cache(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def opwright(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            cli.run([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The sample project's site, in every language that we ship."""
    pytest.importorskip("zensical")
    folder = tmp_path_factory.mktemp("my prøject")
    make_project(folder)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    arguments = command("docs", *(f"--lang={code}" for code in LANGUAGES))
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Built(folder / "site", done.stderr)
