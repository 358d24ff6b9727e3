"""Kernels that draw random values."""
