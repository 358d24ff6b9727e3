"""Reads image files as arrays of the channels that they hold."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from opwright import (
    InvalidArgumentError,
    OpError,
    ResourceExhaustedError,
)
from opwright.authoring import Array
from opwright.runtime.kernels.common.expanding import require_bounded
from opwright.runtime.kernels.image._packages import pillow, require_package
from opwright.runtime.values.errors import require

# Each format's mark and where it stands, by the name that Pillow's plugin has.
_MARKS = {
    "Jpeg": (b"\xff\xd8\xff", 0),
    "Png": (b"\x89PNG\r\n\x1a\n", 0),
    "Gif": (b"GIF8", 0),
    "Bmp": (b"BM", 0),
    "WebP": (b"WEBP", 8),
}
ANIMATED = ("Gif", "WebP")
_START_OF_SCAN, _END_OF_JPEG, _END_OF_GIF = b"\xff\xda", b"\xff\xd9", b"\0;"
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
# Each scan of a progressive JPEG passes over all pixels. Encoders write about ten.
_MAX_SCANS = 500
_SRGB_GAMMA = 0.45455
# What Pillow's readers raise for bad bytes.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)


class JpegOptions(NamedTuple):
    """DecodeJpeg's own attrs."""

    ratio: int = 1
    fancy_upscaling: bool = True
    try_recover_truncated: bool = False
    acceptable_fraction: float = 1.0
    dct_method: str = ""


class ImageFile:
    """The bytes of a file, which are to become pixels of `itemsize` bytes a channel."""

    def __init__(self, contents: bytes, itemsize: int) -> None:
        formats = [n for n, mark in _MARKS.items() if contents.startswith(*mark)]
        require(
            formats,
            "contents must be a JPEG, PNG, GIF, BMP or WebP file, "
            f"but starts with {contents[:12]!r}",
        )
        self.format, self._contents, self._itemsize = formats[0], contents, itemsize

    def frames(self, first_only: bool, wants_gray: bool, jpeg: JpegOptions) -> Array:
        """An array of shape `(frames, height, width, channels)`, of 8 or 16 bits."""
        with self._translated_errors():
            if self.format in ANIMATED:
                return self._animation(first_only)
            if self.format == "Jpeg":
                pixels = self._jpeg(wants_gray, jpeg)
            else:
                pixels = self._png() if self.format == "Png" else self._bmp()
        return np.atleast_3d(pixels)[None]

    def transparent_color(self) -> Array | None:
        """The transparent colour of a PNG file without alpha or a palette."""
        if self.format != "Png":
            return None
        image = self._open()
        color = None if image.mode == "P" else image.info.get("transparency")
        if color is None:
            return None
        bits = self._contents[24]
        scale: int = 255 // (2**bits - 1) if bits in (2, 4) else 1
        hidden: Array = np.array(color) * scale
        return hidden

    def gamma(self) -> float | None:
        """The exponent that a PNG file says its colours were encoded with."""
        info = self._open().info if self.format == "Png" else {}
        return _SRGB_GAMMA if "srgb" in info else info.get("gamma")

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        bombs = pillow().DecompressionBombError, pillow().DecompressionBombWarning
        try:
            yield
        except OpError:
            raise
        except bombs as error:
            raise ResourceExhaustedError(f"a frame is too large: {error}") from None
        except _DAMAGE as error:
            raise self._damaged(str(error)) from None

    def _damaged(self, reason: str) -> InvalidArgumentError:
        return InvalidArgumentError(
            f"the {self.format.upper()} file is damaged or cut short ({reason})"
        )

    def _open(self, ending: bytes = b"") -> Any:
        """Reads the header with this format's reader, and never with another."""
        reader = getattr(pillow(f"{self.format}ImagePlugin"), f"{self.format}ImageFile")
        image = reader(io.BytesIO(self._contents + ending))
        self._require_bounded(image, 1)
        return image

    def _require_bounded(self, image: Any, frames: int) -> None:
        size = frames * image.height * image.width * 4 * self._itemsize
        what = f"{frames} frames" if frames > 1 else "an image"
        require_bounded(size, f"{what} of {image.width} by {image.height} pixels")

    def _unpacked_as(self, layout: str) -> Array:
        """Reads a pixel's bytes in another layout, to get those that Pillow drops."""
        image = self._open()
        (tile,) = image.tile
        arguments = layout if isinstance(tile.args, str) else (layout, *tile.args[1:])
        image.tile = [tile._replace(args=arguments)]
        return np.array(image)

    def _png(self) -> Array:
        self._open().verify()  # decoding passes over the checksums
        image = self._open()
        layout = image.tile[0].args
        if layout == "LA;16B":
            return self._unpacked_as("RGBA").view(">u2").astype(np.uint16)
        if layout in ("RGB;16B", "RGBA;16B"):
            low = self._unpacked_as(f"{image.mode};16L")
            both: Array = np.array(image).astype(np.uint16) << 8 | low
            return both
        if image.mode == "P":
            image = image.convert("RGBA" if "transparency" in image.info else "RGB")
        return np.array(image.convert("L") if image.mode == "1" else image)

    def _bmp(self) -> Array:
        image = self._open()
        if image.tile[0].args[0] == "BGRX":
            return np.dstack([np.array(image), self._unpacked_as("XBGR")[..., 0]])
        return np.array(
            image.convert({"P": "RGB", "1": "L"}.get(image.mode, image.mode))
        )

    def _animation(self, first_only: bool) -> Array:
        image = self._open()
        count, size = 1 if first_only else image.n_frames, image.size
        self._require_bounded(image, count)
        channels = 4 if image.mode == "RGBA" and self.format == "WebP" else 3
        frames = np.empty((count, image.height, image.width, channels), np.uint8)
        for number, frame in enumerate(frames):
            image.seek(number)
            if image.size != size:
                raise self._damaged(f"frame {number} lies outside the picture")
            # Pillow takes a GIF that ends between two frames for a shorter one.
            ends_gif = self.format == "Gif" and not first_only and number == count - 1
            if ends_gif and self._contents.find(_END_OF_GIF, image.tile[0].offset) < 0:
                raise self._damaged("it has no end mark")
            pixels = np.asarray(image.convert("RGBA"))
            frame[...] = pixels[..., :channels]
            if self.format == "Gif":
                frame[pixels[..., 3] == 0] = 0
        return frames

    def _jpeg(self, wants_gray: bool, options: JpegOptions) -> Array:
        contents = self._contents
        if contents.find(_END_OF_JPEG, contents.rfind(_START_OF_SCAN)) >= 0:
            return self._decoded_jpeg(wants_gray, options)
        with suppress(ValueError):  # what follows a whole image may look like a scan
            return self._decoded_jpeg(wants_gray, options, strict=True)
        if not (options.try_recover_truncated or options.acceptable_fraction < 1):
            raise self._damaged("it has no end mark")
        pixels = self._decoded_jpeg(wants_gray, options, _END_OF_JPEG)
        if options.try_recover_truncated:
            return pixels
        # The rows that the file holds are those which do not depend on what follows.
        other = self._decoded_jpeg(wants_gray, options, b"\x55" * 4096 + _END_OF_JPEG)
        is_held = (pixels == other).reshape(len(pixels), -1).all(axis=1)
        held = int(np.append(is_held, False).argmin())
        if held < options.acceptable_fraction * len(pixels):
            raise self._damaged(f"it holds {held} of {len(pixels)} rows")
        pixels[held:] = 0
        return pixels

    def _decoded_jpeg(
        self, gray: bool, options: JpegOptions, end: bytes = b"", strict: bool = False
    ) -> Array:
        """Decodes with simplejpeg, as Pillow cannot choose TensorFlow's settings."""
        header = self._open(end)
        is_progressive = "progressive" in header.info
        scans = self._contents.count(_START_OF_SCAN) if is_progressive else 1
        if scans > _MAX_SCANS:
            raise ResourceExhaustedError(
                f"the JPEG file has {scans} scans; the most is {_MAX_SCANS}"
            )
        is_cmyk, is_gray = header.mode == "CMYK", gray or header.mode == "L"
        height, width = (-(-side // options.ratio) for side in header.size[::-1])
        pixels: Array = require_package("simplejpeg").decode_jpeg(
            _with_clean_header(self._contents) + end,
            "CMYK" if is_cmyk else "GRAY" if is_gray else "RGB",
            fastdct=options.dct_method != "INTEGER_ACCURATE",
            fastupsample=not options.fancy_upscaling,
            min_height=height * (options.ratio > 1),
            min_width=width * (options.ratio > 1),
            min_factor=options.ratio,
            strict=strict,
        )
        if not is_cmyk:
            return pixels
        light = pixels.astype(np.uint16) if "adobe" in header.info else 255 - pixels
        return (light[..., :3] * light[..., 3:].astype(np.uint16) // 255).astype(
            np.uint8
        )


def _with_clean_header(jpeg: bytes) -> bytes:
    """Drops stray bytes between a JPEG's segments, and sets its JFIF version to 1.

    libjpeg only warns of these, but simplejpeg refuses a header that gives a warning.
    """
    parts, end = [jpeg[:2]], 2
    while found := _SEGMENT.search(jpeg, end):
        start = found.start()
        if found[0] in (_START_OF_SCAN, _END_OF_JPEG):
            return b"".join([*parts, jpeg[start:]])
        end = start + 2 + max(2, int.from_bytes(jpeg[start + 2 : start + 4]))
        segment = jpeg[start:end]
        is_jfif = found[0] == b"\xff\xe0" and segment.startswith(b"JFIF\0", 4)
        parts.append(segment[:9] + b"\1" + segment[10:] if is_jfif else segment)
    return jpeg
