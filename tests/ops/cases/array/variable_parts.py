# A variable is state, which one call cannot show.
CASES = []
TESTED_IN = dict.fromkeys(
    (
        "ResourceScatterUpdate",
        "ResourceScatterAdd",
        "ResourceScatterSub",
        "ResourceScatterMul",
        "ResourceScatterDiv",
        "ResourceScatterMin",
        "ResourceScatterMax",
        "ResourceScatterNdUpdate",
        "ResourceScatterNdAdd",
        "ResourceScatterNdSub",
        "ScatterUpdate",
        "ScatterAdd",
        "ScatterSub",
        "ResourceStridedSliceAssign",
        "ResourceGatherNd",
    ),
    "ops/test_variable_ops.py",
)
