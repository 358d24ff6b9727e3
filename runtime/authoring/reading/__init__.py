"""Reads an op's signature and docs from the function that defines it."""
