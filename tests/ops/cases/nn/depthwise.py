from functools import partial

from tests.ops.convolution_cases import three_cases
from tests.ops.naive_windows import convolve
from tests.ops.table import Refused, normal

OP = "DepthwiseConv2dNative"
PLAIN = {"strides": [1, 1, 1, 1], "padding": "VALID"}
X, FILTER = normal(1, 3, 3, 2), normal(2, 2, 2, 2)


def depthwise(x, filter, **attrs):
    return convolve(x, filter.reshape(*filter.shape[:2], 1, -1), **attrs)


cases = partial(
    three_cases, (OP, f"{OP}BackpropInput", f"{OP}BackpropFilter"), depthwise
)

CASES = [
    *cases((2, 4, 3, 2), (3, 2, 2, 2), strides=[1, 2, 2, 1], padding="SAME"),
    *cases(
        (1, 3, 4, 2),
        (2, 2, 3, 1),
        strides=[1, 1, 1, 2],
        dilations=[1, 1, 2, 1],
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 0, 0, 1, 0, 2, 1],
        data_format="NCHW",
        differs="TensorFlow's CPU kernels refuse this",
    ),
    *cases((1, 3, 2, 1), (2, 2, 1, 2), **PLAIN)[:1],
    Refused(OP, X, FILTER[:, :, :1], **PLAIN, match="must be equal, got 2 and 1"),
    Refused(f"{OP}BackpropInput", [1, 3, 3, 2], FILTER, X, **PLAIN, match="out_back"),
    Refused(f"{OP}BackpropFilter", X, [2, 2, 2, 2], X, **PLAIN, match="out_backprop"),
]
