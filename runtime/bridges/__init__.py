"""Makes an op a function of another framework's tensors."""
