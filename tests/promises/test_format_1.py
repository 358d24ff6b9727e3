"""What earlier releases stored still opens.

`format_1/` is a library as commit dd3931c left it, without most of its pages about the
runtime's classes. The other `format_1_*` were saved by commit 1c430f8. None changes.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

import opwright as ow

STORED = Path(__file__).with_name("format_1")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs Python in a copy of the library."""
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "library"))
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(Path(ow.__file__).parents[1]), os.pathsep)

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return python


def test_the_generated_package_runs_and_saved_graphs_open(run):
    run("program.py")


def test_generating_again_keeps_the_program_working(run):
    run("-m", "opwright", "generate")
    run("-m", "opwright", "generate", "--check")
    assert "3 ops and 3 examples" in run("-m", "opwright", "check")
    run("program.py", "save")
    page = Path("filters/generated/docs/nn/MovingSum.md").read_text(encoding="utf-8")
    assert "Part of filters.generated. `MovingSum`: Sums each window of `x`." in page
    assert not Path("filters/generated/docs/runtime-classes").exists()


def test_translations_are_kept_and_shown(run):
    run("-m", "opwright", "translate", "--lang", "es")
    catalog = Path("opdefs/locale/es.po").read_text(encoding="utf-8")
    assert catalog.count("# machine-translated") == 2
    run("-m", "opwright", "docs", "--lang", "es", "--out", "site")
    (page,) = Path("site").rglob("nn/MovingSum.html")
    for text in ("Suma cada ventana de", "Parte de filters.generated."):
        assert text in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["frozen.pb", "frozen.pbtxt", "variable.pb"])
def test_a_saved_graph_is_saved_again_whole(name, tmp_path):
    ow.Graph.load(STORED / "graphs" / name).save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == (STORED / "graphs" / name).read_bytes()


def test_a_saved_model_opens_and_is_saved_again_whole(tmp_path):
    stored = ow.load_model(STORED.with_name("format_1_saved_model"))
    signature = stored.signatures["serving_default"]
    stored.session.save(tmp_path, inputs=signature.inputs, outputs=signature.outputs)
    for model in (stored, ow.load_model(tmp_path)):
        assert model(word="yes")["y"].tolist() == [3, 6]
        assert model.run("label").item() == b"two\0"
        model.run("step")
        assert np.array_equal(model(word="no")["y"], [4, 6])


def test_a_graph_from_when_a_functions_floats_were_float32_opens():
    @ow.op
    def taps(
        x: NDArray[np.float64],
        *,
        gain: float = 1.0,
        weights: Sequence[float] = (),
        none: Sequence[float] = (9.0,),
    ) -> NDArray[np.float64]:
        return x * gain + sum(weights) + len(none)

    graph = ow.Graph.load(STORED.with_name("format_1_function_op.pbtxt"), [taps])
    assert ow.Session(graph).run("y:0") == 2.25
