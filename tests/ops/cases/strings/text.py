from tests.ops.table import Case, Refused

UTF8 = {"unit": "UTF8_CHAR"}

CASES = [
    Case("StringLength", [["né", ""]], expect=[[3, 0]]),
    Case("StringLength", ["né€", b"\x80a\0"], **UTF8, expect=[3, 2]),
    Case("StringLower", ["ÉA"], expect=["Éa".encode()]),
    Case("StringLower", "ÉA", encoding="utf-8", expect="éa".encode()),
    Case("StringUpper", ["ßa"], expect=["ßA".encode()]),
    Case(
        "StringUpper", ["ß", b"\xff"], encoding="utf-8", expect=[b"SS", b"\xef\xbf\xbd"]
    ),
    Refused("StringLower", "a", encoding="latin-1", match="encoding must be"),
    Refused("StringUpper", "a", encoding="latin-1", match="encoding must be"),
    Case("StringStrip", ["\v\f a b\r\n", " \0"], expect=[b"a b", b"\0"]),
    Case("Substr", ["abcd", "a"], 1, 2, expect=[b"bc", b""]),
    Case(
        "Substr",
        [["abc"], ["def"]],
        [-1, 1],
        [5, -1],
        expect=[[b"c", b"bc"], [b"f", b"ef"]],
    ),
    Case(
        "Substr",
        ["€éa"] * 3,
        [1, -1, 0],
        [9, 1, -1],
        **UTF8,
        expect=["éa".encode(), b"a", b""],
    ),
    Refused("Substr", "ab", 3, 1, match=r"pos must be in \[-2, 2\]"),
    Refused("Substr", "é", -2, 1, **UTF8, match=r"pos must be in \[-1, 1\]"),
    Refused("Substr", "é", -1, -1, **UTF8, match="both be negative"),
    Refused("Substr", "ab", [0, 1], 1, match="len must have the shape of pos"),
    Refused("Substr", ["a"] * 3, [0, 1], [1, 1], match="must broadcast"),
]
