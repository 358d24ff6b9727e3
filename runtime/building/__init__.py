"""Applying an op: at once, or by adding it to a graph."""
