"""NumPy's functions and the array API standard, on operands and on other tensors."""
