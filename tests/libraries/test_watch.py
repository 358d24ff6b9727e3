import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.libraries.files import (
    CELL,
    DEFINITION,
    KERNEL,
    edit,
    environment,
    snapshot,
    write,
)

OUT = Path("src/mine/generated")


@pytest.fixture
def wait_for(project):
    """Starts watching; gives a function that reads output up to some text."""
    process = subprocess.Popen(
        [sys.executable, "-m", "opwright", "generate", "--watch"],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    lines, seen = queue.Queue(), []
    threading.Thread(target=lambda: [*map(lines.put, process.stdout)]).start()

    def read(text):
        seen.append(lines.get(timeout=60))
        while text not in seen[-1]:
            seen.append(lines.get(timeout=60))

    try:
        yield read
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 0
        assert "Traceback" not in "".join([*seen, *lines.queue])
    finally:
        process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="it is stopped by SIGINT")
def test_it_follows_saves_and_outlives_bad_ones(wait_for):
    wait_for("Generated 1 op")
    before = snapshot(OUT)
    edit(DEFINITION, "DT_FLOAT", "DT_FLAOT")
    wait_for("did you mean DT_FLOAT?")
    assert snapshot(OUT) == before

    # As editors save: into another file, which is then renamed.
    text = DEFINITION.read_text().replace("DT_FLAOT", "DT_HALF")
    write("opdefs/math/.draft", text).replace(DEFINITION)
    wait_for("Generated 1 op")
    assert "float16" in (OUT / "math/scaled_square.py").read_text()

    write("opdefs/new/folder/more.pbtxt", 'op { name: "More" }')
    wait_for("Generated 2 ops")
    edit("pyproject.toml", "out =", "coverage = 1\nout =")
    wait_for("BAD_SETTING")
    edit("pyproject.toml", "coverage = 1", "coverage = true")
    wait_for("Generated 2 ops")
    edit(KERNEL, "import opwright as ow", "import absent")
    wait_for("BAD_KERNELS")


@pytest.mark.skipif(sys.platform == "win32", reason="it is stopped by SIGINT")
@pytest.mark.slow
def test_it_follows_a_module_and_what_that_imports(wait_for):
    wait_for("Generated 1 op")
    kinds = write("src/mine/kinds.py", "LIMIT = 1.0")
    write(
        "src/mine/ops.py",
        CELL.replace("= 1.0", "= LIMIT").replace(
            "import numpy", "from .kinds import LIMIT\nimport numpy"
        ),
    )
    edit("pyproject.toml", '"opdefs"', '"opdefs", "mine.ops"')
    wait_for("Generated 2 ops")
    edit(kinds, "1.0", "'a'")
    wait_for("BAD_FUNCTION")
    edit(kinds, "'a'", "2.5")
    wait_for("Generated 2 ops")
    assert "limit: float = 2.5" in (OUT / "core/soft_clip.py").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="it is stopped by SIGINT")
def test_it_follows_any_file_of_a_target(wait_for):
    wait_for("Generated 1 op")
    entry = 'template = "list"\neach = "library"\npath = "ops.txt"'
    write("text/target.toml", f'comment = "#"\n[[file]]\n{entry}')
    write("text/list", "{{ nothing }}")
    edit("pyproject.toml", "out =", 'targets = ["text"]\nout =')
    wait_for("BAD_TEMPLATE")
    write("text/.draft", "{{ library.ops[0].name }}").replace("text/list")
    wait_for("1 file written")
    assert (OUT / "ops.txt").read_text().endswith("\nScaledSquare\n")


def test_it_cannot_be_combined_with_check(project, opwright):
    assert opwright("generate", "--watch", "--check").status == 2
