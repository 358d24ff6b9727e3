"""Kernels that train variables."""
