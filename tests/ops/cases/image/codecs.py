import io

import numpy as np
from PIL import Image

from tests.ops.media import DEEP, FRAMES, PHOTO, RGBA, animated, deep_png, saved
from tests.ops.table import Case, Refused

RGB = RGBA[..., :3]
PNG, BMP, GIF = saved(RGBA, "PNG"), saved(RGB, "BMP"), animated("GIF")
JPEG = saved(PHOTO, "JPEG", quality=90)
WHOLE_COLOR = saved(PHOTO, "JPEG", subsampling="4:4:4")
ACCURATE = {"dct_method": "INTEGER_ACCURATE"}
PNGS = [
    *(saved(RGBA, "PNG", mode) for mode in ("RGBA", "RGB", "LA", "L", "P")),
    saved(RGB, "PNG", "P"),
    saved(RGB, "PNG", transparency=tuple(RGB[0, 0].tolist())),
    saved(RGB[..., 0], "PNG", transparency=int(RGB[0, 0, 0])),
    *(deep_png(DEEP[..., :channels]) for channels in (1, 2, 3, 4)),
]


def by_pillow(contents):
    return np.array(Image.open(io.BytesIO(contents.item())))


def encoded(kind, **options):
    return kind("EncodeJpeg", PHOTO, **options)


CASES = [
    Case("DecodeImage", PNG, expect=RGBA),
    Case("DecodeImage", deep_png(DEEP), dtype=np.float32, expect=DEEP / 65535),
    Case("DecodeImage", BMP, dtype=np.uint16, expect=RGB * np.uint16(256)),
    Case("DecodeImage", BMP, dtype=np.float32, expect=RGB / 255),
    Case("DecodeImage", GIF, expect=FRAMES),
    Case("DecodeImage", GIF, expand_animations=False, channels=3, expect=FRAMES[0]),
    Case("DecodeImage", saved(RGBA, "WEBP", lossless=True), expect=RGBA[None]),
    Case("DecodeImage", saved(RGB, "WEBP", lossless=True), expect=RGB[None]),
    Case("DecodeImage", WHOLE_COLOR),
    Refused("DecodeImage", b"II*\0", match="JPEG, PNG, GIF, BMP or WebP"),
    Refused("DecodeImage", b"", match="starts with b''"),
    Refused("DecodeImage", [PNG], match="scalar"),
    Refused("DecodeImage", PNG, channels=2, match="0, 1, 3 or 4"),
    Case("DecodePng", PNG, channels=3, expect=RGB),
    Case("DecodePng", PNG, dtype=np.uint16, expect=RGBA * np.uint16(257)),
    Case("DecodePng", deep_png(DEEP), dtype=np.uint16, expect=DEEP),
    Case("DecodePng", deep_png(DEEP[..., :2]), dtype=np.uint16, expect=DEEP[..., :2]),
    Case(
        "DecodePng",
        saved(np.eye(2, dtype=bool), "PNG"),
        expect=np.eye(2)[..., None] * 255,
    ),
    Case(
        "DecodePng",
        saved(np.uint8([[[255, 0, 0]]]), "PNG"),
        channels=1,
        expect=[[[76]]],
    ),
    *(Case("DecodePng", png, channels=n) for png in PNGS for n in (0, 1, 4)),
    Case("DecodePng", deep_png(DEEP), channels=1, dtype=np.uint16),
    Refused("DecodePng", PNG[:-20], match="PNG file is damaged or cut short"),
    Refused("DecodePng", PNG[:50] + b"?" + PNG[51:], match="checksum"),
    Refused("DecodePng", GIF, match="2 frames; use DecodeGif"),
    Case("DecodeJpeg", JPEG, **ACCURATE, expect=by_pillow),
    Case("DecodeJpeg", PNG, channels=3, expect=RGB),
    Case("DecodeJpeg", WHOLE_COLOR),
    Case("DecodeJpeg", JPEG, channels=1),
    Case("DecodeJpeg", JPEG, fancy_upscaling=False),
    Case("DecodeJpeg", saved(PHOTO, "JPEG", "L", progressive=True), channels=3),
    Case("DecodeJpeg", saved(PHOTO, "JPEG", "CMYK")),
    *(Case("DecodeJpeg", JPEG, ratio=ratio, **ACCURATE) for ratio in (2, 4, 8)),
    Case("DecodeJpeg", saved(RGB, "JPEG", "L"), ratio=8),
    Refused("DecodeJpeg", JPEG[:-200], match="JPEG file is damaged or cut short"),
    Refused("DecodeJpeg", JPEG[:-200], acceptable_fraction=0.9, match="of 37 rows"),
    Refused("DecodeJpeg", JPEG, ratio=3, match="1, 2, 4 or 8"),
    Refused("DecodeJpeg", JPEG, dct_method="FLOAT", match="INTEGER_FAST"),
    Case("DecodeGif", GIF, expect=FRAMES),
    Case("DecodeGif", PNG, expect=RGB[None]),
    Case("DecodeGif", saved(RGB, "GIF", transparency=1)),
    Refused("DecodeGif", GIF[:-1], match="no end mark"),
    Case("DecodeBmp", BMP, expect=RGB),
    Case("DecodeBmp", BMP, channels=4),
    Case("DecodeBmp", saved(RGBA, "BMP"), expect=RGBA),
    Case("DecodeBmp", saved(RGB[..., 0], "BMP"), expect=RGB[..., :1]),
    Case(
        "DecodeBmp",
        saved(np.uint8([[[255, 0, 0], [0, 0, 255]]]), "BMP", "P"),
        expect=[[[255, 0, 0], [0, 0, 255]]],
        differs="it gives the indices into the palette",
    ),
    Refused("DecodeBmp", BMP[:-4], match="BMP file is damaged or cut short"),
    encoded(Case, expect=saved(PHOTO, "JPEG", quality=95, dpi=(300, 300))),
    encoded(Case, quality=0, chroma_downsampling=False, optimize_size=True),
    encoded(
        Case, progressive=True, density_unit="cm", x_density=0, xmp_metadata="<x/>"
    ),
    Case("EncodeJpeg", PHOTO[..., :1], format="grayscale"),
    encoded(Refused, format="grayscale", match="have 1 channels"),
    encoded(Refused, quality=101, match="from 0 to 100"),
    encoded(Refused, y_density=-1, match="y_density"),
    encoded(Refused, xmp_metadata="x" * 2**16, match="xmp_metadata"),
    Refused("EncodeJpeg", PHOTO[:0], match="sides from 1"),
    Case("EncodePng", RGBA, expect=PNG, differs="the same pixels are packed otherwise"),
    Case("EncodePng", np.zeros((0, 2, 2, 1), np.uint8), expect=[]),
    Refused("EncodePng", np.zeros((1, 1, 5), np.uint8), match="from 1 to 4 channels"),
    Refused("EncodePng", RGBA, compression=10, match="from -1 to 9"),
    Case(
        "DecodeAndCropJpeg",
        WHOLE_COLOR,
        [3, 9, 20, 30],
        **ACCURATE,
        expect=lambda contents, _: by_pillow(contents)[3:23, 9:39],
    ),
    Case("DecodeAndCropJpeg", JPEG, [0, 0, 19, 23], ratio=2, channels=1),
    Refused("DecodeAndCropJpeg", JPEG, [0, 0, 38, 1], match=r"of shape \(37, 45\)"),
    Refused("DecodeAndCropJpeg", JPEG, [-1, 0, 1, 1], match="inside the image"),
]
