import numpy as np

from tests.ops.table import Case, Refused

SEGMENTS, NGRAMS = "UnsortedSegmentJoin", "StringNGrams"
GRID = [["a", "b"], ["c", "d"]]
SEQUENCES = ["a", "b", "c"], [0, 2, 2, 3]


def ngrams(widths, pad_width, preserve=False):
    return {
        "separator": "",
        "ngram_widths": widths,
        "left_pad": "<",
        "right_pad": ">",
        "pad_width": pad_width,
        "preserve_short_sequences": preserve,
    }


def tokens(text):
    return text.encode().split(b"|")


CASES = [
    Case(
        "StringJoin",
        [GRID[0], "x", GRID[1]],
        separator="é",
        expect=tokens("aéxéc|béxéd"),
    ),
    Case("StringJoin", [], expect=b""),
    Refused("StringJoin", [["a"], ["a", "b"]], match="must have the shape of"),
    Case("ReduceJoin", GRID, -1, separator="-", expect=[b"a-b", b"c-d"]),
    Case("ReduceJoin", GRID, [0, 1], expect=b"acbd"),
    Case("ReduceJoin", GRID, [1, 0], keep_dims=True, expect=[[b"abcd"]]),
    Case("ReduceJoin", np.zeros((2, 0), object), 1, expect=[b"", b""]),
    Refused("ReduceJoin", GRID, 2, match=r"must be in \[-2, 2\)"),
    Refused("ReduceJoin", GRID, [0, -2], match="must not repeat"),
    Case(
        SEGMENTS, GRID, [1, 1], 2, separator="-", expect=[[b"", b""], [b"a-c", b"b-d"]]
    ),
    Case(SEGMENTS, GRID, [[1, 0], [0, 1]], 2, expect=[b"bc", b"ad"]),
    Case(SEGMENTS, ["", "a", "", "b"], [0] * 4, 1, separator="-", expect=[b"a--b"]),
    Refused(SEGMENTS, GRID, [0, -1], 2, match=r"segment_ids must be in \[0, 2\)"),
    Refused(SEGMENTS, GRID, [0], 2, match="start with the shape of segment_ids"),
    Case(
        "StringSplit",
        ["a]^b", ""],
        "^]",
        expect=([[0, 0], [0, 1]], tokens("a|b"), [2, 2]),
    ),
    Case(
        "StringSplit",
        ["a,,", ""],
        ",",
        skip_empty=False,
        expect=(..., tokens("a||"), [2, 3]),
    ),
    Case("StringSplit", ["a\n"], "", expect=(..., tokens("a|\n"), [1, 2])),
    Refused("StringSplit", GRID, ",", match="input must have rank 1"),
    Case(
        "StringSplitV2",
        ["a<>", ""],
        "<>",
        expect=([[0, 0], [0, 1], [1, 0]], tokens("a||"), [2, 2]),
    ),
    Case("StringSplitV2", [" a \tb ", " "], "", expect=(..., tokens("a|b"), [2, 2])),
    Case(
        "StringSplitV2",
        [" a b c ", "d"],
        "",
        maxsplit=1,
        expect=(..., tokens("a|b c |d|"), [2, 2]),
    ),
    Case("StringSplitV2", [" a b"], "", maxsplit=0, expect=(..., [b" a b"], [1, 1])),
    Refused("StringSplitV2", ["a"], [","], match="sep must be a scalar"),
    Case(
        NGRAMS,
        *SEQUENCES,
        **ngrams([2, 1], 0),
        expect=(tokens("ab|a|b|c"), [0, 3, 3, 4]),
    ),
    Case(
        NGRAMS,
        *SEQUENCES,
        **ngrams([2], -1),
        expect=(tokens("<a|ab|b>|<>|<c|c>"), [0, 3, 4, 6]),
    ),
    Case(
        NGRAMS,
        *SEQUENCES,
        **ngrams([9], 1, True),
        expect=(tokens("<ab>|<c>"), [0, 1, 1, 2]),
    ),
    Case(NGRAMS, [], [0, 0], **ngrams([2], 1), expect=([], [0, 0])),
    Refused(NGRAMS, *SEQUENCES, **ngrams([0], 0), match="must be positive"),
    Refused(NGRAMS, *SEQUENCES, **ngrams([], -1, True), match="pad_width"),
    Refused(NGRAMS, ["a"], [0, 2], **ngrams([1], 0), match="must end at 1"),
]
