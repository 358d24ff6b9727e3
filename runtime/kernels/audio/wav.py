"""WAV files of 16-bit samples."""

import io
import struct
import wave

import numpy as np

from opwright import InvalidArgumentError, Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient, stops_gradient
from opwright.runtime.kernels.common.expanding import require_bounded
from opwright.runtime.values.arrays import object_array
from opwright.runtime.values.errors import require

_SAMPLE_BYTES, _FULL_SCALE = 2, 2**15

no_gradient("EncodeWav")
stops_gradient("DecodeWav")


@shape_rule("DecodeWav")
def _decode_shape(
    contents: Spec, *, desired_channels: int, desired_samples: int
) -> tuple[Shape, Shape]:
    sizes = desired_samples, desired_channels
    require(
        min(sizes) >= -1,
        f"desired_samples and desired_channels must be -1 or more, got {sizes}",
    )
    return tuple(None if size == -1 else size for size in sizes), contents.with_rank(0)


@kernel("DecodeWav")
def _decode(
    contents: Array, *, desired_channels: int, desired_samples: int
) -> tuple[Array, int]:
    samples, rate = _read(contents.item())
    count = len(samples) if desired_samples == -1 else desired_samples
    width = samples.shape[1] if desired_channels == -1 else desired_channels
    padding = 4 * (max(count, 1) * width - samples.size)
    require_bounded(padding, f"padding the audio to shape {(count, width)}")
    audio = np.zeros((count, width), np.float32)
    kept = samples[:count].take(np.arange(width), axis=1, mode="clip")
    np.multiply(kept, np.float32(1 / _FULL_SCALE), out=audio[: len(kept)])
    return audio, rate


def _read(contents: bytes) -> tuple[Array, int]:
    require(
        contents[:4] == b"RIFF" and contents[8:12] == b"WAVE",
        f"contents is not a WAV file; it starts with {contents[:12]!r}",
    )
    # Programs that stream a file leave its total size unset.
    stream = io.BytesIO(b"RIFF\xff\xff\xff\xff" + contents[8:])
    try:
        with wave.open(stream, "rb") as file:
            channels, sample_bytes, rate, count = file.getparams()[:4]
            data = file.readframes(count)
    except (wave.Error, EOFError, RuntimeError, struct.error) as error:
        reason = str(error) or "it ends early"
        raise InvalidArgumentError(
            f"the WAV file is damaged, cut short or not PCM ({reason})"
        ) from None
    require(
        sample_bytes == _SAMPLE_BYTES,
        f"the WAV file must have 16-bit samples, got {8 * sample_bytes}-bit ones",
    )
    size = count * channels * _SAMPLE_BYTES
    require(
        len(data) == size,
        f"the WAV file is cut short: it has {len(data)} of its {size} bytes of samples",
    )
    require(0 < rate < 2**31, f"the WAV file is damaged: its sample rate is {rate}")
    return np.frombuffer(data, np.int16).reshape(count, channels), rate


@shape_rule("EncodeWav")
def _encode_shape(audio: Spec, sample_rate: Spec) -> Shape:
    channels, rate = audio.with_rank(2)[1], sample_rate.as_int()
    if channels is not None and not 0 < channels < 2**15:
        audio.refuse(f"have from 1 to {2**15 - 1} channels")
    require(rate is None or rate > 0, f"sample_rate must be positive, got {rate}")
    return ()


@kernel("EncodeWav")
def _encode(audio: Array, sample_rate: Array) -> Array:
    channels, rate = audio.shape[1], int(sample_rate)
    require(
        _SAMPLE_BYTES * max(audio.size + 22, channels * rate) < 2**32,
        "a WAV file holds less than 4 GiB, in all and for each second",
    )
    scaled = np.nan_to_num(audio).clip(-1, 1).astype(np.float64) * _FULL_SCALE
    rounded = np.trunc(scaled + np.copysign(0.5, scaled))  # ties go away from zero
    stream = io.BytesIO()
    with wave.open(stream, "wb") as file:
        file.setparams((channels, _SAMPLE_BYTES, rate, len(audio), "NONE", ""))
        file.writeframes(
            np.minimum(rounded, _FULL_SCALE - 1).astype(np.int16).tobytes()
        )
    return object_array([stream.getvalue()], ())
