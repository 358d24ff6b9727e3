import numpy as np

import opwright as ow
from tests.ops.records import example, sequence_example
from tests.ops.table import Case, Refused

NONE = np.array([], object)
REQUIRED = np.int64([])
FULL = example(n=[1, 2, 3, 4], r=[1, 2, 3, 4], x=[0.5], s=[b"a\0", b""], unused=[9])
SHORT = example(n=[5, 6], r=[5, 6], x=None, s=bytes)


def v2(kind, records, sparse=(), dense=(), ragged=(), names=NONE, **options):
    """Each feature is a key, then a dtype or else a shape and a default."""
    keys = [np.array([f[0] for f in form], object) for form in (sparse, dense, ragged)]
    attrs = {
        "num_sparse": len(sparse),
        "sparse_types": [dtype for _, dtype in sparse],
        "dense_shapes": [shape for _, shape, _ in dense],
        "ragged_value_types": [dtype for _, dtype in ragged],
        "ragged_split_types": [np.int32] * len(ragged),
    }
    defaults = [default for _, _, default in dense]
    return kind("ParseExampleV2", records, names, *keys, defaults, **attrs | options)


def sequences(kind, records, context=(), lists=(), may_lack=True, step=(2,), **options):
    """Asks for each key of `context` and `lists` as int64, in all three forms."""
    longs = [np.int64] * len(context), [np.int64] * len(lists)
    return kind(
        "ParseSequenceExampleV2",
        records,
        NONE,
        *(np.array([key + form for key in context], object) for form in "sdr"),
        *(np.array([key + form for key in lists], object) for form in "sdr"),
        np.full(len(lists), may_lack),
        [np.int64([-1])] * len(context),
        Ncontext_sparse=len(context),
        context_sparse_types=longs[0],
        context_ragged_value_types=longs[0],
        context_ragged_split_types=longs[0],
        context_dense_shapes=[[1]] * len(context),
        Nfeature_list_sparse=len(lists),
        Nfeature_list_dense=len(lists),
        feature_list_dense_types=longs[1],
        feature_list_sparse_types=longs[1],
        feature_list_ragged_value_types=longs[1],
        feature_list_ragged_split_types=[np.int32] * len(lists),
        feature_list_dense_shapes=[step] * len(lists),
        **options,
    )


def thrice(**features):
    """TensorFlow gives a key in one form only: sparse, dense or ragged."""
    return {key + form: value for key, value in features.items() for form in "sdr"}


TWO_STEPS = sequence_example(
    thrice(c=[7]), **thrice(n=[[1, 2], [3, 4]], w=[[b"x"], None, bytes])
)
ONE_STEP = sequence_example({}, **thrice(n=[[5, 6]]))

CASES = [
    v2(
        Case,
        [FULL, b"", SHORT],
        sparse=[("s", ow.string)],
        dense=[("x", [], np.float32(-1)), ("n", [None, 2], np.int64(9))],
        ragged=[("r", np.int64)],
        expect=(
            *([[0, 0], [0, 1]], [b"a\0", b""], [3, 2]),
            [0.5, -1, -1],
            [[[1, 2], [3, 4]], [[9, 9], [9, 9]], [[5, 6], [9, 9]]],
            *([1, 2, 3, 4, 5, 6], [0, 4, 4, 6]),
        ),
    ),
    v2(
        Case,
        FULL,
        sparse=[("x", np.float32)],
        dense=[("n", [2, 2], REQUIRED), ("s", [None], b"-"), ("t", [1], [b"\0"])],
        ragged=[("r", np.int64)],
        expect=(
            *([[0]], [0.5], [1]),
            *([[1, 2], [3, 4]], [b"a\0", b""], [b"\0"]),
            *([1, 2, 3, 4], []),
        ),
    ),
    v2(
        Case,
        NONE,
        sparse=[("s", ow.string)],
        dense=[("n", [2], REQUIRED), ("x", [None], np.float32(0))],
        ragged=[("r", np.int64)],
        expect=(..., [], [0, 0], np.zeros((0, 2)), np.zeros((0, 0)), [], [0]),
    ),
    # Joined records are one, in which the later feature counts.
    v2(Case, [FULL + SHORT], dense=[("n", [2], REQUIRED)], expect=[[5, 6]]),
    v2(Refused, [b"", FULL[:-1]], match="record 1 is not a serialized Example"),
    v2(
        Refused,
        [b"", FULL],
        ragged=[("x", np.int64)],
        names=["first", "second"],
        match="feature 'x' of record 'second' must be int64, got float32",
    ),
    v2(Refused, [FULL], dense=[("n", [3], REQUIRED)], match="have 3 values, got 4"),
    v2(Refused, [SHORT], dense=[("s", [], b"")], match="have 1 values, got 0"),
    v2(Refused, FULL, dense=[("n", [None, 3], np.int64(0))], match="multiple of 3"),
    v2(Refused, [FULL, b""], dense=[("n", [4], REQUIRED)], match="1 is missing"),
    v2(Refused, FULL, dense=[("n", [4], np.int64([1]))], match=r"shape \(4,\)"),
    v2(Refused, FULL, dense=[("n", [None], REQUIRED)], match="one value to pad"),
    v2(Refused, FULL, dense=[("n", [2, None], REQUIRED)], match="only its first size"),
    v2(Refused, FULL, num_sparse=1, match="number of features must agree"),
    v2(Refused, [FULL], names=["a", "b"], match="hold 1 names"),
    v2(Refused, [[FULL]], match="rank 1 or less"),
    Case(
        "ParseExample",
        [SHORT, FULL],
        ["short", "full"],
        ["n"],
        ["x"],
        [np.float32([2])],
        sparse_types=[np.int64],
        dense_shapes=[[1]],
        expect=(..., [5, 6, 1, 2, 3, 4], [2, 4], [[2], [0.5]]),
    ),
    Refused(
        "ParseExample",
        *(FULL, NONE, [], [], []),
        sparse_types=[],
        dense_shapes=[],
        match="serialized must have rank 1",
    ),
    Case(
        "ParseSingleExample",
        FULL,
        [np.float32([])],
        num_sparse=2,
        sparse_keys=["n", "absent"],
        dense_keys=["x"],
        sparse_types=[np.int64, ow.string],
        dense_shapes=[[]],
        expect=([[0], [1], [2], [3]], np.zeros((0, 1)), ..., [], [4], [0], 0.5),
    ),
    sequences(
        Case,
        [TWO_STEPS, b"", ONE_STEP],
        ["c"],
        ["n"],
        expect=(
            *([[0, 0]], [7], [3, 1], [[7], [-1], [-1]], [7], [0, 1, 1, 1]),
            [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [2, 0, 0], [2, 0, 1]],
            *([1, 2, 3, 4, 5, 6], [3, 2, 2]),
            [[[1, 2], [3, 4]], [[0, 0], [0, 0]], [[5, 6], [0, 0]]],
            *([2, 0, 1], [1, 2, 3, 4, 5, 6], [0, 2, 2, 3], [0, 2, 4, 6]),
        ),
    ),
    sequences(
        Case,
        TWO_STEPS,
        ["c"],
        ["n"],
        expect=(
            *([[0]], [7], [1], [7], [7], [0, 1]),
            *([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 2, 3, 4], [2, 2]),
            *([[1, 2], [3, 4]], 2, [1, 2, 3, 4], [0, 2], [0, 2, 4]),
        ),
        differs="its row splits for a scalar are a bare 0",
    ),
    Case(
        "ParseSequenceExampleV2",
        *(TWO_STEPS, NONE, NONE, NONE, NONE, ["ws"], ["nd"], NONE, [False], []),
        Nfeature_list_sparse=1,
        Nfeature_list_dense=1,
        feature_list_sparse_types=[ow.string],
        feature_list_dense_types=[np.int64],
        feature_list_dense_shapes=[[1, 2]],
        expect=([[0, 0]], [b"x"], [3, 1], [[[1, 2]], [[3, 4]]], 2),
    ),
    sequences(Case, NONE, ["c"], ["n"]),
    Case(
        "ParseSequenceExampleV2",
        *([TWO_STEPS], NONE, NONE, NONE, NONE, ["ws"], NONE, ["wr"], np.bool([]), []),
        Nfeature_list_sparse=1,
        feature_list_sparse_types=[ow.string],
        feature_list_ragged_value_types=[ow.string],
        feature_list_ragged_split_types=[np.int64],
        expect=([[0, 0, 0]], [b"x"], [1, 3, 1], [b"x"], [0, 3], [0, 1, 1, 1]),
    ),
    sequences(Refused, [b"\xff"], match="not a serialized SequenceExample"),
    sequences(Refused, [ONE_STEP, b""], [], ["n"], False, match="record 1 is missing"),
    sequences(Refused, [b"", TWO_STEPS], [], ["w"], match="step 0 .* 1 must be int64"),
    sequences(Refused, ONE_STEP, [], ["n"], step=[3], match="3 values, got 2"),
    sequences(Refused, ONE_STEP, [], ["n"], step=[None], match="fully known"),
]
