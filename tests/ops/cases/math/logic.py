import numpy as np

from tests.ops.table import Case, Refused, normal

ROW, COLUMN = [False, True], [[False], [True]]

CASES = [
    Case("LogicalAnd", COLUMN, ROW, expect=[[False, False], [False, True]]),
    Case("LogicalOr", COLUMN, ROW, expect=[[False, True], [True, True]]),
    Case("LogicalNot", ROW, expect=[True, False]),
    Refused("LogicalAnd", ROW, [True] * 3, match="must broadcast"),
    Refused("LogicalOr", ROW, [True] * 3, match="must broadcast"),
    Case("SelectV2", COLUMN, normal(3), normal(), expect=np.where),
    Case("SelectV2", ROW, "yes", ["a", "b"], expect=[b"a", b"yes"]),
    Case("SelectV2", True, "yes", "no", expect=b"yes"),
    Refused("SelectV2", ROW, normal(3), normal(3), match="must broadcast"),
    Case(
        "Select", ROW, normal(2, 3), normal(2, 3), expect=lambda _, t, e: [e[0], t[1]]
    ),
    Case("Select", COLUMN, normal(2, 1), normal(2, 1), expect=np.where),
    Case("Select", False, normal(2), normal(2), expect=lambda _, t, e: e),
    Refused("Select", ROW, normal(3, 2), normal(3, 2), match="for each row of t"),
    Refused("Select", COLUMN, normal(2, 2), normal(2, 2), match="condition must be"),
    Refused("Select", [True], normal(), normal(), match="condition must be"),
    Refused("Select", True, normal(2), normal(), match="e must have the shape of t"),
]
