"""The built-in kernels. Each module mirrors the definition file of the same path."""

from opwright.authoring import traits

# An op that is stateful, or that calls a function, is never taken to be pure.
traits(pure=True)
