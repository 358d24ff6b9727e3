"""Targets in format 1 of `target.toml`, and what commit `1c430f8` generated with them.

`typescript` is that manual's example, and `headers` a copy of its `cpp` target.
"""

import shutil
from pathlib import Path

import pytest

from opwright.codegen.cli import app


def generate(*arguments):
    with pytest.raises(SystemExit) as stop:
        app.run(["generate", *arguments])
    return stop.value.code


def test_they_give_the_same_files_and_own_the_old_ones(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "format_1_targets", tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", str(tmp_path / "cache"))
    assert generate("--check") == 0
    Path("opdefs/text/case.pbtxt").unlink()
    assert generate() == 0
    left = {file.name for file in Path("out").rglob("*.*")}
    assert left == {"index.ts", "scale.ts", "scale.h"}
