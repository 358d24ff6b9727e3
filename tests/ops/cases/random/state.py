# A variable is state, which one call cannot show.
CASES = []
TESTED_IN = dict.fromkeys(("RngReadAndSkip",), "ops/test_variable_ops.py")
