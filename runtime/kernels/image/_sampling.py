"""What the ops that resample a batch of images share."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from opwright import Spec
from opwright.authoring import Array
from opwright.runtime.compute.compiled import compiled, may_run_generated_code
from opwright.runtime.compute.precision import widened
from opwright.runtime.compute.threads import in_parallel
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits
from opwright.runtime.values.shapes import Dims

# Elements of the result from which the compiled loop is used; see docs/compiler.md.
COMPILED_FROM = 100_000
_TABLE_WIDTH = 32

# For each new pixel, a row of old pixels and a row of their weights.
Taps: TypeAlias = tuple[Array, Array]


def image_dims(images: Spec) -> Dims:
    """The shape of a batch of images, none of which may be empty."""
    dims = images.with_rank(4)
    if 0 in dims[1:3]:
        images.refuse("have a height and a width of 1 or more")
    return dims


def height_and_width(size: Spec) -> Dims:
    """The two positive sizes that `size` holds."""
    size.with_shape((2,))
    sizes = (None, None) if size.size is None else size.as_ints()
    require(
        all(each is None or each > 0 for each in sizes),
        f"{size.name} must be positive, got {list(sizes)}",
    )
    # Tables of positions and weights are built even if the batch is empty.
    require_fits((max(each or 0 for each in sizes), _TABLE_WIDTH), np.float64)
    return sizes


def nearest(positions: Array) -> Array:
    """Rounds positions that are not negative, with ties going up."""
    whole = np.floor(positions)
    rounded: Array = whole + (positions - whole >= 0.5)
    return rounded


def pick(images: Array, sources: Array, rows: Array, columns: Array) -> Array:
    """For each of the images `sources`, a grid of its pixels, as float32."""
    batch, height, width, channels = images.shape
    lines = sources[:, None].astype(np.intp) * height + rows.astype(np.intp)
    cells = lines[:, :, None] * width + columns.astype(np.intp)[:, None]
    pixels = images.reshape(batch * height * width, channels)
    return np.asarray(pixels.take(cells, 0), np.float32)


def interpolate(images: Array, sources: Array, y: Array, x: Array) -> Array:
    """For each of the images `sources`, a grid of bilinear samples, as float32.

    `y` and `x` hold a row of positions for each; those outside take the edge's value.
    """
    top, bottom, down = _neighbours(y, images.shape[1])
    left, right, across = _neighbours(x, images.shape[2])
    shape = (len(sources), y.shape[1], x.shape[1], images.shape[3])
    if np.prod(shape) >= COMPILED_FROM and may_run_generated_code():
        result = np.empty(shape, np.float32)
        images, sources = np.ascontiguousarray(widened(images)), sources.astype(np.intp)
        taps = (top, bottom, down), (left, right, across)
        in_parallel(_interpolate_rows, top.size, result, images, sources, *taps)
        return result

    def between_columns(rows: Array) -> Array:
        start, end = (pick(images, sources, rows, each) for each in (left, right))
        blended: Array = start + (end - start) * across[:, None, :, None]
        return blended

    upper, lower = between_columns(top), between_columns(bottom)
    blended: Array = upper + (lower - upper) * down[:, :, None, None]
    return blended


def _neighbours(positions: Array, size: int) -> tuple[Array, Array, Array]:
    """The pixels before and after each position, and how far it is from the first."""
    before, after = (
        whole(positions).astype(np.intp).clip(0, size - 1).astype(np.uintp)
        for whole in (np.floor, np.ceil)
    )
    return before, after, positions - np.floor(positions)


@compiled()
def _interpolate_rows(
    start: int,
    stop: int,
    result: Array,
    images: Array,
    sources: Array,
    rows: tuple[Array, Array, Array],
    columns: tuple[Array, Array, Array],
) -> None:
    (top, bottom, down), (left, right, across) = rows, columns
    _, height, width, channels = result.shape
    for line in range(start, stop):
        n, y = divmod(line, height)
        above, below = images[sources[n], top[n, y]], images[sources[n], bottom[n, y]]
        target, y_fraction = result[n, y], down[n, y]
        for x in range(width):
            first, second, x_fraction = left[n, x], right[n, x], across[n, x]
            for channel in range(channels):
                upper = np.float32(above[first, channel])
                lower = np.float32(below[first, channel])
                upper += (np.float32(above[second, channel]) - upper) * x_fraction
                lower += (np.float32(below[second, channel]) - lower) * x_fraction
                target[x, channel] = upper + (lower - upper) * y_fraction


def resample(
    images: Array, taps: Iterable[Taps], old: Iterable[int], transpose: bool = False
) -> Array:
    """Multiplies the height and the width by a sparse matrix of weights each."""
    from scipy.sparse import csr_array

    for place, (pixels, weights), size in zip((1, 2), taps, old, strict=True):
        used = np.nonzero(weights)
        entries = weights[used].astype(images.dtype), (used[0], pixels[used])
        matrix: Any = csr_array(entries, shape=(len(weights), size))
        matrix = matrix.T if transpose else matrix
        lines = np.moveaxis(images, place, 0)
        shape = (matrix.shape[0], *lines.shape[1:])
        require_fits(shape, images.dtype)
        resampled = matrix @ lines.reshape(len(lines), lines[0].size)
        images = np.moveaxis(resampled.reshape(shape), 0, place)
    return np.ascontiguousarray(images)
