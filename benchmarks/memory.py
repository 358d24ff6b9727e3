"""The rows that measure peak memory, each in a process of its own."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common_ops import floats
from benchmarks.graphs import new_session


class Peak(NamedTuple):
    """Peak MiB of a baseline, such as a few repetitions, and of the whole work."""

    work: str
    against: str
    early: float
    late: float
    target: float = 1.25


def _rewritten_weights(count: int) -> None:
    ops, session = new_session()
    x, variable = ops.placeholder(np.float32), ops.variable(floats(4096, 4096))
    weights = ops.read_variable_op(variable, np.float32)
    y = ops.nn.relu(x @ weights)
    write = ops.assign_variable_op(variable, -weights)
    for number in range(count):
        session.run(write)
        session.run(y, {x: floats(16 + number, 4096)})


def _large_images(count: int) -> None:
    ops, session = new_session()
    x, pixels = ops.placeholder(np.float32), floats(1200 * 1800 * 3)
    y = ops.nn.conv2d(x, floats(3, 3, 3, 4), [1, 1, 1, 1], "SAME")
    for number in range(count):
        shape = 1, 1200 - number, 1700 + number, 3
        session.run(y, {x: pixels[: np.prod(shape)].reshape(shape)})


def _loop_over_list(count: int, optimize: bool = True) -> None:
    ops, session = new_session(optimize)
    items = ops.array.tensor_list_from_tensor(floats(4, 2**16), -1)

    def step(i: Any, total: Any) -> Any:
        item = ops.array.tensor_list_get_item(items, i % 4, -1, np.float32)
        return i + 1, total * 0.5 + item

    session.run(ops.while_([0, floats(2**16)], lambda i, _: i < count, step))


_ROWS = (
    ("Write a 64 MiB variable and run at a new batch size", _rewritten_weights, 3, 17),
    ("Conv2D on a 2-megapixel image of a new size", _large_images, 3, 76),
    (
        "An iteration that reads item `i % 4` of a 1 MiB list",
        _loop_over_list,
        200,
        8000,
    ),
)


def measure() -> Iterator[Peak]:
    from benchmarks.processes import run_python

    for row, (work, _, few, many) in enumerate(_ROWS):
        early, late = (
            run_python("-m", __name__, str(row), str(n)).memory for n in (few, many)
        )
        yield Peak(f"{work}, {many:,} times", f"{few} times", early, late)
    plain = run_python("-m", __name__, "plain").memory
    yield Peak("The same", "`optimize=False`", plain, late)


if __name__ == "__main__":
    if sys.argv[1] == "plain":
        _loop_over_list(8000, optimize=False)
    else:
        _ROWS[int(sys.argv[1])][1](int(sys.argv[2]))
