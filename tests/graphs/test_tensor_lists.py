import numpy as np
import pytest

import opwright as ow
from opwright.generated import (
    EmptyTensorList,
    TensorListConcat,
    TensorListConcatV2,
    TensorListElementShape,
    TensorListFromTensor,
    TensorListGather,
    TensorListGetItem,
    TensorListLength,
    TensorListPopBack,
    TensorListPushBack,
    TensorListReserve,
    TensorListResize,
    TensorListScatter,
    TensorListScatterIntoExistingList,
    TensorListScatterV2,
    TensorListSetItem,
    TensorListSplit,
    TensorListStack,
)

INT = np.int32


def stacked(scope, handle):
    return TensorListStack(scope, handle, -1, INT).numpy().tolist()


def test_edits_give_new_lists(scope):
    source = np.array([[1, 2], [3, 4]], INT)
    rows = TensorListFromTensor(scope, source, [-1])
    source[:] = 0
    pushed = TensorListPushBack(scope, rows, [5, 6])
    rest, last = TensorListPopBack(scope, rows, -1, INT)
    grown = TensorListSetItem(
        scope, rows, 3, [7, 8], resize_if_index_out_of_bounds=True
    )
    assert stacked(scope, rows) == [[1, 2], [3, 4]]
    assert (stacked(scope, rest), last.numpy().tolist()) == ([[1, 2]], [3, 4])
    assert stacked(scope, grown) == [[1, 2], [3, 4], [0, 0], [7, 8]]
    assert int(TensorListLength(scope, pushed)) == 3
    assert TensorListGetItem(scope, pushed, 2, -1, INT).numpy().tolist() == [5, 6]
    assert TensorListGather(scope, pushed, [2, 2], -1, INT).shape == (2, 2)
    assert TensorListElementShape(scope, rows, INT).numpy().tolist() == [-1]


def test_many_items_at_once(scope):
    parts = TensorListResize(
        scope, TensorListSplit(scope, [1, 2, 3], [-1], [1, 0, 2]), 4
    )
    joined, lengths = TensorListConcatV2(scope, parts, -1, [1, 0, 2, 2], INT)
    assert joined.numpy().tolist() == [1, 2, 3, 0, 0]
    assert lengths.numpy().tolist() == [1, 0, 2, 2]
    scattered = TensorListScatterV2(scope, [7, 8], [1, 1], [], -1)
    longer = TensorListScatterIntoExistingList(scope, scattered, [9], [3])
    assert (stacked(scope, scattered), stacked(scope, longer)) == ([0, 8], [0, 8, 0, 9])


def test_empty_and_unset_items(scope):
    assert TensorListStack(
        scope, EmptyTensorList(scope, [2], -1, INT), -1, INT
    ).shape == (0, 2)
    words = TensorListReserve(scope, -1, 1, ow.string)
    assert TensorListStack(scope, words, [], ow.string).numpy().tolist() == [b""]


def test_shapes_are_inferred(graph):
    scope = ow.Scope(graph)
    slots = TensorListSetItem(
        scope, TensorListReserve(scope, [-1, 3], 4, INT), 0, [[1] * 3]
    )
    assert TensorListGetItem(scope, slots, 0, [1, -1], INT).shape == (1, 3)
    assert TensorListStack(scope, slots, -1, INT, num_elements=4).shape == (4, None, 3)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (
            lambda s, t: TensorListGetItem(s, t, -1, -1, INT),
            r"index must be in \[0, 2\)",
        ),
        (lambda s, t: TensorListSetItem(s, t, 2, [1]), r"index must be in \[0, 2\)"),
        (lambda s, t: TensorListSetItem(s, t, 0, 1), r"holds shape \(None,\)"),
        (lambda s, t: TensorListPushBack(s, t, [1.0]), "holds int32, not float32"),
        (lambda s, t: TensorListStack(s, t, -1, INT), "must give every size"),
        (lambda s, t: TensorListStack(s, t, [1], INT, num_elements=3), "has 2"),
        (lambda s, t: TensorListReserve(s, [], -1, INT), "must not be negative"),
        (lambda s, t: TensorListSplit(s, [1, 2], -1, [1]), "add up to the 2 rows"),
        (lambda s, t: TensorListScatterV2(s, [1], [2], [], 2), r"in \[0, 2\)"),
        (lambda s, t: TensorListScatterV2(s, [1], [0, 1], [], 2), r"shape \(2,\)"),
        (lambda s, t: TensorListFromTensor(s, [[1]], [2]), "rows of shape"),
        (lambda s, t: TensorListLength(s, ow.RaggedValue([1])), "must hold a list"),
        (lambda s, t: TensorListPushBack(s, EmptyTensorList(s, [], 0, INT), 1), "full"),
        (
            lambda s, t: TensorListPopBack(s, EmptyTensorList(s, [], 0, INT), [], INT),
            "empty",
        ),
    ],
)
def test_misuse(scope, use, message):
    with pytest.raises(ow.InvalidArgumentError, match=message):
        use(scope, TensorListReserve(scope, [-1], 2, INT))


def test_the_older_scatter_and_concat(scope):
    items = TensorListScatter.create(scope, [[1, 2], [3, 4]], [1, 0], [2])
    joined, lengths = TensorListConcat.create(scope, items, INT)
    assert (joined.numpy().tolist(), lengths.numpy().tolist()) == ([3, 4, 1, 2], [2, 2])
