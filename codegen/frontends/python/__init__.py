"""Definitions from annotated Python functions, and from the modules that hold them."""
