"""The primitives as built-in ops, and as each framework's own operations."""
