"""Programs that PyTorch exports hold named operators, and load in other processes."""

import io
import subprocess
import sys

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from tests.bridges import ops
from tests.bridges.ops import X, assert_close, library

pytestmark = pytest.mark.slow

SCALE = """
import numpy as np
from numpy.typing import NDArray
import opwright as ow

@ow.op
def scale(x: NDArray[np.float32]) -> NDArray[np.float32]:
    return x * {factor}

ow.shape_rule(scale)(lambda x: x.shape)
"""


def module_of(function):
    import torch

    return type("Model", (torch.nn.Module,), {"forward": lambda _, x: function(x)})()


def targets(program):
    return [str(x.target) for x in program.graph.nodes if x.op == "call_function"]


def test_a_program_loads_in_a_process_that_traced_other_calls(torch, tmp_path):
    total, count = ow.to_torch(generated.Sum), ow.to_torch(library.Count)

    def model(x):
        noise = ops.jitter(x) - ops.noisy(x, rng=1)
        y = ops.soft_clip(x, limit=2.0)
        return y, total(y, 0), ops.sum_exp(x * 0).total, count(x), noise

    sizes = [{0: torch.export.Dim("n")}]
    program = torch.export.export(
        module_of(model), (torch.ones(7),), dynamic_shapes=sizes
    )
    for name in ("soft_clip", "sum_exp", "jitter", "noisy", "count"):
        assert f"tests.{name}.default" in targets(program)
    torch.export.save(program, tmp_path / "whole.pt2")
    torch.export.save(program.run_decompositions(), tmp_path / "decomposed.pt2")
    script = f"""
from tests.bridges import ops
import torch, opwright as ow
ow.to_torch(ow.generated.Sum)
x = torch.tensor(ops.X, requires_grad=True)
ops.compiled(lambda x: ops.soft_clip(x, limit=7.0))(x)
for name in ("whole", "decomposed"):
    model = torch.export.load({str(tmp_path)!r} + f"/{{name}}.pt2").module()
    y, total, four, counted, noise = model(x)
    ops.assert_close(y, ops.CLIPPED)
    ops.assert_close(torch.stack([total, four]), [ops.CLIPPED.sum(), 4])
    ops.assert_close(torch.autograd.grad(y.sum(), x)[0], ops.SLOPE)
    ops.assert_close(model(x)[3] - counted, ops.X)
    assert (model(x)[4] != noise).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_two_modules_keep_their_ops_apart(torch, tmp_path, monkeypatch):
    (tmp_path / "twins").mkdir()
    for name, factor in (("first", 2), ("second", 100)):
        (tmp_path / "twins" / f"{name}.py").write_text(SCALE.format(factor=factor))
    monkeypatch.syspath_prepend(tmp_path)
    from twins import first, second

    model = module_of(lambda x: first.scale(x) + second.scale(x))
    program = torch.export.export(model, (torch.ones(1),))
    assert targets(program)[:2] == [
        f"twins_{x}.scale.default" for x in ("first", "second")
    ]
    assert program.module()(torch.ones(1)) == 102
    assert not hasattr(torch.ops.twins, "scale")


def test_a_rerun_cell_takes_over_the_name(torch):
    cell, functions = {"__name__": "notebook"}, []
    for factor in (2, 3):
        exec(SCALE.format(factor=factor), cell)
        functions.append(ops.compiled(lambda x, f=cell["scale"]: f(x)))
        assert functions[-1](torch.ones(1)) == factor
        assert torch.ops.notebook.scale(torch.ones(1)) == factor
    assert functions[0](torch.ones(1)) == 2


def test_torchscript_and_the_old_onnx_exporter_see_a_node(torch):
    model = module_of(lambda x: ops.soft_clip(x, limit=2.0))
    traced = torch.jit.trace(model, torch.zeros(2))
    assert "tests::soft_clip" in str(traced.graph)
    assert_close(traced(torch.tensor(X)), ops.CLIPPED)
    with pytest.raises(torch.onnx.OnnxExporterError, match="tests::soft_clip"):
        torch.onnx.export(model, (torch.zeros(2),), io.BytesIO(), dynamo=False)


def test_an_object_of_this_process_is_refused_in_another(torch, scope):
    from opwright.runtime.bridges.torch import recipes

    table = generated.HashTableV2(scope, key_dtype=ow.string, value_dtype=np.float32)
    find = ow.to_torch(generated.LookupTableFindV2)
    _, (_, recipe) = find.custom_op(table, ["a"], torch.ones(()))
    with pytest.raises(ow.FailedPreconditionError, match="only in the process"):
        recipes.computation_of(generated.LookupTableFindV2.__op_type__, recipe)
