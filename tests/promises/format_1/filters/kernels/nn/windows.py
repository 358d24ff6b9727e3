import numpy as np

import opwright as ow


@ow.shape_rule("MovingSum")
def moving_sum_shape(x, *, width):
    (length,) = x.with_rank(1)
    if length is not None and length < width:
        x.refuse(f"have at least {width} elements")
    return (None if length is None else length - width + 1,)


@ow.kernel("MovingSum")
def moving_sum(x, *, width):
    return np.lib.stride_tricks.sliding_window_view(x, width).sum(axis=1)


@ow.register_gradient("MovingSum")
def moving_sum_gradient(ops, op, grad):
    width = op.attrs["width"]
    padded = ops.array.pad(grad, [[width - 1, width - 1]], 0.0)
    return [ops.nn.moving_sum(padded, width)]


@ow.composite("MovingMean")
def moving_mean(ops, x, *, width):
    return ops.nn.moving_sum(x, width) / ops.constant(width, np.float32)


@ow.kernel("Ends")
def ends(vectors, *, side, context):
    context.local["calls"] = context.local.get("calls", 0) + 1
    return [x[0 if side == "left" else -1] for x in vectors], context.local["calls"]
