from opwright import generated

# These work only together, so no one call can show them.
CASES = []
TESTED_IN = {
    op: "graphs/test_containers.py"
    for op in generated.__library__.ops
    if op.startswith("Stack")
}
