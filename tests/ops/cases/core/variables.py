# A variable is state, which one call cannot show.
CASES = []
TESTED_IN = dict.fromkeys(
    (
        "VarHandleOp",
        "Variable",
        "ReadVariableOp",
        "AssignVariableOp",
        "AssignAddVariableOp",
        "AssignSubVariableOp",
        "ResourceGather",
    ),
    "runtime/test_variables.py",
)
TESTED_IN |= dict.fromkeys(
    ("VarIsInitializedOp", "VariableShape", "DestroyResourceOp", "DisableCopyOnRead"),
    "ops/test_variable_ops.py",
)
