"""Kernels for tables that map keys to values."""
