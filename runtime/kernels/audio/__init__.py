"""Kernels for sound."""
