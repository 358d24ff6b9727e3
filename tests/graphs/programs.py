"""Small programs of an `x` of two floats, each with its answer for [1, 2]."""

import numpy as np

import opwright as ow

F32 = [np.float32]


def branch(ops, x):
    total = ops.math.sum(x, 0)
    return ops.if_(total > 0.0, [x], F32, lambda y: y * total, ops.math.neg)[0]


def choice(ops, x):
    branches = [lambda: x, lambda: x + 1.0, lambda: [[5.0, 6.0]]]
    return (
        ops.stateless_case(1, [], F32, branches)[0] + ops.case(-1, [], F32, branches)[0]
    )


def nested_loops(ops, x):
    def outer(i, total):
        _, inner = ops.stateless_while(
            [0, total], lambda j, _: j <= i, lambda j, t: (j + 1, t + x)
        )
        return i + 1, inner

    return ops.while_([0, x], lambda i, _: i < 3, outer)[1]


def growing_loop(ops, x):
    def body(y):
        return ops.array.concat([y, x], 0)

    return ops.while_([x], lambda y: ops.array.size(y) < 5, body)[0]


def calls(ops, x):
    def halves(y):
        first, second = ops.array.split(0, y, 2)
        return second, first

    a, b = ops.partitioned_call([x], F32 * 2, halves)
    return ops.stateful_partitioned_call([a, b], F32, lambda a, b: a * 10.0 + b)[0]


def tensor_list(ops, x):
    def body(i, items):
        return i + 1, ops.array.tensor_list_set_item(items, i, x[i] * x)

    slots = ops.array.tensor_list_reserve([2], 2, np.float32)
    _, filled = ops.stateless_while([0, slots], lambda i, _: i < 2, body)
    return ops.array.tensor_list_stack(filled, [2], np.float32)


def variables_in_a_loop(ops, x):
    a, b = ops.variable([10.0, 10.0]), ops.variable([1.0, 0.0])

    def body(i, total):
        picked = ops.resource_gather(b, [1, 0], np.float32)
        return i + 1, total + ops.read_variable_op(a, np.float32) + picked

    return ops.while_([0, x], lambda i, _: i < 2, body)[1]


def effects_in_order(ops, x):
    variable = ops.variable([0.0, 0.0])

    def function():
        ops.assign_variable_op(variable, x)
        ops.assign_add_variable_op(variable, x * 2.0)
        return ops.read_variable_op(variable, np.float32)

    return ops.stateful_partitioned_call([], F32, function)[0]


def in_place(ops, x):
    shared, constant = x * 2.0, ops.constant([1.0, 1.0])
    changed = [ops.array.inplace_sub(y, [0], [1.0]) for y in (shared, shared, constant)]
    return ops.math.add_n([*changed, shared, constant])


def scalar_dims(ops, x):
    inside = ops.partitioned_call([2], F32, lambda n: ops.array.fill(n, 3.0))[0]
    return ops.array.fill(2, x[1]) + ops.zeros(2, np.float32) + inside


def constants(ops, x):
    ragged = ops.constant(ow.RaggedValue(np.float32([7, 8]), (np.int64([0, 2]),)))
    _, values = ops.ragged.ragged_tensor_from_variant(ragged, 1, 1, np.float32)
    halves = ops.math.cast(ops.constant(0.5, ow.bfloat16), np.float32)
    length = ops.math.cast(ops.strings.string_length([b"\xff\0", "é!"]), np.float32)
    return values + halves + length


def gradient(ops, x):
    if ops.scope.graph is None:
        with ow.GradientTape() as tape:
            return tape.gradient(x * x * x, x)
    return ow.gradients([x * x * x], [x])[0]


ANSWERS = {
    branch: [3, 6],
    choice: [7, 9],
    nested_loops: [7, 14],
    growing_loop: [1, 2, 1, 2, 1, 2],
    calls: [21],
    tensor_list: [[1, 2], [2, 4]],
    variables_in_a_loop: [21, 24],
    effects_in_order: [3, 6],
    in_place: [5, 14],
    scalar_dims: [5, 5],
    constants: [9.5, 11.5],
    gradient: [3, 12],
}
FEEDS = {"x:0": np.float32([1, 2])}


def graph_of(program):
    """A graph whose "y" is `program` of the placeholder "x"."""
    graph = ow.Graph()
    ops = ow.generated.Ops(ow.Scope(graph))
    x = ops.withName("x").placeholder(np.float32, shape=[2])
    ops.withName("y").array.identity(program(ops, x))
    return graph
