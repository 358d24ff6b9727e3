# These work only together, so no one call can show them.
CASES = []
_PLAIN = ("Switch", "Merge", "Enter", "Exit", "NextIteration")
TESTED_IN = dict.fromkeys(
    (
        *_PLAIN,
        *(f"Ref{op}" for op in _PLAIN),
        "RefIdentity",
        "LoopCond",
        "ControlTrigger",
    ),
    "graphs/test_dataflow.py",
)
