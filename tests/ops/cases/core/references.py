# A variable is state, which one call cannot show.
CASES = []
TESTED_IN = dict.fromkeys(
    ("VariableV2", "Assign", "AssignAdd", "AssignSub", "IsVariableInitialized"),
    "ops/test_variable_ops.py",
)
