"""Follows the steps of docs/kernels.md for an op that is compiled for TensorFlow."""

import importlib.util
import re
import shutil
import subprocess
import sys

import pytest

from tests.libraries.files import ROOT, environment, python, write

# Only the dtype that has not been ported may still reach the C++ kernel.
AFTERWARDS = """
seen, real = [], compiled.halve
compiled.halve = lambda x: seen.append(x.dtype.name) or real(x)
print([float(mine.Halve(ow.Scope(), t(3))) for t in (np.float32, np.float64)], seen)
"""


@pytest.mark.slow
def test_moving_over_step_by_step():
    has_tools = shutil.which("g++") and importlib.util.find_spec("tensorflow")
    if not (has_tools and sys.platform == "linux"):
        pytest.skip("needs g++ and TensorFlow on Linux")
    page = (ROOT / "docs/kernels.md").read_text(encoding="utf-8")
    section = page.split("## Keeping a C++ kernel")[1].split("\n## ")[0]

    def code(language):
        return "".join(re.findall(f"(?s)```{language}\n(.*?)```", section))

    write("halve.cc", code("cpp"))
    subprocess.run(["bash", "-ec", code("sh")], env=environment(), check=True)
    assert python("-c", code("python") + AFTERWARDS) == "[1.5, 1.5] ['float64']\n"
