import pytest

from opwright.codegen.cli import app
from opwright.runtime.ops import library
from tests.codegen.making import Outcome


@pytest.fixture(autouse=True)
def own_folder_and_cache(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def forget_libraries():
    yield
    for name in [name for name in library._imported if name.startswith("made_")]:
        del library._imported[name]


@pytest.fixture
def opwright(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            app.run([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
