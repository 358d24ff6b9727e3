"""Rectangles of whole pixels: outlining them, and cutting them out."""

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.kernels.image._sampling import image_dims
from opwright.runtime.values.errors import require

# Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia, in halves.
_PALETTE = (
    "2202",
    "0022",
    "2002",
    "0202",
    "1012",
    "1102",
    "1002",
    "0012",
    "0222",
    "2022",
)
_NOISES = ("uniform", "gaussian", "zero")
# Positions are clipped to this, which is outside any image and fits an integer.
_FAR = 2.0**40

no_gradient("DrawBoundingBoxesV2", "ExtractGlimpseV2")


def _whole(positions: Array, name: str) -> Array:
    require(not np.isnan(positions).any(), f"{name} must hold no NaN")
    return np.asarray(positions.clip(-_FAR, _FAR), np.int64)


@shape_rule("DrawBoundingBoxesV2")
def _drawn_shape(images: Spec, boxes: Spec, colors: Spec) -> Shape:
    batch, height, width, channels = images.with_rank(4)
    if channels not in (1, 3, 4, None):
        images.refuse("have 1, 3 or 4 channels")
    if colors.size and (colors.with_rank(2)[1] or 0) < (channels or 0):
        colors.refuse(f"have a column for each of the {channels} channels")
    return boxes.with_shape((batch, None, 4))[0], height, width, channels


@kernel("DrawBoundingBoxesV2")
def _draw(images: Array, boxes: Array, colors: Array) -> Array:
    _, height, width, channels = images.shape
    if not (images.size and boxes.size):
        return images
    if not colors.size:
        palette = np.array([list(map(int, color)) for color in _PALETTE]) / 2
        colors = palette if channels > 1 else np.ones((1, 1))
    corners = _whole(boxes * np.array([height - 1, width - 1] * 2, np.float32), "boxes")
    canvas = images.copy()
    for image, outlines in zip(canvas, corners.tolist(), strict=True):
        for number, (top, left, bottom, right) in enumerate(outlines):
            if max(top, 0) > bottom or max(left, 0) > right:
                continue
            color = colors[number % len(colors), :channels]
            rows = [y for y in (top, bottom) if 0 <= y < height]
            columns = [x for x in (left, right) if 0 <= x < width]
            image[rows, max(left, 0) : right + 1] = color
            image[max(top, 0) : bottom + 1, columns] = color
    return canvas


@shape_rule("ExtractGlimpseV2")
def _glimpse_shape(
    input: Spec, size: Spec, offsets: Spec, *, uniform_noise: bool, noise: str
) -> Shape:
    allowed = _NOISES[:1] if uniform_noise else _NOISES
    require(
        noise in (*allowed, ""),
        f"noise must be {' or '.join(allowed)} while uniform_noise is "
        f"{uniform_noise}, got {noise!r}",
    )
    batch, _, _, channels = image_dims(input)
    size.with_shape((2,))
    sizes = (None, None) if size.size is None else size.as_shape()
    return offsets.with_shape((batch, 2))[0], *sizes, channels


def _noise(images: Array, shape: tuple[int, ...], kind: str) -> Array:
    """Values like those of each image's channels, the same on every run."""
    random = np.random.default_rng(0)
    low, high, mean, spread = (
        measure(images, (1, 2), keepdims=True)
        for measure in (np.min, np.max, np.mean, np.std)
    )
    if kind == "uniform":
        return np.asarray(low + (high - low) * random.random(shape, np.float32))
    values = mean + spread * random.standard_normal(shape, np.float32)
    return np.asarray(values.clip(low, high))


@kernel("ExtractGlimpseV2")
def _glimpse(
    input: Array,
    size: Array,
    offsets: Array,
    *,
    centered: bool,
    normalized: bool,
    uniform_noise: bool,
    noise: str,
) -> Array:
    if not (len(input) and input.shape[3] and size.all()):
        return np.zeros((len(input), *size, input.shape[3]), np.float32)
    extent = np.array(input.shape[1:3], np.float32)
    corners = offsets * extent if normalized else offsets
    if centered and normalized:
        corners = corners / 2 + extent / 2 - size.astype(np.float32) / 2
    elif centered:
        corners = corners + extent / 2
    top, left = _whole(corners, "offsets").T[..., None, None]
    y, x = top + np.arange(size[0])[:, None], left + np.arange(size[1])
    rows, columns = y.clip(0, input.shape[1] - 1), x.clip(0, input.shape[2] - 1)
    glimpses = input[np.arange(len(input))[:, None, None], rows, columns]
    inside = ((rows == y) & (columns == x))[..., None]
    if noise == "zero" or inside.all():
        return np.where(inside, glimpses, 0)
    kind = noise or ("uniform" if uniform_noise else "gaussian")
    return np.where(inside, glimpses, _noise(input, glimpses.shape, kind))
