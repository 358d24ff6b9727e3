"""What decoders do with damaged and hostile bytes, and what encoders' files hold."""

import gzip
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opwright as ow
from opwright import generated
from opwright.runtime.kernels.common import expanding
from tests.ops.cases.parsing import examples
from tests.ops.media import DEEP, PHOTO, RGBA, animated, deep_png, saved, wav
from tests.ops.stateful import on_both_engines, runner
from tests.ops.table import Case

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
ops = generated.Ops(ow.Scope())
JPEG = saved(PHOTO, "JPEG")


def parser(make_case, *features):
    def parse(text):
        sample = make_case(Case, [text], *features).sample()
        return sample(ops.scope, *(tensor.array for tensor in sample.inputs))

    return parse


def tensor_format(array):
    text = ops.parsing.serialize_tensor(array).numpy().item()
    return text, lambda text: ops.parsing.parse_tensor(text, array.dtype)


def inflater(kind):
    return lambda text: ops.parsing.decode_compressed(text, compression_type=kind)


# A whole input, and the function that decodes it.
SELF_CHECKING = {
    "zlib": (zlib.compress(b"to be or not to be"), inflater("ZLIB")),
    "gzip": (gzip.compress(b"to be or not to be", mtime=0), inflater("GZIP")),
    "wav": (wav([[1, 2], [3, 4]]), ops.audio.decode_wav),
    "png": (saved(RGBA, "PNG"), ops.image.decode_png),
    "palette png": (saved(RGBA, "PNG", "P"), ops.image.decode_png),
    "deep png": (deep_png(DEEP), ops.image.decode_png),
    "jpeg": (JPEG, ops.image.decode_jpeg),
    "progressive jpeg": (saved(PHOTO, "JPEG", progressive=True), ops.image.decode_jpeg),
    "gif": (animated("GIF"), ops.image.decode_gif),
    "bmp": (saved(RGBA, "BMP"), ops.image.decode_bmp),
    "webp": (animated("WEBP"), ops.image.decode_image),
}
# A protobuf message that is cut between two fields is just a shorter one.
FORMATS = SELF_CHECKING | {
    "example": (
        examples.FULL,
        parser(examples.v2, [("s", ow.string)], [("n", [None, 2], np.int64(0))]),
    ),
    "sequence example": (examples.TWO_STEPS, parser(examples.sequences, ["c"], ["n"])),
    "numbers": tensor_format(np.eye(3)),
    "strings": tensor_format(np.array([b"a", b"bc"], object)),
}


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    """So that a damaged size which is under the real limit costs no time."""
    monkeypatch.setattr(expanding, "LIMIT", 2**22)


@pytest.mark.parametrize("format", FORMATS)
def test_damage_gives_a_result_or_our_own_error(format):
    whole, decode = FORMATS[format]
    decode(whole)
    places = st.integers(0, len(whole) - 1)

    @seeded
    @given(st.lists(st.tuples(places, st.binary(max_size=3)), min_size=1, max_size=4))
    def check(edits):
        text = bytearray(whole)
        for place, patch in edits:
            text[place : place + (len(patch) or 1)] = patch
        try:
            decode(bytes(text))
        except (ow.InvalidArgumentError, ow.ResourceExhaustedError) as error:
            assert error.__cause__ is None

    check()


@pytest.mark.parametrize("format", SELF_CHECKING)
def test_a_file_that_is_cut_short_is_refused(format):
    whole, decode = FORMATS[format]
    last = len(whole) - (5 if "png" in format else 1)  # all PNGs end in one checksum
    for length in {*range(1, last, len(whole) // 60 + 1), last}:
        with pytest.raises(ow.InvalidArgumentError, match=r"cut short|starts with"):
            decode(whole[:length])


def with_size(format, layout, place):
    whole = FORMATS[format][0]
    size = struct.pack(layout, 60_000, 60_000)
    text = whole[:place] + size + whole[place + len(size) :]
    if format == "png":
        text = text[:29] + zlib.crc32(text[12:29]).to_bytes(4) + text[33:]
    return text


@pytest.mark.parametrize(
    "text",
    [
        with_size("png", ">II", 16),
        with_size("gif", "<HH", 6),
        with_size("bmp", "<II", 18),
        with_size("jpeg", ">HH", JPEG.index(b"\xff\xc0") + 5),
    ],
    ids=["png", "gif", "bmp", "jpeg"],
)
def test_a_huge_image_is_refused_from_its_header(monkeypatch, text):
    monkeypatch.undo()
    with pytest.raises(ow.ResourceExhaustedError, match=r"60000 by 60000 .* 1 GiB"):
        ops.image.decode_image(text)


def test_growth_is_bounded_for_a_whole_call():
    packed = zlib.compress(bytes(expanding.LIMIT // 2 + 1))
    assert len(inflater("ZLIB")(packed).numpy().item()) > expanding.LIMIT // 2
    with pytest.raises(ow.ResourceExhaustedError, match="decompressed strings"):
        inflater("ZLIB")([packed, packed])
    with pytest.raises(ow.ResourceExhaustedError, match="2 frames"):
        gif = FORMATS["gif"][0]
        ops.image.decode_gif(gif[:6] + struct.pack("<HH", 1000, 1000) + gif[10:])
    with pytest.raises(ow.ResourceExhaustedError, match="scans"):
        jpeg = FORMATS["progressive jpeg"][0]
        ops.image.decode_jpeg(jpeg[:-2] + jpeg[jpeg.rindex(b"\xff\xda") : -2] * 600)
    records = [examples.example(n=[1] * 1000)] + [b""] * 1000
    sample = examples.v2(Case, records, dense=[("n", [None], np.int64(0))]).sample()
    with pytest.raises(ow.ResourceExhaustedError, match="padding the records"):
        sample(ops.scope, *(tensor.array for tensor in sample.inputs))


@pytest.mark.parametrize(
    "file",
    [JPEG[:20] + b"\0\0\xff\0" + JPEG[20:], JPEG[:11] + b"\2" + JPEG[12:]],
    ids=["stray bytes", "unknown version"],
)
def test_a_harmless_flaw_in_a_jpegs_header_changes_nothing(file):
    decoded = [ops.image.decode_jpeg(each).numpy() for each in (file, JPEG)]
    assert np.array_equal(*decoded)


def test_recovering_a_jpeg_that_is_cut_short():
    whole, cut = ops.image.decode_jpeg(JPEG).numpy(), JPEG[:-100]
    for option, filler in (
        ({"try_recover_truncated": True}, 128),
        ({"acceptable_fraction": 0.25}, 0),
    ):
        recovered = ops.image.decode_jpeg(cut, **option).numpy()
        assert np.array_equal(recovered[:14], whole[:14])
        assert (recovered[-1, -1] == filler).all()


@on_both_engines
def test_png_keeps_every_pixel(graph, engine):
    image, run = generated.Ops(ow.Scope(graph)).image, runner(graph, engine)
    for pixels in (x[..., :n] for x in (RGBA, DEEP) for n in (1, 2, 3, 4)):
        batch = np.stack([pixels, pixels[::-1]])
        ours, its = ops.image.encode_png(batch).numpy(), run(image.encode_png(batch))
        assert run(image.decode_png(ours[1], dtype=batch.dtype)) == batch[1].tolist()
        decoded = ops.image.decode_png(its[1], dtype=batch.dtype)
        assert np.array_equal(decoded.numpy(), batch[1])


@pytest.mark.slow
@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
@pytest.mark.parametrize("quality", [30, 100])
def test_a_jpeg_has_tensorflows_pixels(graph, subsampling, quality):
    noise = np.random.default_rng(0).integers(0, 256, (37, 45, 3), np.uint8)
    file = saved(noise, "JPEG", subsampling=subsampling, quality=quality)
    image = generated.Ops(ow.Scope(graph)).image
    decoded = [
        image.decode_jpeg(file, ratio=ratio, fancy_upscaling=fancy, dct_method=method)
        for ratio in (1, 2, 4, 8)
        for fancy in (True, False)
        for method in ("", "INTEGER_ACCURATE")
    ] + [image.decode_image(file), image.decode_and_crop_jpeg(file, [5, 19, 9, 26])]
    assert runner(graph, "numpy")(decoded) == runner(graph, "tensorflow")(decoded)


def with_chunk(png, chunk):
    size, checksum = (len(chunk) - 4).to_bytes(4), zlib.crc32(chunk).to_bytes(4)
    return png[:33] + size + chunk + checksum + png[33:]


@pytest.mark.slow
@pytest.mark.parametrize(
    "chunk",
    [b"sRGB\0", *(b"gAMA" + x.to_bytes(4) for x in (45455, 55556, 97000, 220000))],
)
def test_a_png_becomes_gray_by_its_gamma(graph, chunk):
    deep = np.random.default_rng(0).integers(0, 2**16, (16, 16, 4), np.uint16)
    deep[0, :, :3] = deep[0, :, :1]
    pixels = (deep >> 8).astype(np.uint8)
    files = deep_png(deep), saved(pixels, "PNG"), saved(pixels[..., :3], "PNG", "P")
    image = generated.Ops(ow.Scope(graph)).image
    decoded = [
        image.decode_png(with_chunk(file, chunk), channels=channels, dtype=dtype)
        for file in files
        for channels in (1, 3)
        for dtype in (np.uint8, np.uint16)
    ]
    assert runner(graph, "numpy")(decoded) == runner(graph, "tensorflow")(decoded)


@pytest.mark.parametrize("format", ["png", "jpeg", "gif", "bmp", "webp"])
def test_pillows_settings_change_nothing(monkeypatch, format):
    whole, decode = FORMATS[format]
    expected = decode(whole).numpy()
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)
    monkeypatch.setattr("PIL.Image.MAX_IMAGE_PIXELS", 1)
    monkeypatch.setattr("PIL.BmpImagePlugin.USE_RAW_ALPHA", True, raising=False)
    assert np.array_equal(decode(whole).numpy(), expected)
    with pytest.raises(ow.InvalidArgumentError, match="cut short"):
        decode(whole[:-25])


def test_only_image_files_need_pillow():
    script = """
import sys; sys.modules["PIL"] = None
import opwright as ow
ops = ow.generated.Ops(ow.Scope(ow.Graph()))
decoded = ops.image.decode_png(b"BM")
ow.Session(ops.scope.graph).run(decoded)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "FailedPreconditionError" in ran.stderr
    assert "pip install pillow simplejpeg" in ran.stderr
