"""Kernels for byte strings."""
