import numpy as np

from tests.ops.table import Case, Refused

OP = "DecodeCSV"
REQUIRED = np.array([], object)
TEXTS = [["x"], ["y"]]

CASES = [
    Case(
        OP,
        ["a, 1,2.5", "b,,"],
        [REQUIRED, [7], 0.5],
        expect=([b"a", b"b"], [1, 7], [2.5, 0.5]),
    ),
    Case(
        OP,
        [['"a,""b""\n",'], ['"","c"']],
        TEXTS,
        expect=([[b'a,"b"\n'], [b"x"]], [[b"y"], [b"c"]]),
    ),
    Case(
        OP,
        '"a]?',
        TEXTS,
        field_delim="]",
        use_quote_delim=False,
        na_value="?",
        expect=(b'"a', b"y"),
    ),
    Case(
        OP,
        ["a,b,c,d", 'a,b,c,"'],
        TEXTS,
        select_cols=[0, 2],
        expect=([b"a"] * 2, [b"c"] * 2),
    ),
    Case(OP, REQUIRED, [[1]], expect=[]),
    Refused(OP, ["a,b", "a,b,"], TEXTS, match="record 1 must have 2 fields, got 3"),
    Refused(OP, "", [["x"]], match="got 0"),
    *(
        Refused(OP, line, TEXTS, match="field 1 .* malformed")
        for line in ('a,b"', 'a,"b', 'a,"b"c', "a,b\r")
    ),
    Refused(
        OP, ["a,b", "a,"], ["x", REQUIRED], match="field 1 .* record 1 leaves it out"
    ),
    Refused(OP, "1.5", [[0]], match="field 0 must spell a number that int32 holds"),
    Refused(OP, "a", [["x", "y"]], match="hold one value"),
    Refused(OP, "a,b", TEXTS, field_delim="é", match="one byte"),
    Refused(OP, "a,b", TEXTS, select_cols=[1, 0], match="rising order"),
]
