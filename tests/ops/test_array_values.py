"""What the op table cannot say about array ops: partly known values, and variants."""

import numpy as np
import pytest

import opwright as ow
from opwright.generated import Ops, Placeholder
from opwright.runtime.values.arrays import object_array

# Each makes a shape from the partly known shape `s` of `y`, which is (None, 3, 4).
SHAPES = {
    "Shape": (lambda a, y, s: s, (None, 3, 4)),
    "ShapeN": (lambda a, y, s: a.shape_n([y[0], y])[1], (None, 3, 4)),
    "Size and Rank": (
        lambda a, y, s: [a.size(y), a.size(y[0]), a.rank(y)],
        (None, 12, 3),
    ),
    "Pack": (lambda a, y, s: [s[0], 5, s[-1]], (None, 5, 4)),
    "Unpack": (lambda a, y, s: list(a.unpack(s, 3))[::-1], (4, 3, None)),
    "ConcatV2": (lambda a, y, s: a.concat([s, [7]], 0), (None, 3, 4, 7)),
    "Concat": (lambda a, y, s: a.concat_v1(0, [[7], s]), (7, None, 3, 4)),
    "StridedSlice": (lambda a, y, s: s[::-2], (4, None)),
    "Slice": (lambda a, y, s: a.slice(s, [0], [2]), (None, 3)),
    "Reshape": (lambda a, y, s: a.reshape(a.pack([s, s]), [-1]), (None, 3, 4) * 2),
    "Squeeze": (lambda a, y, s: a.squeeze(a.expand_dims(s, 1)), (None, 3, 4)),
    "GatherV2": (lambda a, y, s: a.gather(s, [2, 0, 2], 0), (4, None, 4)),
    "arithmetic": (lambda a, y, s: [s[0], s[1] * s[2]], (None, 12)),
}


@pytest.mark.parametrize(("make", "expected"), SHAPES.values(), ids=SHAPES)
def test_known_sizes_pass_through(make, expected):
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    y = Placeholder.create(ops.scope, np.float32, shape=[None, 3, 4])
    filled = ops.array.fill(make(ops.array, y, ops.array.shape(y)), 0)
    assert filled.shape == expected
    actual = ow.Session(graph).run(filled, {y: np.zeros((2, 3, 4), np.float32)}).shape
    assert all(size in (None, n) for size, n in zip(expected, actual, strict=True))


def test_reshape_works_out_the_one_unknown_size():
    ops = Ops(ow.Scope(ow.Graph()))
    n = Placeholder.create(ops.scope, np.int32, shape=[])
    x = Placeholder.create(ops.scope, np.float32, shape=[6, 2])
    assert ops.array.reshape(x, [n, 3]).shape == (4, 3)
    assert ops.array.reshape(x, [n, -1, 3]).shape == (None, None, 3)


def ragged(numbers):
    """A variant of one row for each number, holding that number."""
    numbers = np.asarray(numbers, np.float64)
    rows = (ow.RaggedValue([n], ([0, 1],)) for n in numbers.flat)
    return object_array(rows, numbers.shape)


MOVES = {
    "Gather": lambda a, x: a.gather_v1(x, [1, 1]),
    "GatherV2": lambda a, x: a.gather(x, [2, 0, 2], 1),
    "GatherV2 of one row": lambda a, x: a.gather(x, 1, 0),
    "GatherV2 by batch": lambda a, x: a.gather(x, [2, 1], 1, batch_dims=1),
    "GatherNd": lambda a, x: a.gather_nd(x, [[1, 2], [1, 2]]),
    "Reshape": lambda a, x: a.reshape(x, [-1]),
    "Transpose": lambda a, x: a.transpose(x, [1, 0]),
    "Pack": lambda a, x: a.pack([x, x], axis=1),
    "Unpack": lambda a, x: a.unpack(x, 3, axis=1)[1],
    "ConcatV2": lambda a, x: a.concat([x[:1], x], 0),
    "Split": lambda a, x: a.split(0, x, 2)[1],
    "Slice": lambda a, x: a.slice(x, [0, 1], [-1, 1]),
    "StridedSlice": lambda a, x: x[1, ::-2],
    "StridedSlice of one element": lambda a, x: x[1, 2],
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_variants_and_their_gradients_move_as_numbers_do(move):
    def forward_and_back(box):
        ops = Ops(ow.Scope())
        x = ops.constant(box(np.arange(6.0).reshape(2, 3)))
        with ow.GradientTape() as tape:
            y = move(ops.array, x)
        weights = box(np.arange(1.0, y.numpy().size + 1).reshape(y.shape))
        return y.numpy(), tape.gradient(y, x, weights).numpy()

    pairs = zip(forward_and_back(ragged), forward_and_back(np.asarray), strict=True)
    for variants, numbers in pairs:
        assert variants.tolist() == ragged(numbers).tolist()


def test_there_is_no_variant_to_pad_with():
    with pytest.raises(ow.UnimplementedError, match="variant has no zero"):
        Ops(ow.Scope()).array.pad_v1(ragged([1]), [[1, 0]])


def test_an_empty_object_array_holds_strings():
    assert Ops(ow.Scope()).array.tile(np.empty(0, object), [2]).dtype is ow.string


@pytest.mark.parametrize("name", [name for name in MOVES if name != "Reshape"])
def test_a_result_does_not_follow_later_writes_to_its_input(name):
    ops, x = Ops(ow.Scope()), np.ones((2, 3))
    assert not np.shares_memory(x, MOVES[name](ops.array, ops.constant(x)).numpy())
