from tests.ops.table import Case, Refused

MATCH, REPLACE = "RegexFullMatch", "RegexReplace"

CASES = [
    Case(MATCH, [["é", "ab", b"\xff"]], ".", expect=[[True, False, False]]),
    Case(f"Static{MATCH}", ["12", "12a"], pattern=r"\d+", expect=[True, False]),
    Case(REPLACE, ["ab", "c"], "(a)|b", r"[\1\0\\]", expect=[rb"[aa\][b\]", b"c"]),
    Case(
        REPLACE,
        ["baacé", b"\xff", ""],
        "a*",
        "-",
        expect=["-b-c-é-".encode(), b"-\xff-", b"-"],
    ),
    Case(REPLACE, "aaa", "^a", "", expect=b"aa"),
    Case(REPLACE, "aa", "a", "b", replace_global=False, expect=b"ba"),
    Case(f"Static{REPLACE}", ["a b"], pattern=r"\b", rewrite="|", expect=[b"|a| |b|"]),
    Refused(MATCH, "a", "(a", match="RE2 syntax, got .*missing"),
    Refused(MATCH, "a", ["a"], match="pattern must be a scalar"),
    Refused(f"Static{MATCH}", "a", pattern=r"(a)\1", match="RE2 syntax"),
    Refused(REPLACE, "a", b"\xff", "", match="RE2 syntax"),
    Refused(REPLACE, "a", "(a)", r"\2", match="number from 0 to 1"),
    Refused(f"Static{REPLACE}", "a", pattern="a", rewrite="\\", match="backslash"),
]
