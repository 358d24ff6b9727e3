"""Every case of the op table beside live TensorFlow: values, gradients and shapes."""

import numpy as np
import pytest

import opwright as ow
from opwright.runtime.testing.gradient import gradient_function, random_like
from opwright.runtime.testing.modes import Mode, run
from opwright.runtime.values import dtypes
from tests.ops.table import Case, first_cases, rows
from tests.ops.variations import assert_matches, in_every_dtype

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def peer():
    pytest.importorskip("tensorflow")
    from tests.ops import peer

    return peer


def over(table):
    comparable = {name: case for name, case in table.items() if not case.differs}
    return pytest.mark.parametrize("case", comparable.values(), ids=comparable.keys())


def comparable_sample(case):
    sample = case.sample()
    call = sample.call
    if call.op_type.signature.composite:
        pytest.skip("TensorFlow has no such op")
    if {ow.variant, ow.resource} & {*call.inputs.dtypes, *call.outputs.dtypes}:
        pytest.skip("TensorFlow cannot feed or fetch a variant")
    return sample


def compare(case, ours, theirs):
    for (_, got), expected in zip(ours, theirs, strict=True):
        assert got.dtype == expected.dtype
        assert_matches(got, expected, case.cancels)


@over(rows(Case))
def test_values_and_gradients(peer, case):
    sample = comparable_sample(case)
    built = peer.Built(sample, Mode.STATIC)
    expected = built.run(built.outputs)
    if expected is None:
        pytest.skip("TensorFlow has no CPU kernel for this call")
    results = run(sample, sample.inputs, Mode.EAGER)
    compare(case, results, expected)

    random = np.random.default_rng(0)
    weights = [random_like(y, random) for _, y in results if dtypes.is_inexact(y.dtype)]
    grads = built.gradients(list(sample.varied(case.wrt)), weights)
    assert sample.has_gradient or not any(grad.any() for grad in grads.values())
    if sample.has_gradient and grads:
        backward = gradient_function(sample, len(sample.inputs), list(grads))
        compare(
            case, run(backward, sample.inputs + weights, Mode.EAGER), grads.values()
        )


@over(rows(Case))
def test_shapes_are_as_precise(peer, case):
    sample = comparable_sample(case)
    for mode in list(Mode)[1:]:
        try:
            theirs = peer.Built(sample, mode).shapes()
        except ValueError:  # some of its shape functions refuse what is only unknown
            if mode is Mode.STATIC:
                raise
            continue
        for (output, array), shape in zip(
            run(sample, sample.inputs, mode), theirs, strict=True
        ):
            if shape is not None and len(shape) == array.ndim:
                complaint = f"{mode.value}: we infer {output.shape}, TensorFlow {shape}"
                assert output.shape is not None, complaint
                for ours, its, actual in zip(
                    output.shape, shape, array.shape, strict=True
                ):
                    assert its != actual or ours == its, complaint


@over(first_cases())
def test_every_dtype(peer, case):
    for attr, name, make in in_every_dtype(comparable_sample(case)):
        try:
            sample = make()
            built = peer.Built(sample, Mode.STATIC)
            expected = built.run(built.outputs)
        except (ow.InvalidArgumentError, *peer.REFUSALS):
            continue
        if expected is not None:
            try:
                compare(case, run(sample, sample.inputs, Mode.EAGER), expected)
            except (AssertionError, ow.OpError) as error:
                raise AssertionError(f"with {attr}={name}: {error}") from error
