"""Large copies take another path than small ones, and must give the same."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops
from opwright.runtime.compute.copying import PARALLEL_FROM, copied
from opwright.runtime.values.arrays import read_only

LAYOUTS = {
    "as it is": lambda x: x,
    "flat": lambda x: x.reshape(-1)[::-1],
    "transposed": lambda x: x.T,
    "few channels": lambda x: x.reshape(len(x), -1, 4)[:, ::-1],
    "a short first axis": lambda x: x.reshape(1, 2, -1, 4).swapaxes(2, 3),
    "broadcast": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "empty": lambda x: x[:0],
}


def matrix(extra_rows=1):
    rows = PARALLEL_FROM // (256 * 4) + extra_rows
    return read_only(np.arange(rows * 256, dtype=np.float32).reshape(rows, 256))


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("extra_rows", [-1, 0, 1])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_copies_around_the_threshold(layout, extra_rows, threads, monkeypatch):
    monkeypatch.setenv("OPWRIGHT_NUM_THREADS", threads)
    source = layout(matrix(extra_rows))
    copy = copied(source)
    assert np.array_equal(copy, source)
    assert copy.flags.c_contiguous and not np.may_share_memory(copy, source)


def test_ops_on_large_inputs():
    array, x = Ops(ow.Scope()).array, matrix()
    for result, expected in [
        (array.concat([x, x[:, :0], x[:, :3]], -1), np.hstack([x, x[:, :3]])),
        (array.tile(x[:, :100], [2, 3]), np.tile(x[:, :100], [2, 3])),
        (array.pad_v1(x, [[1, 2], [3, 0]]), np.pad(x, [[1, 2], [3, 0]])),
        (array.broadcast_to(x[0], x.shape), np.tile(x[0], [len(x), 1])),
        (array.fill(x.shape, 2.5), np.full(x.shape, 2.5)),
        (array.fill(x.shape, "a"), np.full(x.shape, b"a", object)),
    ]:
        assert np.array_equal(result.numpy(), expected)
