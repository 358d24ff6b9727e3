"""`opwright import` on a compiled library."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from opwright.codegen.cli import app

# TensorFlow's C API registers an op without its slow C++ headers.
SOURCE = """
#include "tensorflow/c/ops.h"
#include "tensorflow/c/tf_status.h"
static int registered = [] {
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("Acme>Blur");
  TF_OpDefinitionBuilderAddInput(op, "x: T");
  TF_OpDefinitionBuilderAddOutput(op, "y: T");
  TF_OpDefinitionBuilderAddAttr(op, "T: {float, double}");
  TF_OpDefinitionBuilderAddAttr(op, "radius: int >= 1 = 2");
  TF_RegisterOpDefinition(op, TF_NewStatus());
  return 0;
}();
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit):
            app.run(arguments)
        return "".join(capsys.readouterr())

    return command


def test_the_advice_without_tensorflow_and_from_other_commands(run, monkeypatch):
    Path("a.so").write_bytes(b"\x7fELF\xff")
    assert "`opwright import` takes its ops" in run("generate", "a.so")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "only TensorFlow can read" in run("import", "a.so", "--out", "defs")


@pytest.mark.slow
def test_its_ops_become_definitions(run):
    wheel = importlib.util.find_spec("tensorflow")
    if not (wheel and shutil.which("g++") and sys.platform == "linux"):
        pytest.skip("needs g++, and TensorFlow's wheel for Linux")
    folder = Path(wheel.origin).parent
    Path("blur.cc").write_text(SOURCE)
    link = [f"-L{folder}", "-l:libtensorflow_framework.so.2", "-o", "libblur.so.1"]
    compile_ = ["g++", "-std=c++17", "-shared", "-fPIC", f"-I{folder}/include"]
    subprocess.run([*compile_, "blur.cc", *link], check=True)
    assert "Imported 1 op" in run("import", "libblur.so.1", "--out", "defs")
    assert "radius: int = 2" in run("show", "Acme>Blur", "defs/libblur.pbtxt")
    Path("bad.so").write_text("no library")
    assert "TensorFlow cannot load this" in run("import", "bad.so", "--out", "defs")
