import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.libraries.files import ROOT, edit, python

PAGE = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
EXAMPLE = 'example: ">>> float(Cube.create(scope, 2.0))\\n8.0"'


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / "opwright/runtime").is_dir(), reason="needs symlinks")
def test_a_built_in_op_is_added_as_the_page_says():
    for name in ("opwright", "codegen", "generated", "opdefs", "runtime", "templates"):
        shutil.copytree(ROOT / name, name, symlinks=True)
    shutil.copytree(ROOT / "tests/ops", "tests/ops")
    shutil.copy(ROOT / "pyproject.toml", ".")
    kernels = Path("runtime/kernels/math/arithmetic.py")
    before = kernels.read_text()

    def run(*arguments):
        return python("-m", *arguments, path=[Path.cwd()])

    command = re.search(r"```sh\n(opwright new(?s:.*?))```", PAGE)[1]
    out = run(*shlex.split(command.replace("\\\n", "")))
    assert f"Added to {kernels}" in out
    definitions = "opdefs/math/arithmetic.pbtxt"
    edit(definitions, 'summary: ""', f'summary: "Cubes." {EXAMPLE}')
    edit(definitions, 'description: ""', 'description: "Numbers."')
    code, row = re.findall(r"```python\n((?s:.*?))```", PAGE)
    kernels.write_text(f"{before}\n{code}")
    with open("tests/ops/cases/math/arithmetic.py", "a") as cases:
        cases.write(f"CASES.append({row})")

    run("opwright", "generate")
    assert "1 op and 1 example: 0 findings" in run("opwright", "check", "Cube")
    tests = ["tests/ops/test_table.py", "tests/ops/test_completeness.py"]
    assert " passed" in run("pytest", *tests, "-m", "not slow", "-k", "Cube")
