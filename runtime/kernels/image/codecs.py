"""Images to and from the bytes of their files."""

import io
import math
import struct
import zlib
from typing import Any

import numpy as np

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, stops_gradient
from opwright.runtime.kernels.image._files import (
    ANIMATED,
    ImageFile,
    JpegOptions,
)
from opwright.runtime.kernels.image._packages import pillow
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require

_STILL = ("DecodeJpeg", "DecodePng", "DecodeBmp")
_DCT_METHODS = ("", "INTEGER_FAST", "INTEGER_ACCURATE")
_GRAY_WEIGHTS = np.array([9797, 19234, 3737], np.uint32)  # in 32,768ths
_JPEG_CHANNELS = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}
_WINDOW = "crop_window must be a rectangle inside the image"
_MAX_JPEG_SIDE = 65_500
_PNG_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels

stops_gradient("DecodeAndCropJpeg")
stops_gradient(*_STILL, "DecodeImage", "DecodeGif", "EncodeJpeg", "EncodePng")


def _image_shape(contents: Spec, channels: int) -> Shape:
    contents.with_rank(0)
    require(channels in (0, 1, 3, 4), f"channels must be 0, 1, 3 or 4, got {channels}")
    return None, None, channels or None


@shape_rule(*_STILL)
def _still_shape(contents: Spec, *, channels: int, **attrs: Any) -> Shape:
    ratio, method = attrs.get("ratio", 1), attrs.get("dct_method", "")
    require(ratio in (1, 2, 4, 8), f"ratio must be 1, 2, 4 or 8, got {ratio}")
    require(
        method in _DCT_METHODS,
        f"dct_method must be one of {list(_DCT_METHODS)}, got {method!r}",
    )
    return _image_shape(contents, channels)


@shape_rule("DecodeAndCropJpeg")
def _cropped_shape(contents: Spec, crop_window: Spec, **attrs: Any) -> Shape:
    _still_shape(contents, **attrs)
    crop_window.with_shape((4,))
    *starts, height, width = (
        [None] * 4 if crop_window.shape is None else crop_window.partial.tolist()
    )
    if any((x or 0) < 0 for x in starts) or any(
        x is not None and x <= 0 for x in (height, width)
    ):
        raise InvalidArgumentError(f"{_WINDOW}, got {[*starts, height, width]}")
    return height, width, attrs["channels"] or None


@shape_rule("DecodeImage")
def _any_shape(contents: Spec, *, channels: int, expand_animations: bool) -> Shape:
    shape = _image_shape(contents, channels)
    return None if expand_animations else shape


@shape_rule("DecodeGif")
def _gif_shape(contents: Spec) -> Shape:
    contents.with_rank(0)
    return None, None, None, 3


@kernel(*_STILL)
def _decode_still(contents: Array, *, channels: int, **attrs: Any) -> Array:
    dtype = attrs.pop("dtype", np.uint8)
    file = ImageFile(contents.item(), np.dtype(dtype).itemsize)
    frames = _decoded(file, channels, dtype, jpeg=JpegOptions(**attrs))
    require(
        len(frames) == 1,
        f"contents has {len(frames)} frames; use DecodeGif or DecodeImage",
    )
    return frames[0, ...]


@kernel("DecodeAndCropJpeg")
def _decode_and_crop(contents: Array, crop_window: Array, **attrs: Any) -> Array:
    image = _decode_still(contents, **attrs)
    top, left, height, width = crop_window.tolist()
    require(
        top + height <= image.shape[0] and left + width <= image.shape[1],
        f"{_WINDOW} of shape {image.shape[:2]}, got {crop_window.tolist()}",
    )
    return image[top : top + height, left : left + width].copy()


@kernel("DecodeImage")
def _decode_any(
    contents: Array, *, channels: int, dtype: DType, expand_animations: bool
) -> Array:
    file = ImageFile(contents.item(), np.dtype(dtype).itemsize)
    frames = _decoded(file, channels, dtype, first_only=not expand_animations)
    return frames if expand_animations and file.format in ANIMATED else frames[0, ...]


@kernel("DecodeGif")
def _decode_gif(contents: Array) -> Array:
    return _decoded(ImageFile(contents.item(), 1), 3, np.uint8)


def _decoded(
    file: ImageFile,
    channels: int,
    dtype: DType,
    first_only: bool = False,
    jpeg: JpegOptions | None = None,
) -> Array:
    frames = file.frames(first_only, channels == 1, jpeg or JpegOptions())
    if channels == 1 and frames.shape[-1] >= 3:
        frames = _gray(frames[..., :3], file.gamma(), dtype)
    elif channels not in (0, frames.shape[-1]):
        hidden = file.transparent_color() if channels == 4 else None
        frames = _with_channels(frames, channels, hidden)
    if frames.dtype == dtype:
        return frames
    if dtype is np.uint8:
        return (frames >> 8).astype(dtype)
    if dtype is np.uint16:  # TensorFlow fills the low byte only for PNG
        return frames * np.uint16(257 if file.format == "Png" else 256)
    return frames / np.float32(np.iinfo(frames.dtype).max)


def _gray(color: Array, gamma: float | None, dtype: DType) -> Array:
    """Mixes colours as libpng does: as linear light, if the file states its gamma."""
    is_deep = color.dtype == np.uint16
    if not gamma or abs(gamma - 1) <= 0.05:
        gray: Array = (color @ _GRAY_WEIGHTS[:, None] + 2**14 * is_deep) >> 15
        return gray.astype(color.dtype)
    top = np.iinfo(color.dtype).max
    dropped = 5 if is_deep and dtype is np.uint8 else 0  # as in libpng's tables

    def power(values: Array, exponent: float) -> Array:
        levels = np.linspace(0, 1, (top >> dropped) + 1) ** exponent
        table: Array = np.floor(top * levels + 0.5).astype(color.dtype)
        powers: Array = table[values >> dropped]
        return powers

    inverse = round(1 / gamma, 5)
    light = (power(color, inverse) @ _GRAY_WEIGHTS[:, None] + 2**14) >> 15
    is_gray = (color == color[..., :1]).all(axis=-1, keepdims=True)
    kept = color[..., :1]
    if dropped:  # libpng rounds these to 8 bits, where it truncates the others
        bounds = ((np.arange(255) * 257 + 128) * (top >> dropped) + 2**15) // top
        kept = (np.searchsorted(bounds, kept >> dropped) * 257).astype(color.dtype)
    return np.where(is_gray, kept, power(light, round(1 / inverse, 5)))


def _with_channels(pixels: Array, channels: int, hidden: Array | None) -> Array:
    """Adds or drops channels. Pixels of the colour `hidden` become transparent."""
    color, alpha = np.split(pixels, [3 if pixels.shape[-1] >= 3 else 1], axis=-1)
    result = np.full(
        (*pixels.shape[:-1], channels), np.iinfo(pixels.dtype).max, pixels.dtype
    )
    result[..., :3] = color
    if channels == 4 and alpha.size:
        result[..., 3:] = alpha
    elif hidden is not None:
        result[(color == hidden).all(axis=-1), 3] = 0
    return result


@shape_rule("EncodeJpeg")
def _jpeg_shape(image: Spec, *, format: str, quality: int, **attrs: Any) -> Shape:
    *sides, channels = image.with_rank(3)
    if channels not in (None, *_JPEG_CHANNELS[format]):
        image.refuse(f"have {' or '.join(map(str, _JPEG_CHANNELS[format]))} channels")
    if not all(side is None or 0 < side <= _MAX_JPEG_SIDE for side in sides):
        image.refuse(f"have sides from 1 to {_MAX_JPEG_SIDE}")
    require(0 <= quality <= 100, f"quality must be from 0 to 100, got {quality}")
    for name in ("x_density", "y_density"):
        density = attrs[name]
        require(0 <= density < 2**16, f"{name} must be from 0 to 65535, got {density}")
    return ()


@kernel("EncodeJpeg")
def _encode_jpeg(image: Array, **attrs: Any) -> Array:
    xmp = attrs["xmp_metadata"].encode(errors="surrogateescape")
    require(len(xmp) <= 65_504, f"xmp_metadata may have 65504 bytes, got {len(xmp)}")
    is_halved = attrs["chroma_downsampling"] and image.shape[2] == 3
    file = _saved(
        image,
        "JPEG",
        quality=attrs["quality"],
        progressive=attrs["progressive"],
        optimize=attrs["optimize_size"],
        subsampling="4:2:0" if is_halved else "4:4:4",
        xmp=xmp,
    )
    # Pillow knows only inches, so the JFIF header's three fields are written here.
    unit = 1 if attrs["density_unit"] == "in" else 2
    density = struct.pack(">BHH", unit, attrs["x_density"], attrs["y_density"])
    return object_array([file[:13] + density + file[18:]], ())


@shape_rule("EncodePng")
def _png_shape(image: Spec, *, compression: int) -> Shape:
    require(
        -1 <= compression <= 9, f"compression must be from -1 to 9, got {compression}"
    )
    *batch, height, width, channels = image.with_rank_at_least(3)
    if channels not in (None, *_PNG_COLOR_TYPES) or 0 in (height, width):
        image.refuse("have pixels, and from 1 to 4 channels")
    return tuple(batch)


@kernel("EncodePng")
def _encode_png(image: Array, *, compression: int) -> Array:
    batch = image.shape[:-3]
    images = image.reshape(math.prod(batch), *image.shape[-3:])
    if image.dtype == np.uint16:
        return object_array((_deep_png(x, compression) for x in images), batch)
    files = (_saved(x, "PNG", compress_level=compression) for x in images)
    return object_array(files, batch)


def _saved(image: Array, format: str, **options: Any) -> bytes:
    stream, pixels = io.BytesIO(), image[..., 0] if image.shape[2] == 1 else image
    pillow().fromarray(pixels).save(stream, format, **options)
    return stream.getvalue()


def _deep_png(image: Array, compression: int) -> bytes:
    """A file with 16 bits for each channel, which Pillow cannot write in colour."""
    height, width, channels = image.shape
    rows = image.astype(">u2", order="C").reshape(height, -1).view(np.uint8)
    unfiltered = np.pad(rows, ((0, 0), (1, 0))).tobytes()
    header = struct.pack(">IIBB3x", width, height, 16, _PNG_COLOR_TYPES[channels])
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(unfiltered, compression), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        for chunk in chunks
    )
