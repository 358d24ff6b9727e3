"""Generates the public op catalogs in ../shared, and checks every resulting module.

Each must import, and pass `black --check`, `mypy --strict` and pyright. One catalog is
also compiled as Java and as TypeScript.
Usage: python -m checks.catalogs [FOLDER_OF_CATALOGS]
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks.java import compile_java

ROOT = Path(__file__).resolve().parents[1]

_IMPORT_EVERYTHING = """
import doctest, importlib, pkgutil, sys
for name in sys.argv[1:]:
    package = importlib.import_module(name)
    for found in pkgutil.walk_packages(package.__path__, f"{name}."):
        importlib.import_module(found.name)
    for member in package.__all__:
        quoted = doctest.DocTestParser().get_examples(getattr(package, member).__doc__)
        if not all(example.options.get(doctest.SKIP) for example in quoted):
            sys.exit(f"doctest would run the prose of {name}.{member}")
"""


def main() -> int:
    catalogs = (
        Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared" / "catalogs"
    )
    if not catalogs.is_dir():
        print(f"skipped: {catalogs} does not exist")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        return 0 if all_pass(catalogs.resolve(), Path(folder)) else 1


def all_pass(catalogs: Path, work: Path) -> bool:
    """Whether every catalog generates, and its package passes every check."""
    with tarfile.open(catalogs / "tensorflow" / "api_defs.tar.gz") as archive:
        archive.extractall(work, filter="data")
    plain, other = catalogs / "tensorflow" / "ops.pbtxt", catalogs / "other"
    checked: dict[str, list[str | Path]] = {
        "plain": [plain],
        "overlaid": [plain, "--api-defs", "base_api", "--api-defs", "java_api"],
        "registry": [catalogs / "tensorflow" / "ops-2.22.pb"],
        "text": [other / "tensorflow-text-2.22-ops.pb"],
    }
    # These hold earlier forms of the same ops, so importing them is enough.
    imported: dict[str, list[str | Path]] = {
        "early": [other / "tf-0.8-ops.pbtxt.gz"],
        "history": [other / "tf-1.6-ops_history.v1.pbtxt.gz", "--keep-last"],
        "cppflow": [
            other / "cppflow-ops.pbtxt.gz",
            *("--api-defs", other / "tf-2.7-python_api.tar.gz"),
        ],
    }
    for name, inputs in (checked | imported).items():
        command = ["-m", "opwright", "generate", *inputs, "--out", name]
        if not passes(f"generate {name}", command, work):
            return False
    if not other_languages_pass(checked["overlaid"], work):
        return False
    (work / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    checks = {
        "pyright": [
            "-m",
            "pyright",
            "--warnings",
            "--pythonpath",
            sys.executable,
            *checked,
        ],
        "mypy": ["-m", "mypy", "--strict", "--follow-imports=silent", *checked],
        "black": ["-m", "black", "--check", "--fast", "--workers=1", *checked],
        "import": ["-c", _IMPORT_EVERYTHING, *checked, *imported],
    }
    with ThreadPoolExecutor(2) as pool:
        return all(list(pool.map(lambda c: passes(c, checks[c], work), checks)))


def other_languages_pass(inputs: Sequence[str | Path], work: Path) -> bool:
    """Whether the target `java` compiles, and the manual's TypeScript target too."""
    manual = (ROOT / "docs" / "templates.md").read_text(encoding="utf-8")
    (work / "typescript").mkdir()
    for path, text in re.findall(
        r"(?s)`(typescript/\S+)`:\n\n```\w+\n(.*?)```", manual
    ):
        (work / path).write_text(text)
    options = ["--target=java", "--target=typescript", "--option=tensors=tensors"]
    command = ["-m", "opwright", "generate", *inputs, *options, "--out", "other"]
    if not passes("generate Java and TypeScript", command, work):
        return False
    (work / "tensors.d.ts").write_text('declare module "tensors" { class Tensor {} }')
    tsc = ["tsc", "--strict", "--noEmit", "tensors.d.ts", "other/ts/index.ts"]
    problems = {
        "javac": lambda: compile_java((work / "other").rglob("*.java"), work),
        "tsc": lambda: subprocess.run(
            tsc, cwd=work, stdout=subprocess.PIPE, text=True
        ).stdout,
    }
    for tool, run in problems.items():
        if not shutil.which(tool):
            print(f"{tool}: skipped, since it is not installed")
        elif found := run():
            print(f"{tool}: FAILED\n{found[:5000]}")
            return False
        else:
            print(f"{tool}: ok", flush=True)
    return True


def passes(label: str, arguments: Sequence[str | Path], work: Path) -> bool:
    """Runs Python, and shows its output if it fails."""
    paths = {name: str(ROOT) for name in ("PYTHONPATH", "MYPYPATH")}
    caches = {name: str(work) for name in ("OPWRIGHT_CACHE_DIR", "BLACK_CACHE_DIR")}
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=work,
        env=os.environ | paths | caches,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    verdict = f"FAILED\n{done.stdout[-5000:]}" if done.returncode else "ok"
    print(f"{label} ({time.perf_counter() - started:.0f} s): {verdict}", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    sys.exit(main())
