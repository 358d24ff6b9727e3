import numpy as np
import pytest

import opwright as ow
from opwright import generated
from tests.graphs.programs import ANSWERS, F32, FEEDS, graph_of, in_place


# Eagerly, the in-place ops do change the values that they are given.
@pytest.mark.parametrize("program", [each for each in ANSWERS if each is not in_place])
def test_programs_run_eagerly(program, scope):
    eager = program(generated.Ops(scope), scope.constant(FEEDS["x:0"]))
    assert eager.numpy().tolist() == ANSWERS[program]


@pytest.mark.parametrize("program", ANSWERS)
def test_programs_run_in_graphs(program):
    assert ow.Session(graph_of(program)).run("y", FEEDS).tolist() == ANSWERS[program]


@pytest.mark.parametrize("op", ["If", "StatelessIf"])
@pytest.mark.parametrize(
    ("condition", "is_true"),
    [(True, 1), (0, 0), (0.5, 1), ("", 0), ("no", 1), ([0], 1), ([], 0)],
)
def test_what_counts_as_true(scope, op, condition, is_true):
    wrapper = getattr(generated, op)
    assert (
        int(wrapper(scope, condition, [], [np.int32], lambda: 1, lambda: 0)[0])
        == is_true
    )


@pytest.mark.parametrize("op", ["Case", "StatelessCase"])
def test_only_the_chosen_branch_runs(graph, ops, op):
    def failing():
        ops.assert_(False, ["the other branch"])
        return 0

    index = ops.placeholder(np.int32)
    (y,) = getattr(generated, op)(
        ops.scope, index, [], [np.int32], [lambda: 7, failing]
    )
    assert ow.Session(graph).run(y, {index: 0}) == 7
    with pytest.raises(ow.InvalidArgumentError, match=f"{op}.*the other branch"):
        ow.Session(graph).run(y, {index: 9})


@pytest.mark.parametrize("op", ["While", "StatelessWhile"])
def test_a_loop_infers_what_holds_in_every_iteration(ops, op):
    step = ops.constant(np.ones((1, 3)))
    loop = getattr(generated, op)(
        ops.scope,
        [step, step],
        lambda fixed, growing: False,
        lambda fixed, growing: (fixed + step, ops.array.concat([growing, step], 0)),
    )
    assert [y.shape for y in loop] == [(1, 3), (None, 3)]


@pytest.mark.parametrize("op", ["PartitionedCall", "StatefulPartitionedCall"])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: 1.0, "must take 1 operands"),
        (lambda x: (x, x), "must return 1 tensors, got 2"),
        (lambda x: x > 0.0, "must be float32, got bool"),
        (lambda x: x if x > 0.0 else -x, "is in a graph"),
        ("named", "only a loaded graph"),
        (3, "must be a function"),
    ],
)
def test_bad_functions(scope, op, function, message):
    with pytest.raises(ow.InvalidArgumentError, match=f"{op}: attr f: .*{message}"):
        getattr(generated, op)(scope, [1.0], F32, function)
    assert scope.constant(1).numpy() == 1


def test_a_functions_tensors_stay_inside_it(ops):
    leaked = []
    ops.partitioned_call([1.0], F32, lambda x: leaked.append(x) or x)
    with pytest.raises(ow.InvalidArgumentError, match="another graph"):
        ops.math.neg(leaked[0])
