import numpy as np

from tests.ops.table import Case, Refused

FORMAT, PARSE, RAW, PADDED = (
    "AsString",
    "StringToNumber",
    "DecodeRaw",
    "DecodePaddedRaw",
)
BIG_ENDIAN = {"little_endian": False}

CASES = [
    Case(FORMAT, np.array([1.5, -2.0]), expect=[b"1.500000", b"-2.000000"]),
    Case(FORMAT, 1250.5, scientific=True, precision=1, expect=b"1.3e+03"),
    Case(FORMAT, [0.5, 1e20], shortest=True, expect=[b"0.5", b"1e+20"]),
    Case(
        FORMAT,
        [-1.0, np.inf],
        width=5,
        fill="0",
        precision=1,
        expect=[b"-01.0", b"  inf"],
    ),
    Case(FORMAT, [7, -7], width=3, fill="-", expect=[b"7  ", b"-7 "]),
    Case(FORMAT, np.uint64(2**64 - 1), fill="+", expect=b"18446744073709551615"),
    Case(FORMAT, 1 - 2j, precision=0, expect=b"(1,-2)"),
    Case(FORMAT, [True, False], width=9, expect=[b"true", b"false"]),
    Case(FORMAT, ["a"], width=3, fill="0", expect=[b"  a"]),
    Refused(FORMAT, 1.0, scientific=True, shortest=True, match="exclude each other"),
    Refused(FORMAT, 1.0, fill="x", match="fill must be one of"),
    Refused(FORMAT, 1, precision=2, match="floating or complex input, got int32"),
    Refused(FORMAT, 1, width=2**60, match="GiB", error="ResourceExhaustedError"),
    Case(PARSE, ["12", " +7\n"], out_type=np.float64, expect=[12, 7]),
    Case(
        PARSE,
        ["-0x1.8p1", "1e99", "-Inf", "nan(1)", ".5"],
        expect=[-3, np.inf, -np.inf, np.nan, 0.5],
    ),
    Case(PARSE, "18446744073709551615", out_type=np.uint64, expect=2**64 - 1),
    *(Refused(PARSE, text, match="float32 holds") for text in ("", "1_0", "1e", "0x")),
    *(
        Refused(PARSE, text, out_type=np.int32, match=f"int32 holds, got b'{text}'")
        for text in ("1.0", "2147483648")
    ),
    # FarmHash gives the empty string its constant k2.
    Case(
        "StringToHashBucketFast",
        [""],
        num_buckets=1000,
        expect=[0x9AE16A3B2F90404F % 1000],
    ),
    Case("StringToHashBucketFast", ["é", b"\xff\0" * 40], num_buckets=2**63 - 1),
    Case("EncodeBase64", [b"a", b"\xfb\xff", b""], expect=[b"YQ", b"-_8", b""]),
    Case("EncodeBase64", "a", pad=True, expect=b"YQ=="),
    Case(
        "DecodeBase64", ["YQ", "YQ==", "-_8", ""], expect=[b"a", b"a", b"\xfb\xff", b""]
    ),
    *(Refused("DecodeBase64", text, match="base64") for text in ("Y", "YQ=", "+/+/")),
    Case(RAW, [b"\1\0" * 8], out_type=np.int16, expect=[[1] * 8]),
    Case(
        RAW,
        b"\x3f\0\0\0\x40\0\0\0",
        out_type=np.complex64,
        **BIG_ENDIAN,
        expect=[0.5 + 2j],
    ),
    Case(RAW, b"\0\2", out_type=np.bool_, expect=[False, True]),
    Case(RAW, ["", ""], out_type=np.int32, expect=[[], []]),
    Refused(RAW, ["a", "ab"], out_type=np.uint8, match="lengths of the strings"),
    Refused(RAW, "abc", out_type=np.int16, match="multiple of 2 for int16, got 3"),
    Case(
        PADDED,
        [b"\1", b"\2\0" * 5],
        8,
        out_type=np.int16,
        expect=[[1, 0, 0, 0], [2] * 4],
    ),
    Case(PADDED, b"\1", 2, out_type=np.int16, **BIG_ENDIAN, expect=[256]),
    Refused(PADDED, "a", 0, out_type=np.uint8, match="must be positive"),
    Refused(PADDED, "a", 3, out_type=np.int16, match="multiple of 2"),
]
