from tests.ops.table import Case, Refused

DECODE, LOCATE, ENCODE = "UnicodeDecode", "UnicodeDecodeWithOffsets", "UnicodeEncode"
UTF8, TO_UTF8 = {"input_encoding": "UTF-8"}, {"output_encoding": "UTF-8"}
MALFORMED = [b"\xe2\x82b\n", b"\xed\xa0c\xf0\x9f"]
CLEANING = {"input_encoding": "UTF-8", "output_encoding": "UTF-8"}
INVALID = [97, -1, 0xD800, 0x110000, 98], [0, 2, 5]


def located(text, encoding, points, offsets):
    expect = [0, len(points)], points, offsets
    return Case(LOCATE, [text], input_encoding=encoding, expect=expect)


CASES = [
    Case(
        DECODE,
        [["aé"], [""], ["😊"]],
        **UTF8,
        expect=([0, 2, 2, 3], [97, 233, 0x1F60A]),
    ),
    Case(
        DECODE,
        MALFORMED,
        **UTF8,
        replacement_char=0,
        expect=([0, 3, 7], [0, 98, 10, 0, 0, 99, 0]),
    ),
    Case(
        DECODE,
        "\n",
        **UTF8,
        errors="strict",
        replace_control_characters=True,
        expect=([0, 1], [0xFFFD]),
    ),
    Case(DECODE, [], **UTF8, expect=([0], [])),
    Refused(DECODE, ["a", b"ab\xff"], **UTF8, errors="strict", match="at byte 2"),
    Refused(DECODE, "a", **UTF8, replacement_char=-1, match="replacement_char"),
    *(
        Refused(DECODE, "a", input_encoding=name, match="text encoding")
        for name in ("", "klingon", "hex")
    ),
    Case(
        LOCATE, ["é€a", "", "bc"], **UTF8, expect=([0, 3, 3, 5], ..., [0, 2, 5, 0, 1])
    ),
    Case(
        LOCATE,
        MALFORMED,
        **UTF8,
        errors="ignore",
        replace_control_characters=True,
        expect=([0, 1, 2], [98, 99], [2, 2]),
    ),
    located(b"\xff\xfea\0b\0", "UTF-16", [97, 98], [0, 4]),
    located(b"\0a", "UTF-16", [97], [0]),
    located(b"\xd8\0\0a\0", "UTF-16-BE", [0xFFFD, 97, 0xFFFD], [0, 2, 4]),
    located(b"\x82\xa0a", "Shift_JIS", [0x3042, 97], [0, 2]),
    Refused(
        LOCATE, b"\xe9", input_encoding="ascii", errors="strict", match="valid ascii"
    ),
    Case(ENCODE, [97, 233], [0, 0, 2], **TO_UTF8, expect=[b"", "aé".encode()]),
    Case(
        ENCODE, [0x1F60A], [0, 1], output_encoding="UTF-16-BE", expect=[b"\xd8=\xde\n"]
    ),
    Case(ENCODE, *INVALID, **TO_UTF8, replacement_char=63, expect=[b"a?", b"??b"]),
    Case(ENCODE, *INVALID, **TO_UTF8, errors="ignore", expect=[b"a", b"b"]),
    Refused(ENCODE, *INVALID, **TO_UTF8, errors="strict", match="surrogates, got -1"),
    Refused(ENCODE, [97], [0, 2], **TO_UTF8, match="must end at 1"),
    Refused(
        ENCODE, [97], [0, 1], **TO_UTF8, replacement_char=2**21, match="replacement"
    ),
    Case(
        "UnicodeTranscode",
        [[b"\xe9"]],
        input_encoding="ISO-8859-1",
        output_encoding="UTF-16-BE",
        expect=[[b"\0\xe9"]],
    ),
    *(
        Case(
            "UnicodeTranscode",
            MALFORMED,
            **CLEANING,
            errors=errors,
            replacement_char=63,
            replace_control_characters=controls,
        )
        for errors in ("replace", "ignore")
        for controls in (False, True)
    ),
    Refused(
        "UnicodeTranscode",
        ["\t"],
        **CLEANING,
        errors="strict",
        replace_control_characters=True,
        match="no control character",
    ),
    Refused(
        "UnicodeTranscode", MALFORMED, **CLEANING, errors="strict", match="malformed"
    ),
    Case("UnicodeScript", [[97, 0x436], [0x4E2D, 32]], expect=[[25, 8], [17, 0]]),
    Case("UnicodeScript", [-1, 0x110000, 0xD800, 0x378], expect=[-1, -1, 103, 103]),
    Case("UnicodeScript", [*range(0x20, 0x870, 7), 0x10300, 0x12000, 0x1E900]),
    Case("UnicodeScript", 0, expect=0),
]
