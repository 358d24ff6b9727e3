"""Kernels on the bits of integers."""
