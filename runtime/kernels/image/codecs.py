"""Images to and from the bytes of their files."""

import io
import math
import struct
import zlib
from typing import Any

import numpy as np

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, stops_gradient
from opwright.runtime.kernels.image._files import (
    ANIMATED,
    ImageFile,
    JpegOptions,
    pillow,
)
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require

_STILL = ("DecodeJpeg", "DecodePng", "DecodeBmp")
_DCT_METHODS = ("", "INTEGER_FAST", "INTEGER_ACCURATE")
_GRAY_WEIGHTS = np.array([9797, 19234, 3737], np.uint32)  # in 32,768ths
_JPEG_CHANNELS = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}
_MAX_JPEG_SIDE = 65_500
_PNG_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels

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
    if channels not in (0, frames.shape[-1]):
        hidden = file.transparent_color() if channels == 4 else None
        frames = _with_channels(frames, channels, hidden)
    if frames.dtype == dtype:
        return frames
    if dtype is np.uint8:
        return (frames >> 8).astype(dtype)
    if dtype is np.uint16:  # TensorFlow fills the low byte only for PNG
        return frames * np.uint16(257 if file.format == "Png" else 256)
    return frames / np.float32(np.iinfo(frames.dtype).max)


def _with_channels(pixels: Array, channels: int, hidden: Array | None) -> Array:
    """`hidden` is a colour that stands for a transparent pixel."""
    color, alpha = np.split(pixels, [3 if pixels.shape[-1] >= 3 else 1], axis=-1)
    if channels == 1 and color.shape[-1] == 3:
        rounding = 2**14 if pixels.dtype == np.uint16 else 0  # as libpng's
        gray: Array = (color @ _GRAY_WEIGHTS[:, None] + rounding) >> 15
        return gray.astype(pixels.dtype)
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
