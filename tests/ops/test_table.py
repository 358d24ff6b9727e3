"""Every row of the op table, without TensorFlow."""

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.building.applying import materialize
from opwright.runtime.testing.gradient import check_orders
from opwright.runtime.testing.modes import Mode, run
from opwright.runtime.testing.op import check_values
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.literals import TypedArray
from tests.ops.table import Case, Refused, first_cases, listed, rows
from tests.ops.variations import assert_matches, in_every_dtype, retyped


def over(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


@over(rows(Case))
def test_values_and_gradients(case):
    sample = case.sample()
    outputs = check_values(sample, Mode)
    expect = case.expect
    if callable(expect):
        expect = expect(*sample.call.inputs.group([x.array for x in sample.inputs]))
    if expect is not ...:
        expected = expect if isinstance(expect, tuple) else (expect,)
        for got, wanted in zip(outputs, expected, strict=True):
            if wanted is not ...:
                assert_matches(got, wanted, case.cancels)
    if sample.has_gradient and case.order:
        modes = [m for m in Mode if not (case.needs_rank and m is Mode.UNKNOWN_RANKS)]
        check_orders(sample, sample.inputs, sample.varied(case.wrt), case.order, modes)


@over(rows(Case))
def test_read_only_inputs_in_any_memory_order(case):
    sample, scope = case.sample(), ow.Scope()
    awkward = [
        TypedArray(read_only(np.array(array, order="F")), dtype)
        for array, dtype in sample.inputs
    ]
    built = sample(scope, *(materialize(scope, tensor) for tensor in awkward))
    plain = run(sample, sample.inputs, Mode.EAGER)
    for output, result in zip(built.outputs(), plain, strict=True):
        assert_matches(output.numpy(), result.array, case.cancels)


@over(first_cases())
def test_every_dtype(case):
    sample, refused = case.sample(), {}
    for attr, name, make in in_every_dtype(sample):
        try:
            outputs = check_values(make(), [Mode.STATIC])
        except (ow.InvalidArgumentError, ow.UnimplementedError) as error:
            # Converted values may be out of range, but NumPy must not be who says so.
            assert error.__cause__ is None, f"{attr}={name}: {error}"
            refused[attr, name] = str(error)
            continue
        original = sample.call.attrs[attr]
        if name == "float32" and original is np.float64:
            back = retyped(make(), attr, dtypes.name_of(original))()
            for got, wide in zip(outputs, check_values(back, []), strict=True):
                if got.dtype == np.float32:
                    assert_matches(got, wide, case.cancels)
    expected = listed("REFUSED_DTYPES").get(case.op, {})
    pairs = {(attr, name) for attr, names in expected.items() for name in names}
    assert refused.keys() == pairs, f"not what REFUSED_DTYPES lists: {refused}"


@over(rows(Refused))
@pytest.mark.parametrize("mode", [Mode.EAGER, Mode.STATIC, Mode.UNKNOWN_RANKS])
def test_refused(case, mode):
    with pytest.raises(getattr(ow, case.error), match=case.match) as raised:
        sample = case.sample()
        run(sample, sample.inputs, mode)
    assert case.op in str(raised.value)
    assert raised.value.__cause__ is None
