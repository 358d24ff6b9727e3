from opwright import generated

# Only other ops can make or read a list, so these are tested together.
CASES = []
TESTED_IN = {
    op: "graphs/test_tensor_lists.py"
    for op in generated.__library__.ops
    if "TensorList" in op
}
