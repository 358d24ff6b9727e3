"""Runs the same steps on our kernels and, as a slow test, on TensorFlow's."""

import pytest

import opwright as ow

on_both_engines = pytest.mark.parametrize(
    "engine", ["numpy", pytest.param("tensorflow", marks=pytest.mark.slow)]
)


def runner(graph, engine="numpy"):
    """A function that runs its arguments in turn, and lists the last result."""
    if engine == "tensorflow":
        pytest.importorskip("tensorflow")
    session = ow.Session(graph, engine=engine)

    def run(*steps):
        results = [session.run(step) for step in steps]
        return _as_lists(results[-1])

    return run


def _as_lists(result):
    if isinstance(result, list | tuple):
        return list(map(_as_lists, result))
    return result.tolist() if hasattr(result, "tolist") else result


def assigned(ops, run, array, is_reference=False):
    """A variable of either kind that holds `array`, and a tensor that reads it."""
    if is_reference:
        variable = ops.variable_v2(array.shape, array.dtype)
        run(ops.assign(variable, array))
        return variable, variable
    handle = ops.var_handle_op(array.dtype, array.shape)
    run(ops.assign_variable_op(handle, array))
    return handle, ops.read_variable_op(handle, array.dtype)
