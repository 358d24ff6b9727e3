"""Kernels for arithmetic, special functions, reductions and segments."""
