from tests.ops.table import Case, Refused

CASES = [
    Case("NoOp", expect=()),
    Case("Assert", True, [[1, 2]], expect=()),
    Refused("Assert", False, ["bad", [1, 2, 3, 4]], match=r"\[bad\] \[1 2 3\.\.\.\]"),
    Refused("Assert", False, [[1, 2, 3, 4]], summarize=-1, match=r"\[1 2 3 4\]"),
    Refused("Assert", [True, True], [1], match="condition must be a scalar"),
]
TESTED_IN = {"Group": "runtime/test_variables.py"}
