import numpy as np
import pytest

import opwright as ow
from opwright.generated import (
    AssignAddVariableOp,
    AssignSubVariableOp,
    AssignVariableOp,
    Group,
    ReadVariableOp,
    ResourceGather,
    VarHandleOp,
    Variable,
)


def read(scope, variable):
    return ReadVariableOp(scope, variable, np.float32)


def test_eager_updates(scope):
    start = np.array([1, 2], np.float32)
    variable = Variable(scope, start)
    before = read(scope, variable)
    start[:] = 0
    AssignAddVariableOp(scope, variable, [10.0, 10.0])
    AssignSubVariableOp(scope, variable, [1.0, 2.0])
    assert before.numpy().tolist() == [1, 2]
    assert read(scope, variable).numpy().tolist() == [10, 10]


def test_variables_last_as_long_as_their_session(graph):
    scope = ow.Scope(graph)
    first = Variable(scope, 1.0)
    second = Variable(scope, read(scope, first) * 10.0)
    step = Group(scope, [AssignAddVariableOp(scope, v, 1.0) for v in (second, first)])
    values = [read(scope, first), read(scope, second)]
    assert step.op().type == "NoOp"
    session = ow.Session(graph)
    assert session.run(values[1]) == 10
    session.run(step)
    session.run(step)
    assert session.run(values) == [3, 12]
    assert ow.Session(graph).run(values) == [1, 10]


def test_group_takes_tensors_and_operations(graph, ops):
    members = [ops.constant(1), ops.no_op(), ops.no_op().op()]
    waited_for = ops.group(members).op().control_inputs
    assert set(waited_for) == set(graph.operations[:3])


def test_a_shared_name_is_one_variable(scope):
    a, b, c = (VarHandleOp(scope, np.float32, [], shared_name=n) for n in "vvw")
    AssignVariableOp(scope, a, 3.0)
    assert float(read(scope, b)) == 3
    with pytest.raises(ow.FailedPreconditionError, match="'w' has no value"):
        read(scope, c)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda s, v: ReadVariableOp(s, v, np.int32), "holds float32, got int32"),
        (lambda s, v: AssignVariableOp(s, v, [1.0]), r"shape \(2,\)"),
        (lambda s, v: AssignAddVariableOp(s, v, 1.0), r"shape \(2,\)"),
        (lambda s, v: ResourceGather(s, v, [2], np.float32), r"\[0, 2\)"),
    ],
)
def test_misuse(scope, use, message):
    with pytest.raises(ow.InvalidArgumentError, match=message):
        use(scope, Variable(scope, [1.0, 2.0]))


def test_a_free_size_is_checked_against_the_value(scope):
    variable = VarHandleOp(scope, np.float32, None)
    AssignVariableOp(scope, variable, [1.0])
    AssignVariableOp(scope, variable, [1.0, 2.0])
    with pytest.raises(ow.InvalidArgumentError, match="variable's shape"):
        AssignVariableOp(scope, variable, [1.0], validate_shape=True)
    with pytest.raises(ow.InvalidArgumentError, match="variable's shape"):
        AssignSubVariableOp(scope, variable, [1.0])


def loss(scope, table):
    rows = ResourceGather(scope, table, [2, 2], np.float32)
    return [rows * rows, read(scope, table) * 10.0]


def test_gradients_through_reads(scope, graph):
    table = Variable(scope, [1.0, 2.0, 3.0])
    with ow.GradientTape() as tape:
        ys = loss(scope, table)
    assert tape.gradient(ys, table).numpy().tolist() == [10, 10, 22]

    table = Variable(ow.Scope(graph), [1.0, 2.0, 3.0])
    (grad,) = ow.gradients(loss(ow.Scope(graph), table), [table])
    (second,) = ow.gradients([grad], [table])
    results = ow.Session(graph).run([grad, second])
    assert np.array(results).tolist() == [[10, 10, 22], [0, 0, 4]]
