"""Each covered function has NumPy's values, dtypes and gradients as built-in ops."""

import re

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Placeholder
from opwright.runtime.array_api.backends.ops import OpsBackend
from opwright.runtime.array_api.dispatch import COVERED
from tests.array_api import holding, manual
from tests.array_api.table import NEED_SIZES, NEED_VALUES, ROWS

ALL = [*ROWS, *NEED_SIZES, *NEED_VALUES]


@pytest.mark.parametrize("row", ALL)
def test_values_and_gradients(row):
    scope = ow.Scope()
    inputs = list(map(scope.constant, holding.inputs_of(row)))
    with ow.GradientTape() as tape:
        results = holding.traced(row, OpsBackend(scope), inputs)
        weighted = [results[n] * w for n, w in holding.weights(row).items()]
        loss = sum(np.sum(np.real(each)) for each in weighted)
    holding.assert_values(row, results)
    varied = [inputs[place] for place in holding.varied_places(row)]
    if weighted and varied:
        holding.assert_gradients(row, tape.gradient(loss, varied))


@pytest.mark.slow
@pytest.mark.parametrize("row", [*ROWS, *NEED_VALUES])
def test_unknown_sizes(row):
    graph, arrays = ow.Graph(), holding.inputs_of(row)
    scope = ow.Scope(graph)
    inputs = [Placeholder(scope, x.dtype, shape=[None] * x.ndim) for x in arrays]
    results = holding.traced(row, OpsBackend(scope), inputs)
    with ow.Session(graph, optimize=False) as session:
        values = session.run(results, dict(zip(inputs, arrays, strict=True)))
    holding.assert_values(row, values)


def test_every_function_has_a_row():
    used = set(re.findall(r"[\w.]+", " ".join(ALL)))
    for name in COVERED:
        spelled = name.replace("numpy.", "np.").replace("scipy.special", "special")
        is_like_others = name.endswith(".outer") and name.count(".") == 2
        assert spelled in used or is_like_others, name


def test_the_manual_lists_every_function():
    hint = "run `python -m tests.array_api.manual`"
    assert manual.PAGE.read_text(encoding="utf-8") == manual.page(), hint
