"""The typed functions that the targets torch, jax and tensorflow generate."""

import importlib.util
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright.codegen import pipeline
from opwright.codegen.output import write
from opwright.codegen.settings import Settings
from opwright.runtime.bridges.functions import FRAMEWORKS
from opwright.runtime.testing.drivers import DRIVERS
from tests.codegen.making import HERE, gives, library_of, load, op, takes

TEXT = "".join((HERE / name).read_text() for name in ("awkward.pbtxt", "forms.pbtxt"))
TEXT += op("Torch", takes("tf"), takes("jax"), takes("support"), gives("torch"))
TEXT += """op {
  name: "Noise" is_stateful: true
  input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }
}"""

PROGRAM = """\
from typing import assert_type

import jax
import torch

from mine import jax as in_jax
from mine import torch as in_torch

x = torch.ones(1)
assert_type(in_torch.single(x, 1, mode="clip"), torch.Tensor)
assert_type(in_torch.listed(x, 2), list[torch.Tensor])
values, places = in_torch.several(x, index_type=torch.int64)
assert_type(in_jax.single(jax.numpy.ones(1), [1.0]), jax.Array)
in_jax.noise(1.0, rng=jax.random.key(0))
in_torch.single(x, 1, mode="other")  # wrong
in_torch.single(x)  # wrong
in_torch.single(x, "one")  # wrong
in_jax.single(x, 1)  # wrong
"""


@pytest.fixture(scope="module")
def files():
    settings = Settings(package="mine", targets=("docs", *FRAMEWORKS))
    return pipeline.files_of(library_of(TEXT), settings)


@pytest.fixture(scope="module")
def folder(files, tmp_path_factory):
    write.write(found := tmp_path_factory.mktemp("targets") / "mine", files)
    return found


def test_a_page_shows_the_call_in_each_framework(files):
    (page,) = (text for path, text in files.items() if path.endswith("/Several.md"))
    for framework in FRAMEWORKS:
        assert f"from mine.{framework} import several\n" in page
    assert "x: tf.Tensor | tf.Variable | support.TensorLike," in page
    assert ") -> tuple[jax.Array, jax.Array]" in page


@pytest.mark.slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_function_calls_its_op(folder, framework):
    pytest.importorskip(framework)
    package, driver = load(folder), DRIVERS[framework]
    functions = importlib.import_module(f"{package.__name__}.{framework}")
    ow.kernel(package.Single)(lambda x, offset, *, mode: x + offset * len(mode))
    ow.shape_rule(package.Single)(lambda x, offset: x.shape)

    def call(x):
        return [functions.single(x, 1, mode="clip")]

    x = driver.tensor(np.float32([1]))
    if framework == "torch":  # where the first use of a name is inside compiled code
        call = sys.modules["torch"].compile(call, fullgraph=True, backend="aot_eager")
    assert driver.array(call(x)[0]) == [5]
    if framework == "jax":
        ow.kernel(package.Noise)(lambda x, *, context: context.random().random())
        key = sys.modules["jax"].random.key(0)
        assert (
            functions.noise(x, rng=key)
            == functions.noise(x, rng=key)
            != functions.noise(x)
        )
    assert inspect.getdoc(functions.single).startswith("Shifts values.")
    assert all(getattr(functions, name) for name in dir(functions) if name[0] != "_")


@pytest.mark.slow
def test_a_type_checker_sees_real_parameters(folder):
    """Only pyright, since mypy takes minutes to read the frameworks."""
    if not all(map(importlib.util.find_spec, FRAMEWORKS)):
        pytest.skip("needs all three frameworks")
    (folder.parent / "program.py").write_text(PROGRAM)
    settings = {"extraPaths": [str(Path(__file__).parents[2])]}
    (folder.parent / "pyrightconfig.json").write_text(json.dumps(settings))
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable]
    paths = ["program.py", *(f"mine/{name}" for name in FRAMEWORKS)]
    report = subprocess.run(
        [*command, *paths], cwd=folder.parent, capture_output=True, text=True
    ).stdout
    lines = enumerate(PROGRAM.split("\n"), 1)
    wrong = {("program", str(n)) for n, line in lines if line.endswith("# wrong")}
    assert set(re.findall(r"(\w+)\.py:(\d+):.* error:", report)) == wrong, report
