"""The definitions of the built-in ops, and the schema that they are written in."""
