from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from tests.ops.stateful import assigned, on_both_engines, runner

GRAD = object()
STARTS = [1.0, -2.0], [0.5, 0.25], [2.0, 3.0], [0.125, 0.75]
ADAM = 0.81, 0.64, 0.1, 0.9, 0.8, 0.01, GRAD
# The op, its number of variables, other inputs and attrs, and `var` two steps on.
STEPS = [
    ("GradientDescent", 1, (0.1, GRAD), {}, [0.8, -1.975]),
    ("Momentum", 2, (0.1, GRAD, 0.9), {}, [0.4445, -1.97275]),
    ("Momentum", 2, (0.1, GRAD, 0.9), {"use_nesterov": True}, [0.30005, -1.950475]),
    ("KerasMomentum", 2, (0.1, GRAD, 0.9), {}, [1.385, -1.5025]),
    ("KerasMomentum", 2, (0.1, GRAD, 0.9), {"use_nesterov": True}, [1.1465, -1.52725]),
    ("Adam", 3, ADAM, {}, [0.76660436, -2.07582687]),
    ("Adam", 3, ADAM, {"use_nesterov": True}, [0.75721545, -2.06380215]),
    ("AdaMax", 3, (0.81, 0.1, 0.9, 0.8, 0.01, GRAD), {}, [0.74328492, -2.08798615]),
    ("AdagradV2", 2, (0.1, 0.01, GRAD), {}, [0.93374764, -1.96317011]),
    (
        "AdagradV2",
        2,
        (0.1, 0.01, GRAD),
        {"update_slots": False},
        [0.72110151, -1.95098039],
    ),
    ("Adadelta", 3, (0.1, 0.8, 0.01, GRAD), {}, [0.84228172, -1.92150331]),
    ("RMSProp", 3, (0.1, 0.8, 0.9, 0.01, GRAD), {}, [-2.73217644, -6.99668957]),
    ("CenteredRMSProp", 4, (0.1, 0.8, 0.9, 0.01, GRAD), {}, [0.48145901, -3.23963841]),
]
CALLS = [
    pytest.param(prefix + name, *rest, id=f"{prefix}{name}{rest[2] or ''}")
    for name, *rest in STEPS
    for prefix in ("ResourceApply", "Apply")
    if hasattr(generated, prefix + name)
]
every_call = pytest.mark.parametrize(
    ("op", "count", "inputs", "attrs", "answer"), CALLS
)


def two_steps(ops, run, op, count, inputs, attrs, dtype):
    starts, is_ref = np.array(STARTS[:count], dtype), op.startswith("Apply")
    variables, values = zip(
        *(assigned(ops, run, x, is_ref) for x in starts), strict=True
    )
    for grad in ([3.0, -0.5], [-1.0, 0.25]):
        given = [np.array(grad if x is GRAD else x, dtype) for x in inputs]
        run(getattr(generated, op)(ops.scope, *variables, *given, **attrs))
    return run(values[0])


@on_both_engines
@every_call
def test_two_steps(graph, ops, engine, op, count, inputs, attrs, answer):
    got = two_steps(ops, runner(graph, engine), op, count, inputs, attrs, np.float64)
    np.testing.assert_allclose(got, answer, rtol=2e-8)


@every_call
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.complex128])
def test_other_dtypes(graph, ops, op, count, inputs, attrs, answer, dtype):
    got = two_steps(ops, runner(graph), op, count, inputs, attrs, dtype)
    np.testing.assert_allclose(got, answer, rtol=max(2e-8, 8 * np.finfo(dtype).eps))


@pytest.mark.parametrize(
    ("accum", "lr", "grad", "error", "message"),
    [
        ([0.0], 1.0, [1.0, 1.0], ow.InvalidArgumentError, "accum must have the shape"),
        ([0.0, 0.0], 1.0, 1.0, ow.InvalidArgumentError, "must have the shape"),
        ([0.0, 0.0], [1.0], [1.0, 1.0], ow.InvalidArgumentError, "lr must be a scalar"),
        ([0, 0], 1.0, [1.0, 1.0], ow.InvalidArgumentError, "holds int32"),
        (None, 1.0, [1.0, 1.0], ow.FailedPreconditionError, "no value"),
    ],
)
def test_misuse_changes_nothing(scope, accum, lr, grad, error, message):
    ops = generated.Ops(scope)
    var = ops.variable([1.0, 2.0])
    slot = ops.variable(accum) if accum else ops.var_handle_op(np.float32, [2])
    with pytest.raises(error, match=message):
        ops.train.resource_apply_momentum(var, slot, lr, grad, 0.9)
    assert ops.read_variable_op(var, np.float32).numpy().tolist() == [1, 2]


def test_integers_take_only_steps_that_divide_nothing(scope):
    ops = generated.Ops(scope)
    var, accum = ops.variable(10), ops.variable(1)
    ops.train.resource_apply_momentum(var, accum, 2, 3, 1)
    assert int(ops.read_variable_op(var, np.int32)) == 2
    with pytest.raises(ow.UnimplementedError, match="int32 cannot hold a quotient"):
        ops.train.resource_apply_adagrad_v2(var, accum, 1, 1, 1)


def test_a_step_is_whole_for_other_threads(graph, ops):
    run, ones = runner(graph), np.ones(5000)
    (a, value), (b, _) = (assigned(ops, run, 0 * ones) for _ in range(2))
    (c, _), (d, _) = (assigned(ops, run, ones) for _ in range(2))
    pairs = (a, b), (c, d), (d, c), (c, c)  # locks taken in this order would deadlock
    steps = [ops.train.resource_apply_momentum(*p, 1.0, ones, 1.0) for p in pairs]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, steps * 100))
    assert set(run(value)) == {-5050}
