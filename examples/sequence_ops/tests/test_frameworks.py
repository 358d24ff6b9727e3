"""Soft-DTW trains, compiles and ships as one of PyTorch's own ops would."""

import os
import subprocess
import sys

import pytest
from sequence_ops import soft_dtw

torch = pytest.importorskip("torch")


class Aligner(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Linear(3, 3)

    def forward(self, x, y):
        return soft_dtw((self.embed(x)[:, None] - y).square().sum(-1), gamma=0.5)


def test_it_trains_under_autocast_and_checkpointing():
    from torch.utils.checkpoint import checkpoint

    torch.manual_seed(0)
    model, x = Aligner(), torch.randn(12, 3)
    target = (2 * x).bfloat16()
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.1), []
    for _ in range(30):
        optimizer.zero_grad()
        with torch.autocast("cpu"):
            loss = checkpoint(model, x, target, use_reentrant=False)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2


def test_it_compiles_once_for_all_lengths():
    model = Aligner()
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    for length in range(5, 20):
        x, y = torch.randn(length, 3, requires_grad=True), torch.randn(length + 4, 3)
        stance = "fail_on_recompile" if length > 5 else "default"
        with torch.compiler.set_stance(stance):
            got = torch.autograd.grad(compiled(x, y), x)
        wanted = torch.autograd.grad(model(x, y), x)
        torch.testing.assert_close(got, wanted, rtol=1e-3, atol=1e-3)


def test_an_exported_file_runs_in_a_new_process(tmp_path):
    model, sizes = Aligner(), [{0: torch.export.Dim(name)} for name in "nm"]
    example = torch.randn(5, 3), torch.randn(7, 3)
    program = torch.export.export(model, example, dynamic_shapes=sizes)
    assert "torch.ops.sequence_ops.soft_dtw.default" in str(program)
    torch.export.save(program, tmp_path / "aligner.pt2")
    script = (
        "import sequence_ops, torch\n"
        "model = torch.export.load('aligner.pt2').module()\n"
        "print(model(torch.ones(9, 3), torch.zeros(4, 3)).item())"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment
    )
    assert float(printed) == model(torch.ones(9, 3), torch.zeros(4, 3)).item()
