import gzip
import zlib

import numpy as np

import opwright as ow
from tests.ops.table import Case, Refused

ONE_AND_TWO = bytes.fromhex("080112041202080222080000803f00000040")
TEXTS = bytes.fromhex("08071204120208024201614200")
FOUR_GIB = bytes.fromhex("0804120812060880808080103a0101")
PACKED = zlib.compress(b"abc" * 20_000)
NOISE = np.random.default_rng(0).bytes(40_000)


def decode(kind, text, format, **options):
    return kind("DecodeCompressed", text, compression_type=format, **options)


CASES = [
    Case("SerializeTensor", np.float32([1, 2]), expect=ONE_AND_TWO),
    Case("SerializeTensor", ["a", ""], expect=TEXTS),
    Case("SerializeTensor", np.int8(-1), expect=bytes.fromhex("080612002201ff")),
    Case("SerializeTensor", np.zeros((0, 2))),
    Case("ParseTensor", TEXTS, out_type=ow.string, expect=[b"a", b""]),
    Case("ParseTensor", ONE_AND_TWO, out_type=np.float32, expect=[1, 2]),
    Refused("ParseTensor", TEXTS, out_type=np.int32, match="the tensor is string"),
    Refused("ParseTensor", TEXTS[:-2] + b"B", out_type=ow.string, match="cut short"),
    Refused("ParseTensor", [TEXTS], out_type=ow.string, match="scalar"),
    Refused(
        "ParseTensor",
        FOUR_GIB,
        out_type=np.uint8,
        error="ResourceExhaustedError",
        match="more than 1 GiB",
    ),
    decode(Case, [[PACKED], [b""]], "ZLIB", expect=[[b"abc" * 20_000], [b""]]),
    decode(
        Case, gzip.compress(NOISE) + gzip.compress(b"!"), "GZIP", expect=NOISE + b"!"
    ),
    decode(Case, [b"as is"], "", expect=[b"as is"]),
    decode(Refused, [PACKED, PACKED[:-1]], "ZLIB", match="string 1 .* cut short"),
    decode(Refused, PACKED, "GZIP", match="not GZIP data"),
    decode(Refused, PACKED, "zip", match="'ZLIB' or 'GZIP'"),
]
