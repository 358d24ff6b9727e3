"""The benchmark's checks can fail, and its figures reach the page."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import __main__ as command
from benchmarks import report
from benchmarks.calls import Disagreement, require_agreement
from benchmarks.chart import chart
from benchmarks.common_ops import COMMON_OPS
from benchmarks.rows import JAX, OPENVINO, OURS, TENSORFLOW, Result, Target

ROOT = Path(__file__).parents[2]
SECONDS = {OURS: 0.002, TENSORFLOW: 0.1, JAX: 0.001}


def test_thirty_ops_come_from_thirteen_groups():
    groups = {path.parent.name for path in ROOT.glob("opdefs/*/*.pbtxt")}
    assert len({op.name for op in COMMON_OPS}) == 30
    assert {op.group for op in COMMON_OPS} <= groups
    assert len({op.group for op in COMMON_OPS}) == 13


@pytest.mark.parametrize(
    "got", [[1.0, 2.001], [1.0, np.nan], [[1.0, 2.0]], [1, 2], np.float32([1, 2])]
)
def test_other_results_are_a_disagreement(got):
    wanted = [np.array([1.0, 2.0])]
    require_agreement("row", [np.array([1.0, 2.0001])], wanted)
    with pytest.raises(Disagreement, match="row"):
        require_agreement("row", [np.array(got)], wanted)


@pytest.mark.parametrize(
    ("target", "met"),
    [
        (Target(tensorflow=0.05, best_peer=2.0, memory=60), "yes"),
        (Target(tensorflow=0.01), "**no**"),
        (Target(tensorflow=0.05, best_peer=1.0), "**no**"),
        (Target(tensorflow=0.05, memory=40), "**no**"),
    ],
)
def test_every_part_of_a_target_counts(target, met):
    table = report.targets_table([Result("row", "Work", target, SECONDS, {OURS: 50})])
    cells = [cell.strip() for cell in table.splitlines()[-1].split("|")]
    assert cells[2:5] == ["2.00 ms, 50 MiB", "100 ms", "1.00 ms"]
    assert cells[-2] == met


def test_filling_the_page_replaces_only_the_figures():
    page = "Before\n<!-- targets -->\nold\n<!-- end -->\nAfter\n"
    assert report.filled(page, {"targets": "new"}) == page.replace("old", "\nnew\n")
    with pytest.raises(ValueError, match="machine"):
        report.filled(page, {"machine": "new"})


def test_the_chart_labels_each_bar():
    result = Result("Op", "a < b", Target(tensorflow=0.5), SECONDS)
    texts = set(ElementTree.fromstring(chart([result], [result])).itertext())
    assert {"a < b", "Op", "0.020"} <= texts


@pytest.mark.slow
def test_a_chosen_row_is_measured():
    pytest.importorskip("tensorflow")
    command = [sys.executable, "-m", "benchmarks", "--rounds", "1", "Sum"]
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "| Sum " in output
    assert "| Tanh " not in output


@pytest.mark.skipif(not find_spec("tensorflow"), reason="it is the peer")
def test_writing_fills_both_pages_and_survives_a_failed_row(tmp_path, monkeypatch):
    def measure(name, *_):
        if name == "MatMul":
            raise Disagreement(name)
        seconds = SECONDS | {OPENVINO: 0.001}
        is_table = name in command._TABLES
        return [] if is_table else [Result(name, name, Target(), seconds)]

    (tmp_path / "docs").mkdir()
    for page in "README.md", "docs/speed.md":
        shutil.copy(ROOT / page, tmp_path / page)
    monkeypatch.setattr(command, "ROOT", tmp_path)
    monkeypatch.setattr(command, "_measure", measure)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "--write"])
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "3")
    assert command.main()
    speed = (tmp_path / "docs" / "speed.md").read_text("utf-8")
    (mean,) = (line for line in speed.splitlines() if "The first five" in line)
    assert "2.00 of OpenVINO" in mean
    assert "**no**" in mean
    assert "varying shapes" in (tmp_path / "README.md").read_text("utf-8")
    assert (
        ElementTree.parse(tmp_path / "docs" / "speed.svg").getroot().tag.endswith("svg")
    )
