import tomllib
from importlib import metadata
from pathlib import Path

import pytest

import opwright as ow
from tests.libraries.files import python, snapshot, write


def pyproject(folder="."):
    return tomllib.loads(Path(folder, "pyproject.toml").read_text("utf-8-sig"))


def test_a_new_library_is_generated_and_clean(project, opwright):
    assert opwright("generate", "--check").status == 0
    assert opwright("check")[:2] == (0, "Checked 1 op and 1 example: 0 findings\n")
    settings = pyproject()["project"]
    assert settings["optional-dependencies"]["dev"][:2] == [
        f"opwright=={ow.__version__}",
        f"black=={metadata.version('black')}",
    ]
    assert settings["entry-points"]["opwright.libraries"] == {"mine": "mine.generated"}
    assert "opwright generate --check" in Path(".pre-commit-config.yaml").read_text()


@pytest.mark.parametrize(
    ("folder", "package"),
    [
        ("My Ops-2", "my_ops_2"),
        ("café", "cafe"),
        ("שלום", "my_ops"),
        ("3d", "ops_3d"),
        ("math", "math_ops"),
        ("class", "class_ops"),
        ('a"b', "a_b"),
    ],
)
def test_any_folder_gives_an_importable_package(folder, package, opwright, monkeypatch):
    assert opwright("init", folder).status == 0
    monkeypatch.chdir(folder)
    assert pyproject()["tool"]["opwright"]["kernels"] == f"{package}.kernels"
    assert opwright("check").status == 0


def test_a_package_name_that_hides_a_module_is_refused(opwright):
    assert opwright("init", "--package", "numpy").status == 2
    assert snapshot() == {}


def test_a_second_init_changes_nothing(project, opwright):
    before = snapshot()
    status, _, error = opwright("init", ".")
    assert (status, snapshot()) == (1, before)
    assert "FILE_EXISTS: this is a library already" in error


THEIRS = """\
# A comment that must stay.
[project]
name = "Their-App"
version = "2.0"
dependencies = [
    "numpy",  # and this one
]

[tool.pytest.ini_options]
addopts = "-q"
"""


@pytest.mark.parametrize("code", ["app", "src/app"])
@pytest.mark.parametrize("saved", [str, lambda t: "\ufeff" + t.replace("\n", "\r\n")])
def test_an_existing_project_keeps_all_it_has(code, saved, opwright):
    Path("pyproject.toml").write_bytes(saved(THEIRS).encode())
    write(f"{code}/__init__.py", "ANSWER = 42\n")
    write("README.md", "Theirs\n")
    assert opwright("init").status == 0

    text = Path("pyproject.toml").read_bytes().decode()
    remaining = iter(text.splitlines(keepends=True))
    assert all(line in remaining for line in saved(THEIRS).splitlines(keepends=True))
    settings = pyproject()
    assert settings["project"]["dependencies"][1] == f"opwright>={ow.__version__}"
    assert settings["tool"]["pytest"] == {"ini_options": {"addopts": "-q"}}
    assert settings["tool"]["opwright"]["out"] == f"{code}/generated"
    assert Path(code, "__init__.py").read_text() == "ANSWER = 42\n"
    assert Path("README.md").read_text() == "Theirs\n"
    assert opwright("check").status == 0


@pytest.mark.parametrize(
    "rest",
    [
        'entry-points = { a = { b = "c" } }\noptional-dependencies = { x = ["y"] }',
        'entry-points.a.b = "c"\noptional-dependencies.dev = ["Black>=1"]',
        '[tool.x]\n[project.entry-points.a]\nb = "c"\n[tool.y]\nz = 1  # no newline',
        'dynamic = ["dependencies"]\n[project.entry-points.a]\nb = "c"',
    ],
)
def test_every_form_of_toml_is_added_to(rest, opwright):
    write("pyproject.toml", f'[project]\nname = "app"\n{rest}')
    assert opwright("init").status == 0
    settings = pyproject()["project"]
    ours = {"opwright.libraries": {"app": "app.generated"}}
    assert settings["entry-points"] == {"a": {"b": "c"}, **ours}
    assert len(settings["optional-dependencies"]["dev"]) == 3
    assert ("dependencies" in settings) != ("dynamic" in settings)
    assert opwright("generate", "--check").status == 0


def test_metadata_in_setup_py_is_left_in_charge(opwright):
    write("setup.py", "from setuptools import setup\nsetup(name='app')\n")
    write("app/__init__.py", "")
    assert opwright("init").status == 0
    assert pyproject().keys() == {"tool"}
    assert pyproject()["tool"]["opwright"]["package"] == "app.generated"


@pytest.mark.parametrize(
    ("file", "text", "finding"),
    [
        ("tests/test_scaled_square.py", "theirs", "FILE_EXISTS"),
        ("src/app/kernels.py", "theirs", "FILE_EXISTS"),
        ("pyproject.toml", "[project\n", "pyproject.toml:1:9: BAD_SETTING"),
    ],
)
def test_nothing_is_written_if_something_is_in_the_way(file, text, finding, opwright):
    write(file, text)
    before = snapshot()
    status, _, error = opwright("init", "--package", "app")
    assert (status, snapshot()) == (1, before)
    assert finding in error


def test_a_file_in_place_of_the_folder_is_reported(opwright):
    write("mine", "")
    status, _, error = opwright("init", "mine")
    assert status == 1 and "UNWRITABLE" in error


@pytest.mark.slow
@pytest.mark.parametrize("is_existing", [False, True])
def test_it_installs_and_its_test_passes(is_existing, opwright, tmp_path):
    if is_existing:
        write("app/pyproject.toml", THEIRS)
        write("app/app/__init__.py", "")
    opwright("init", "app")
    installed = tmp_path / "installed"
    python("-m", "pip", "install", "-q", "--no-deps", "--target", installed, "./app")
    Path("app/tests").rename("tests")
    Path("app").rename("hidden")
    assert "1 passed" in python("-m", "pytest", "tests", path=[installed])
    program = "from opwright.runtime.ops import library; print(library.installed())"
    assert "app.generated with 1 ops" in python("-c", program, path=[installed])
