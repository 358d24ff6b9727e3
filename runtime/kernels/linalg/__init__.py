"""Kernels for stacks of matrices."""
