"""A small project to build sites from, and ways to look at them."""

import os
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

from tests.codegen.making import op, quoted, takes

ROOT = Path(__file__).parents[2]
LANGUAGES = ("en", "he", "es", "fa")
TRANSLATED = {
    "IdentityN": "array/identity",
    "InplaceSub": "array/inplace",
    "UnsortedSegmentProd": "math/segment",
    "RaggedTensorToVariantGradient": "ragged/variant",
    "Zeros": "core/constants",
}

HOSTILE = """\
<script>window.ran = true</script> <img src="https://example.org/a.png" onerror="ran=1">
[click](javascript:window.ran=true) ![far](https://example.org/b.png) List<T> {{ 7*7 }}
$\\text{<script>window.ran = true</script>}$

```mermaid
never closed"""

ROOTS = r"Takes $\sqrt{x^2}$ of $n$ radicals."
RICH = r"""
$$\begin{aligned} m &= a + g \\ longer &= b \end{aligned}$$

Not ~~this~~, but $\ln y$.[^why]

> [!TIP]
> Try it.

- [x] Done

[^why]: It is so.
"""

ODD_OPS = op(
    "Hostile",
    f"description: {quoted(HOSTILE)}",
    takes("x", 'type: DT_FLOAT description: "Either a | b, or `c | d`."'),
) + op("Old", 'deprecated { replacement: "Hostile" explanation: "It was slow." }')
ODD_OPS += op(
    "Rich",
    "\n# A private note.\n",
    f"summary: {quoted(ROOTS)} description: {quoted(RICH)}",
)
LONG = f"${' + '.join('abcdefghijklmnopqrstuvwxyz')}$"
ODD_OPS += op("Wide", f'description: "So {LONG} goes."', 'superseded_by: "Rich"')
ODD_OPS += "".join(op(name) for name in ("If", "IFFT", "Relu", "Relu6", "Relu6Grad"))
ODD_OPS += "".join(op(f"Filler{number}") for number in range(20))

USE = """\
# Use

## Loading `[it]`

Call `ow.load_model(path)` or `Graph.load`, not `check_op` or [`ow.op`](ant.md).
"""

FUNCTION = '''\
import numpy as np
from numpy.typing import NDArray

import opwright as ow


@ow.op
def blend(x: NDArray[np.float32], share: float = 0.5) -> NDArray[np.float32]:
    """Blends."""
    private_recipe = x * share  # A private note.
    return private_recipe
'''

PYPROJECT = """\
[project]
version = "3.1.4"

[tool.opwright]
definitions = ["opdefs"]
package = "opwright.generated"
kernels = "opwright.runtime.kernels"
manual = "manual"
license = "MIT <b>"
report-url = "https://example.org/new?title={op}&kind=docs"
repository-url = "https://example.org/tree/"
site-url = "https://example.org/my-lïb"
"""


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def make_project(folder):
    """The families of the translated ops, two odd ops, and a manual."""
    for family in TRANSLATED.values():
        for file in ROOT.glob(f"opdefs/{family}.*"):
            put(folder / file.relative_to(ROOT), file.read_text(encoding="utf-8"))
    shutil.copytree(ROOT / "opdefs/locale", folder / "opdefs/locale")
    put(folder / "opdefs/odd/odd.pbtxt", ODD_OPS)
    put(folder / "opdefs/odd/secretive.py", FUNCTION)
    put(folder / "pyproject.toml", PYPROJECT)
    put(folder / "manual/index.md", "# Start\n\n[Z](zebra.md#stripes), [A](ant.md)\n")
    put(folder / "manual/zebra.md", "# Zebra\n\n## Stripes\n\n![](../logo.svg)\n")
    put(folder / "manual/use.md", USE)
    put(folder / "logo.svg", '<svg xmlns="http://www.w3.org/2000/svg"/>')
    put(
        folder / "manual/ant.md",
        "# Ant `<T>`\n\n[op](../generated/docs/odd/Old.md)\n"
        "[file](../pyproject.toml)\n[gone](gone.md)\n",
    )


def git(folder, *arguments, day="2021-03-04"):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    environment = {**os.environ, "GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
    subprocess.run(
        ["git", *who, *arguments],
        cwd=folder,
        env=environment,
        check=True,
        capture_output=True,
    )


def command(*arguments):
    return [sys.executable, "-m", "opwright", *arguments]


def article(file):
    """The HTML of a page, without the theme around it."""
    return re.search(r"(?s)<article.*</article>", file.read_text(encoding="utf-8"))[0]


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())
