"""Quantized integers can be stored and moved, but not computed with."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("name", ["qint8", "quint8", "qint16", "quint16", "qint32"])
@pytest.mark.parametrize("file", ["graph.pb", "graph.pbtxt"])
def test_weights_survive_saving(tmp_path, file, name, count):
    integers = np.array([-2, 0, 100][:count]).astype(name[1:])
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    column = ops.array.reshape(integers.view(getattr(ow, name)), [-1, 1])
    top = np.float32(np.iinfo(integers.dtype).max)
    weights = ops.quantization.dequantize(column, 0, top, mode="SCALED")
    graph.save(tmp_path / file)
    loaded = ow.Session(ow.Graph.load(tmp_path / file)).run(weights.asOutput().name)
    np.testing.assert_allclose(loaded, integers[:, None], rtol=1e-6)


def test_arithmetic_is_refused():
    ops, x = Ops(ow.Scope()), np.int8([1]).view(ow.qint8)
    with pytest.raises(ow.UnimplementedError, match="qint8"):
        ops.math.sum(x, 0)
    with pytest.raises(ow.UnimplementedError, match="qint8"):
        ops.math.cast(x, np.float32)


def test_an_op_for_any_dtype_refuses_to_compute_too():
    x = np.int8([1]).view(ow.qint8)
    with pytest.raises(ow.UnimplementedError, match="qint8"):
        Ops(ow.Scope()).math.equal(x, x)
