"""Functions of a vector `x` and a matrix `w` that branch, loop and keep lists."""

import numpy as np

F = np.float64
X = np.array([0.3, -0.7])
W = np.array([[0.5, -0.4], [0.9, 0.2]])


def times(ops, w, v):
    return ops.math.sum(w * v, 1)


def call(ops, x, w):
    def inner(v):
        return ops.partitioned_call([v], [F], lambda u: ops.math.sin(u) * x)[0]

    return ops.stateful_partitioned_call([x], [F], lambda v: times(ops, w, inner(v)))[0]


def branches(ops, x, w):
    def then(v):
        return ops.math.tanh(times(ops, w, v)), v

    def otherwise(v):
        return ops.math.exp(v) * v, ops.constant(X)

    first = ops.if_(x[0] > 0.0, [x], [F, F], then, otherwise)
    second = ops.stateless_if(x[1] > 0.0, [x], [F, F], then, otherwise)
    return first[0] * second[0] + first[1] + second[1]


def cases(ops, x, w):
    choices = [lambda: x * x, lambda: ops.math.cos(times(ops, w, x)), lambda: X]
    return sum(ops.case(i, [], [F], choices)[0] for i in (0, 1)) * (
        ops.stateless_case(7, [], [F], choices)[0]
    )


def loop(ops, x, w, rounds=3):
    def body(i, v):
        return i + 1, ops.math.tanh(times(ops, w, v)) * v + x

    return ops.while_([0, x], lambda i, _: i < rounds, body)[1]


def no_rounds(ops, x, w):
    return loop(ops, x * x, w, 0) * x


def swapping(ops, x, w):
    """Values reach the result only after some rounds, and one is dropped."""

    def body(i, a, b, c, fixed):
        return i + 1, b * fixed, c * c, times(ops, w, x), fixed

    start = [0, x, ops.constant(X), ops.constant(X), x]
    found = ops.stateless_while(start, lambda i, *_: i < 4, body)
    return found[1] + found[4]


def nested(ops, x, w):
    def outer(i, v):
        def inner(j, u):
            is_even = ops.math.equal(j % 2, 0)
            (u,) = ops.if_(
                is_even,
                [u],
                [F],
                lambda u: ops.math.sin(u) * x,
                lambda u: times(ops, w, u),
            )
            return j + 1, u

        return i + 1, ops.while_([0, v], lambda j, _: j <= i, inner)[1] + v

    return ops.while_([0, x], lambda i, _: i < 3, outer)[1]


def loop_in_branch(ops, x, w):
    return ops.if_(x[0] > 0.0, [], [F], lambda: loop(ops, x, w, 2), lambda: x)[0]


def growing(ops, x, w):
    def body(v):
        return ops.array.concat([ops.math.sin(v), times(ops, w, v[-2:])], 0)

    return ops.while_([x], lambda v: ops.array.size(v) < 5, body)[0]


def scan(ops, x, w):
    """As a recurrent layer does: reads one list, and fills another."""
    rows = ops.array.tensor_list_from_tensor(w, [2])

    def body(i, state, items):
        row = ops.array.tensor_list_get_item(rows, i, [2], F)
        state = ops.math.tanh(state * row + x)
        return i + 1, state, ops.array.tensor_list_set_item(items, i, state)

    start = [0, x, ops.array.tensor_list_reserve([2], 2, F)]
    filled = ops.while_(start, lambda i, *_: i < 2, body)[2]
    return ops.array.tensor_list_stack(filled, [2], F)


def lists(ops, x, w):
    array = ops.array
    items = array.tensor_list_push_back(
        array.tensor_list_from_tensor(w * w, [2]), x * x
    )
    items = array.tensor_list_set_item(items, 4, x, resize_if_index_out_of_bounds=True)
    items = array.tensor_list_scatter_into_existing_list(items, w * x, [1, 5])
    rest, last = array.tensor_list_pop_back(items, [2], F)
    picked = array.tensor_list_gather(
        array.tensor_list_resize(rest, 6), [4, 1, 4, 5], [2], F
    )
    spread = array.tensor_list_scatter(picked * last, [2, 0, 2, 1], [2], 4)
    joined = array.tensor_list_concat(spread, [2], np.zeros(0, np.int64), F).tensor
    parts = array.tensor_list_split(joined * joined, [-1], np.int64([3, 5]))
    older = array.tensor_list_scatter_v1(w * x, [1, 0], [2])
    ends = [
        array.tensor_list_concat_v1(x, F, element_shape=[None]) for x in (parts, older)
    ]
    return array.concat([each.tensor for each in ends], 0)


def optional(ops, x, w):
    held = ops.optional_from_value([x * x, w])
    first, _ = ops.optional_get_value(held, [F, F], [[2], [2, 2]])
    _, second = ops.optional_get_value(held, [F, F], [[2], [2, 2]])
    return first * second


PROGRAMS = [call, branches, cases, loop, no_rounds, swapping, nested, loop_in_branch]
PROGRAMS += [growing, scan, lists, optional]
