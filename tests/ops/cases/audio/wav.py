import numpy as np

from tests.ops.media import wav
from tests.ops.table import Case, Refused

STEREO = wav([[16384, -32768], [-8192, 0]])
# With a total size of 0, and a chunk of notes before the data.
STREAMED = b"RIFF\0\0\0\0" + STEREO[8:36] + b"LIST\2\0\0\0hi" + STEREO[36:]

CASES = [
    Case("DecodeWav", STEREO, expect=([[0.5, -1], [-0.25, 0]], 8000)),
    Case("DecodeWav", STREAMED, desired_channels=1, expect=([[0.5], [-0.25]], 8000)),
    Case("DecodeWav", STEREO, desired_samples=1, expect=([[0.5, -1]], 8000)),
    Case(
        "DecodeWav",
        STEREO,
        desired_channels=3,
        desired_samples=3,
        expect=([[0.5, -1, -1], [-0.25, 0, 0], [0, 0, 0]], 8000),
    ),
    Refused("DecodeWav", STEREO[:-1], match="cut short: it has 7 of its 8 bytes"),
    Refused("DecodeWav", STEREO[:30], match="damaged, cut short or not PCM"),
    Refused("DecodeWav", b"ID3", match="not a WAV file"),
    Refused("DecodeWav", wav([[1]], 1), match="16-bit samples, got 8-bit"),
    Refused("DecodeWav", STEREO, desired_samples=-2, match="-1 or more"),
    Refused(
        "DecodeWav",
        STEREO,
        desired_samples=2**40,
        error="ResourceExhaustedError",
        match="more than 1 GiB",
    ),
    Case(
        "EncodeWav",
        np.float32([[0.5, -2], [1, 2**-16], [3 * 2**-16, -(2**-16)]]),
        8000,
        expect=wav([[16384, -32768], [32767, 1], [2, -1]]),
    ),
    Case("EncodeWav", np.zeros((0, 1), np.float32), 8000, expect=wav(np.zeros((0, 1)))),
    Refused("EncodeWav", [[0.0]], 0, match="sample_rate must be positive"),
    Refused("EncodeWav", [[0.0, 0.0]], 2**30, match="4 GiB"),
    Refused("EncodeWav", np.zeros((1, 0), np.float32), 1, match="channels"),
]
