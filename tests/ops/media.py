"""Small image and sound files."""

import io
import wave

import numpy as np
from PIL import Image

import opwright as ow
from opwright.generated import EncodePng

_random = np.random.default_rng(0)
RGBA = _random.integers(0, 256, (3, 5, 4), np.uint8)
DEEP = _random.integers(0, 2**16, (3, 5, 4), np.uint16)
_rows, _columns = np.mgrid[:37, :45]
PHOTO = np.dstack([_columns * 5, _rows * 6, (_rows + _columns) * 3]).astype(np.uint8)
PHOTO += _random.integers(0, 12, PHOTO.shape, np.uint8)
FRAMES = np.stack([RGBA[..., :3], RGBA[::-1, :, 1:]])


def saved(pixels, format, mode=None, **options):
    image, stream = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(stream, format, **options)
    return stream.getvalue()


def animated(format, **options):
    rest = [Image.fromarray(frame) for frame in FRAMES[1:]]
    return saved(FRAMES[0], format, save_all=True, append_images=rest, **options)


def deep_png(pixels):
    return EncodePng.create(ow.Scope(), pixels).numpy().item()


def wav(samples, sample_bytes=2):
    stream, samples = io.BytesIO(), np.array(samples, f"i{sample_bytes}")
    with wave.open(stream, "wb") as file:
        file.setparams((samples.shape[1], sample_bytes, 8000, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return stream.getvalue()
