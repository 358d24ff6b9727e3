"""The package as users get it: from a wheel or a git URL, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DEFINITION = """op { name: "Negated" input_arg { name: "x" type: DT_FLOAT }
                     output_arg { name: "y" type: DT_FLOAT } }"""
PROGRAM = """
import opwright as ow, mine
from opwright.generated import AddV2
ow.kernel("Negated")(lambda x: -x)
scope = ow.Scope()
print(float(mine.Negated(scope, AddV2(scope, 1.0, 2.0))), ow.runtime.__path__[0])
"""

pytestmark = pytest.mark.slow


def run(*command, cwd, **variables):
    environment = {**os.environ, "PYTHONPATH": "", **variables}
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


@pytest.fixture
def clone(tmp_path):
    """The tracked files as a new repository with no symlinks, as on Windows."""
    folder = tmp_path / "clone"
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_symlink():
            (folder / name).write_text(os.readlink(ROOT / name))
        elif (ROOT / name).exists():
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        run("git", *step, cwd=folder)
    return folder


def test_a_clone_without_symlinks_works_from_its_root(clone):
    (clone / "ops.pbtxt").write_text(DEFINITION)
    generate = ["generate", "ops.pbtxt", "--out", "mine"]
    run(sys.executable, "-m", "opwright", *generate, cwd=clone)
    printed = run(sys.executable, "-c", PROGRAM, cwd=clone)
    assert printed == f"-3.0 {clone / 'runtime'}\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_generates_and_runs(source, clone, tmp_path):
    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":  # which `build` makes from the sdist
        run(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=clone)
        (requirement,) = tmp_path.glob("*.whl")
    target = tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    run(*pip, "--target", target, requirement, cwd=tmp_path)
    installed = {each.name for each in target.iterdir() if "." not in each.name}
    assert installed == {"bin", "opwright"}

    (tmp_path / "ops.pbtxt").write_text(DEFINITION)
    there = {"cwd": tmp_path, "PYTHONPATH": str(target)}
    run(target / "bin" / "opwright", "generate", "ops.pbtxt", "--out", "mine", **there)
    printed = run(sys.executable, "-c", PROGRAM, **there)
    assert printed == f"-3.0 {target / 'opwright' / 'runtime'}\n"
