"""The reference and `show` list the kernels that an op has for other frameworks."""

import re
from pathlib import Path

from tests.libraries.files import KERNEL, edit


def test_show_and_the_page_list_them(project, opwright):
    register = '@ow.kernel("ScaledSquare", framework={})\n'
    both = register.format('"torch", device="cuda"') + register.format('"jax"')
    edit(KERNEL, '@ow.kernel("ScaledSquare")', both + '@ow.kernel("ScaledSquare")')
    shown = opwright("show", "ScaledSquare").out
    for where in ("torch on cuda", "jax"):
        assert f"for {where}: in mine.kernels.math.scaled_square\n" in shown
    edit("pyproject.toml", "out =", "coverage = true\nout =")
    assert opwright("generate").status == 0
    (page,) = Path("src/mine/generated/docs").rglob("?caled*quare.md")
    rows = re.findall(r"\| (PyTorch|JAX) +\| (\S+)", page.read_text())
    assert sorted(rows) == [("JAX", "any"), ("PyTorch", "`cuda`")]
