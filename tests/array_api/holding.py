"""Runs a row of the table on a backend, and holds it to NumPy."""

import warnings
from functools import cache

import numpy as np

from opwright.runtime.array_api import rebinding
from opwright.runtime.array_api.array import Array, lifted
from opwright.runtime.array_api.promotion import as_array
from tests.array_api.table import INPUTS, VARIED, flat, function_of

_TOLERANCES = {2: 1e-2, 4: 2e-5, 8: 1e-9}


def traced(row, backend, tensors):
    """The row's results as tensors, and the dtypes that its arrays had."""
    function, names = function_of(row)
    arrays = [
        Array(tensor, INPUTS[name].dtype, backend)
        for name, tensor in zip(names, tensors, strict=True)
    ]
    results = list(map(as_array, flat(rebinding.rebound(function)(*arrays))))
    tensors = [lifted(x, backend).tensor for x in results]
    assert [backend.dtype(x) for x in tensors] == [x.dtype for x in results]
    return tensors


def inputs_of(row):
    return [INPUTS[name] for name in function_of(row)[1]]


def varied_places(row):
    return [place for place, name in enumerate(function_of(row)[1]) if name in VARIED]


def _by_numpy(row, inputs):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        return list(map(np.asarray, flat(function_of(row)[0](*inputs))))


@cache
def expected(row):
    return _by_numpy(row, inputs_of(row))


def assert_values(row, results):
    for place, (got, wanted) in enumerate(zip(results, expected(row), strict=True)):
        got, where = np.asarray(got), f"result {place} of {row}"
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), where
        if wanted.dtype.kind in "fc":
            error = _TOLERANCES[wanted.real.itemsize]
            np.testing.assert_allclose(got, wanted, error, error / 10, err_msg=where)
        else:
            np.testing.assert_array_equal(got, wanted, where)


@cache
def weights(row):
    """The loss: by place, random weights for the finite results of 64 bits."""
    rng = np.random.default_rng(1)
    return {
        place: rng.normal(size=y.shape) * (1 if y.dtype.kind == "f" else 1 + 0.5j)
        for place, y in enumerate(expected(row))
        if y.dtype in (np.float64, np.complex128) and np.isfinite(y).all()
    }


def assert_gradients(row, gradients):
    """Compares the loss's gradients with a finite difference in a random direction."""
    inputs, rng, step = inputs_of(row), np.random.default_rng(2), 1e-6
    for place, gradient in zip(varied_places(row), gradients, strict=True):
        direction = rng.normal(size=inputs[place].shape)
        ends = []
        for sign in (1, -1):
            moved = list(inputs)
            moved[place] = inputs[place] + sign * step * direction
            ends.append(_by_numpy(row, moved))
        change = sum(
            np.sum((ends[0][n] - ends[1][n]) * weight).real
            for n, weight in weights(row).items()
        )
        slope = 0 if gradient is None else np.sum(np.asarray(gradient) * direction)
        where = f"the gradient for {function_of(row)[1][place]} of {row}"
        np.testing.assert_allclose(
            slope, change / (2 * step), 1e-5, 1e-6, err_msg=where
        )
