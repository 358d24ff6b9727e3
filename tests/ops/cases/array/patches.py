import numpy as np

from tests.ops.naive_windows import slide
from tests.ops.table import Case, Refused, normal

IMAGE, VOLUME = "ExtractImagePatches", "ExtractVolumePatches"
PLAIN = {
    "ksizes": [1, 2, 2, 1],
    "strides": [1] * 4,
    "rates": [1] * 4,
    "padding": "SAME",
}


def case(op, x, **attrs):
    window = attrs["ksizes"]
    shape, reads = slide(
        x.shape, window, attrs["strides"], attrs["padding"], attrs.get("rates")
    )
    patches = np.zeros((*shape[:-1], *window[1:-1], shape[-1]), x.dtype)
    for output, offset, at in reads:
        patches[(*output[:-1], *offset[1:-1], output[-1])] = x[at]
    depth = np.prod(window) * shape[-1]
    return Case(op, x, **attrs, expect=patches.reshape(*shape[:-1], depth))


CASES = [
    case(IMAGE, normal(2, 4, 3, 2), **PLAIN | {"strides": [1, 2, 1, 1]}),
    case(
        IMAGE,
        normal(1, 4, 3, 1, dtype=np.complex128),
        **PLAIN | {"rates": [1, 2, 1, 1], "padding": "VALID"},
    ),
    case(IMAGE, normal(0, 2, 2, 1), **PLAIN),
    case(
        VOLUME,
        normal(2, 3, 2, 3, 2),
        ksizes=[1, 2, 1, 2, 1],
        strides=[1, 2, 1, 1, 1],
        padding="SAME",
    ),
    Refused(IMAGE, normal(2, 2, 1), **PLAIN, match="images must have rank 4"),
    Refused(
        IMAGE,
        normal(1, 2, 2, 2),
        **PLAIN | {"ksizes": [1, 1, 1, 2]},
        match="ksizes must be 1 for the batch and the channels",
    ),
    Refused(
        VOLUME,
        normal(1, 1, 1, 1, 1),
        ksizes=[1, 3, 1, 1, 1],
        strides=[1] * 5,
        padding="VALID",
        match="a window must fit",
    ),
]
