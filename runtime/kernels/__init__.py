"""The built-in kernels. Each module mirrors the definition file of the same path."""

from opwright.authoring import traits

# An op that is stateful, calls a function or takes a reference never counts as pure.
traits(pure=True)
