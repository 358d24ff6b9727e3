from functools import partial

import numpy as np

from tests.ops.convolution_cases import three_cases
from tests.ops.naive_windows import convolve
from tests.ops.table import Case, Refused, normal

planar = partial(
    three_cases, ("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"), convolve
)
solid = partial(
    three_cases, ("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"), convolve
)
ONES = [1, 1, 1, 1]
PLAIN = {"strides": ONES, "padding": "VALID"}
X, FILTER, GRAD = normal(1, 3, 3, 2), normal(2, 2, 2, 3), normal(1, 2, 2, 3)
NO_KERNEL = "TensorFlow's CPU kernels refuse this, or its gradient"


def refused(match, x=X, filter=FILTER, **attrs):
    return Refused("Conv2D", x, filter, match=match, **PLAIN | attrs)


CASES = [
    *planar((2, 4, 3, 2), (3, 2, 2, 3), strides=[1, 2, 1, 1], padding="SAME"),
    *planar((1, 2, 3, 2), (1, 1, 2, 3), **PLAIN),
    *planar(
        (1, 2, 4, 3),
        (2, 2, 2, 2),
        strides=[1, 1, 1, 2],
        dilations=[1, 1, 2, 1],
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 0, 0, 1, 0, 3, 2],
        data_format="NCHW",
        differs=NO_KERNEL,
    ),
    *planar((1, 3, 2, 4), (2, 1, 2, 6), **PLAIN, differs=NO_KERNEL),
    *solid((1, 3, 2, 3, 2), (2, 2, 2, 2, 2), strides=[1, 2, 1, 1, 1], padding="SAME"),
    *solid(
        (1, 2, 3, 2, 2),
        (2, 1, 2, 1, 4),
        strides=[1] * 5,
        dilations=[1, 1, 2, 1, 1],
        padding="VALID",
        data_format="NCDHW",
        differs=NO_KERNEL,
    ),
    Case(
        "Conv2D",
        np.arange(1, 7, dtype=np.int32).reshape(1, 2, 3, 1),
        np.int32([1, 10]).reshape(1, 2, 1, 1),
        **PLAIN,
        expect=[[[[21], [32]], [[54], [65]]]],
    ),
    Case(
        "Conv2D",
        X,
        FILTER[:1, :1],
        strides=[1, 2, 2, 1],
        padding="SAME",
        expect=X[:, ::2, ::2] @ FILTER[0, 0],
    ),
    Case("Conv2D", X[:0], FILTER, **PLAIN, expect=np.zeros((0, 2, 2, 3)), order=1),
    Case(
        "Conv2D",
        X[:, :1],
        FILTER,
        **PLAIN,
        expect=np.zeros((1, 0, 2, 3)),
        differs="TensorFlow takes this only eagerly",
        order=1,
    ),
    Case(
        "Conv3D",
        np.arange(3.0).reshape(1, 3, 1, 1, 1) + 1,
        np.ones((1, 1, 1, 1, 1)),
        strides=[1, 3, 1, 1, 1],
        padding="SAME",
        expect=[[[[[1]]]]],
        differs="TensorFlow's plain CPU kernel shifts windows that skip elements",
    ),
    Case(
        "Conv2DBackpropInput",
        [2, 2],
        FILTER[:1, :1],
        GRAD,
        **PLAIN,
        expect=GRAD @ FILTER[0, 0].T,
    ),
    refused("input must have rank 4", X[0]),
    refused("strides must hold 4 positive numbers", strides=[1, 0, 1, 1]),
    refused("dilations must hold 4 positive numbers", dilations=[1, 1]),
    refused("strides must be 1 for the batch and the channels", strides=[2, 1, 1, 1]),
    refused("must be a multiple of the 2 that the filter takes", normal(1, 3, 3, 3)),
    refused("must be a multiple of the 2 groups, got 3", normal(1, 3, 3, 4)),
    refused("filter must not be empty", filter=FILTER[:0]),
    refused("filter must take a channel", filter=FILTER[:, :, :0]),
    refused("spans 6 elements meets an axis of 3", dilations=[1, 5, 1, 1]),
    refused("must be empty unless padding is EXPLICIT", explicit_paddings=[0] * 8),
    refused(
        "must span under",
        filter=normal(3, 1, 2, 1),
        padding="SAME",
        dilations=[1, 2**62, 1, 1],
    ),
    refused("must hold 8 numbers", padding="EXPLICIT"),
    refused("must be 0 for the batch", padding="EXPLICIT", explicit_paddings=[1] * 8),
    refused(
        "GiB",
        padding="SAME",
        dilations=[1, 2**40, 1, 1],
        error="ResourceExhaustedError",
    ),
    Refused(
        "Conv2DBackpropInput",
        [1, 4, 3, 2],
        FILTER,
        GRAD,
        **PLAIN,
        match=r"out_backprop must have shape \(1, 3, 2, 3\)",
    ),
    Refused(
        "Conv2DBackpropFilter",
        X,
        [2, -2, 2, 3],
        GRAD,
        **PLAIN,
        match="filter_sizes must hold no negative size",
    ),
    Refused(
        "Conv3D",
        X[None],
        normal(1, 1, 1, 3, 1),
        strides=[1] * 5,
        padding="SAME",
        match="must be a multiple of the 3",
    ),
]
CANCELS = ["Conv2D", "Conv3DBackpropInputV2"]
