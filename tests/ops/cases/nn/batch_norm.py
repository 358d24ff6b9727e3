from functools import partial

import numpy as np

from tests.ops.table import Case, Refused, normal, uniform

single = partial(normal, dtype=np.float32)
X, SOLID = single(2, 2, 3, 2), single(2, 2, 1, 3, 2)
SCALE, OFFSET, MEAN = single(2), single(2), single(2)
VARIANCE, NOTHING = uniform(0.5, 2, 2, dtype=np.float32), np.zeros(0, np.float32)
EPSILON = 0.125
PARTIAL = "TensorFlow leaves out the gradient that flows through the statistics"


def others(x, attrs):
    first = attrs.get("data_format", "NHWC").startswith("NC")
    return (0, *range(2, x.ndim)) if first else tuple(range(x.ndim - 1))


def forward(version, x, stored=(MEAN, VARIANCE), differs=PARTIAL, **attrs):
    axes, share = others(x, attrs), attrs.get("exponential_avg_factor", 1)
    if attrs.get("is_training", True):
        mean, variance = x.mean(axes), x.var(axes)
        statistics = [
            (1 - share) * MEAN + share * mean,
            (1 - share) * VARIANCE + share * x.var(axes, ddof=1),
            mean,
            variance,
        ]
    else:
        mean, variance = stored
        statistics = [mean, variance, [0, 0], [0, 0]]
    spread = partial(np.expand_dims, axis=axes)
    y = (x - spread(mean)) * spread(SCALE / np.sqrt(variance + EPSILON)) + spread(
        OFFSET
    )
    return Case(
        f"FusedBatchNorm{version}",
        *(x, SCALE, OFFSET, *stored),
        epsilon=EPSILON,
        expect=(y, *statistics, *[0] * (version == "V3")),
        differs=differs,
        **attrs,
    )


def backward(version, x, **attrs):
    axes, dy = others(x, attrs), single(*x.shape)
    spread = partial(np.expand_dims, axis=axes)
    deviation = spread(np.sqrt(x.var(axes) + EPSILON))
    standard = (x - x.mean(axes, keepdims=True)) / deviation
    kept = dy
    if attrs.get("is_training", True):
        kept = (
            dy - spread(dy.mean(axes)) - standard * spread((dy * standard).mean(axes))
        )
    of_x = kept * spread(SCALE) / deviation
    return Case(
        f"FusedBatchNormGrad{version}",
        *(dy, x, SCALE, x.mean(axes), x.var(axes), *[MEAN] * (version == "V3")),
        epsilon=EPSILON,
        expect=(of_x, (dy * standard).sum(axes), dy.sum(axes), [], []),
        **attrs,
    )


CASES = [
    # TensorFlow's gradients for scale and offset are whole, so these rows compare.
    *(
        forward(version, X, differs=None, wrt=["scale", "offset"])
        for version in ("", "V2", "V3")
    ),
    forward("V3", X, (NOTHING, NOTHING), wrt=["x", "scale"]),
    forward("V3", SOLID, exponential_avg_factor=0.25, data_format="NCDHW"),
    forward("V3", X, is_training=False, data_format="NCHW"),
    *(
        backward(version, X, wrt=["y_backprop", "scale"])
        for version in ("", "V2", "V3")
    ),
    backward("V3", SOLID, data_format="NCDHW", differs=PARTIAL),
    backward("V3", X, is_training=False, differs=PARTIAL),
    Case(
        "FusedBatchNormV2",
        *(X[:0], SCALE, OFFSET, MEAN, VARIANCE),
        expect=(X[:0], [np.nan] * 2, [np.nan] * 2, [0, 0], [0, 0]),
        order=0,
        differs="TensorFlow leaves the reserve spaces unwritten",
    ),
    Refused("FusedBatchNorm", X[0], SCALE, OFFSET, MEAN, MEAN, match="rank 4 or 5"),
    Refused("FusedBatchNormV3", X, SCALE[:1], OFFSET, MEAN, MEAN, match="of scale and"),
    Refused(
        "FusedBatchNormV3",
        *(X, SCALE, OFFSET, MEAN, NOTHING),
        is_training=False,
        match="the length of variance and the channels of x must be equal",
    ),
    Refused(
        "FusedBatchNormGradV3",
        *(X[:1], X, SCALE, MEAN, VARIANCE, MEAN),
        match="y_backprop must have the shape of x",
    ),
    Refused("FusedBatchNormGrad", X, X, SCALE, MEAN, NOTHING, match="reserve_space_2"),
]
