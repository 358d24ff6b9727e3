import numpy as np

from tests.ops.table import Case, Refused, normal

NONE = np.zeros(0, np.int32)

CASES = [
    Case("Shape", normal(2, 0, 3), expect=[2, 0, 3]),
    Case("Shape", "a", out_type=np.int64, expect=NONE),
    Refused("Shape", np.zeros((2**31, 0)), match="does not fit in int32"),
    Case("ShapeN", [normal(2, 3), normal()], expect=([2, 3], NONE)),
    Case("Rank", normal(2, 1, 3), expect=3),
    Case("Size", normal(2, 1, 3), expect=6),
    Case("Size", normal(), out_type=np.int64, expect=1),
    Case("Reshape", normal(2, 3), [3, -1], expect=lambda x, _: x.reshape(3, 2)),
    Case("Reshape", normal(1, 1), NONE, expect=lambda x, _: x[0, 0]),
    Case("Reshape", normal(0, 6), [0, -1, 2], expect=np.zeros((0, 3, 2))),
    Case("Reshape", normal(0, 6), [-1, 4], expect=np.zeros((0, 4))),
    Refused("Reshape", normal(2, 3), [4, -1], match="6 elements"),
    Refused("Reshape", normal(2, 3), [5], match=r"do not make shape \[5\]"),
    Refused("Reshape", normal(2, 3), [-1, -1], match="at most one -1"),
    Refused("Reshape", normal(2, 3), [-2, -3], match="must hold sizes"),
    Case("ExpandDims", normal(2, 3), 1, expect=lambda x, _: x[:, None]),
    Case("ExpandDims", normal(2), [-1], expect=lambda x, _: x[:, None]),
    Case("ExpandDims", normal(), 0, expect=lambda x, _: x[None]),
    Refused("ExpandDims", normal(2), 2, match=r"dim must be in \[-2, 2\)"),
    Refused("ExpandDims", normal(2), [0, 1], match="dim must hold one value"),
    Case("Squeeze", normal(1, 2, 1), expect=lambda x: x[0, :, 0]),
    Case("Squeeze", normal(1, 2, 1), squeeze_dims=[-1, 2], expect=lambda x: x[..., 0]),
    Refused("Squeeze", normal(1, 2), squeeze_dims=[1], match="size 1 along axis 1"),
    Refused("Squeeze", normal(1), squeeze_dims=[1], match="squeeze_dims must be in"),
    Case("Bitcast", np.zeros((1, 2)), type=np.int64, expect=[[0, 0]]),
    Case("Bitcast", np.float32(1), type=np.int32, expect=0x3F800000),
    Case("Bitcast", np.int16([258, -1]), type=np.uint8, expect=[[2, 1], [255, 255]]),
    Case("Bitcast", np.uint8([[2, 1], [0, 1]]), type=np.int16, expect=[258, 256]),
    Case("Bitcast", normal(0), type=np.int32, expect=np.zeros((0, 2))),
    Refused("Bitcast", np.uint8([1, 2, 3]), type=np.int16, match="last size of 2"),
    Case("ToBool", np.zeros(2), expect=True),
    *(Case("ToBool", x, expect=False) for x in (0, 0.0, "", False, normal(2, 0))),
    *(Case("ToBool", x, expect=True) for x in (-1, np.nan, "0")),
]
REFUSED_DTYPES = {
    "Bitcast": {"T": ["int8", "uint8", "int16", "uint16", "float16", "bfloat16"]}
}
