import numpy as np

from tests.ops.table import Case, Refused, normal

X = normal(2, 3, 2)
V = np.array([1.0, 2.0, 3.0, 4.0])
NONE = np.zeros(0, np.int32)
UPDATE = "TensorStridedSliceUpdate"

CASES = [
    Case("Slice", X, [1, 1, 0], [1, -1, 2], expect=X[1:, 1:]),
    Case("Slice", V, [4], [-1], expect=V[:0]),
    Case("Slice", V[0], NONE, NONE, expect=1),
    Refused("Slice", V, [3], [2], match="within axis 0, of size 4"),
    Refused("Slice", V, [-1], [1], match="got begin -1"),
    Refused("Slice", V, [0], [-2], match="size -2"),
    Refused("Slice", X, [0], [1], match=r"begin must have shape \(3,\)"),
    Case("StridedSlice", X, [0, 2], [9, -9], [1, -2], expect=X[:, ::-2]),
    Case("StridedSlice", V, [3], [1], [1], expect=V[:0]),
    Case("StridedSlice", V, [1], [1], [-1], end_mask=1, expect=[2, 1]),
    Case("StridedSlice", V, [-1], [0], [1], shrink_axis_mask=1, expect=4),
    Case("StridedSlice", V[0], [0], [0], [1], new_axis_mask=1, expect=[1]),
    Case(
        "StridedSlice",
        X,
        [1, 0, 0, 1],
        [1, 0, 0, 2],
        [1, 1, 1, 1],
        begin_mask=0b0001,
        new_axis_mask=0b0010,
        ellipsis_mask=0b0100,
        shrink_axis_mask=0b1000,
        expect=X[:1, None, ..., 1],
    ),
    Case("StridedSlice", ["a", "b"], [1], [2], [1], shrink_axis_mask=1, expect=b"b"),
    Case(
        "StridedSlice",
        V,
        *np.int16([[1], [3], [1]]),
        expect=[2, 3],
        differs="no gradient for int16 bounds",
    ),
    Refused("StridedSlice", V, [0], [1], [0], match="strides must hold no 0"),
    Refused("StridedSlice", V, [0], [1, 1], [1], match=r"end must have shape \(1,\)"),
    Refused("StridedSlice", V, [0, 0], [1, 1], [1, 1], match="2 indices"),
    Refused("StridedSlice", V, [4], [5], [1], shrink_axis_mask=1, match="got 4"),
    Refused("StridedSlice", V, [1], [0], [-1], shrink_axis_mask=1, match="positive"),
    Refused("StridedSlice", X, *[[1, 1]] * 3, ellipsis_mask=3, match="one bit"),
    Case("StridedSliceGrad", [5], [4], [0], [-2], V[:2], expect=[0, 0, 2, 0, 1]),
    Case(
        "StridedSliceGrad",
        *([2, 2], [1], [2], [1], V[:2]),
        shrink_axis_mask=1,
        expect=[[0, 0], [1, 2]],
    ),
    Refused("StridedSliceGrad", [5], [0], [2], [1], V, match=r"dy must have shape \(2"),
    Case(UPDATE, V, [3], [0], [-2], np.array([8.0, 9.0]), expect=[1, 9, 3, 8]),
    Case(UPDATE, V, [2], [0], [1], V[0], end_mask=1, expect=[1, 2, 1, 1]),
    Case(
        UPDATE,
        *(V, [0], [2], [1], V[None, 2:]),
        expect=[3, 4, 3, 4],
        differs="its gradient fails when the value has more axes than the slice",
    ),
    Refused(UPDATE, V, [0], [3], [1], V[:2], match="value must broadcast"),
    Case(
        "XlaDynamicUpdateSlice",
        np.zeros((2, 3)),
        np.array([[1.0, 2.0]]),
        [-4, 2],
        expect=[[0, 1, 2], [0, 0, 0]],
        differs="it runs only under XLA",
    ),
    Case("XlaDynamicUpdateSlice", 1.0, 2.0, np.int32([]), expect=2, differs="as above"),
    Refused("XlaDynamicUpdateSlice", [1], [1, 2], [0], match="fit into input"),
    Refused("XlaDynamicUpdateSlice", [1], [1], [0, 0], match="indices must have"),
]
