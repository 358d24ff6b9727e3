"""Kernels for tensors stored as indices and values."""
