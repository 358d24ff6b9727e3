CASES = []
TESTED_IN = dict.fromkeys(
    (
        "PartitionedCall",
        "StatefulPartitionedCall",
        "If",
        "StatelessIf",
        "Case",
        "StatelessCase",
        "While",
        "StatelessWhile",
    ),
    "graphs/test_control_flow.py",
)
