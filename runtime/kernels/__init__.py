"""The built-in kernels. Each module mirrors the definition file of the same path."""
