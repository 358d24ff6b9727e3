"""Every case of the built-in op table, through each bridge."""

import zlib

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.bridges.functions import FRAMEWORKS
from opwright.runtime.testing.bridges import check_bridge
from opwright.runtime.testing.drivers import DRIVERS
from opwright.runtime.values import dtypes
from tests.ops.table import Case, first_cases, rows

pytestmark = pytest.mark.slow


def can_leave(dtype, framework):
    if framework == "tensorflow":
        return dtype not in (ow.variant, ow.resource)
    return np.dtype(dtype).kind in "biufc" or dtypes.is_floating(dtype)


@pytest.mark.parametrize("name", rows(Case))
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_values_and_gradients(framework, name):
    pytest.importorskip(framework)
    case = rows(Case)[name]
    sample, is_first = case.sample(), name in first_cases()
    places = list(sample.varied(case.wrt)) if sample.has_gradient else []
    # Compiling is slow, so the frameworks share the ops out.
    is_turn = FRAMEWORKS[zlib.crc32(case.op.encode()) % 3] == framework
    order = min(case.order, 2 if is_first and is_turn else 1) if places else 0
    if all(can_leave(dtype, framework) for dtype in sample.call.outputs.dtypes):
        check_bridge(
            sample, DRIVERS[framework], places, order, compiles=is_first and is_turn
        )
        return
    with pytest.raises(ow.UnimplementedError, match=f"{case.op}: an output is"):
        check_bridge(sample, DRIVERS[framework], places, order)
