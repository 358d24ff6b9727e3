"""Kernels for tensors whose rows differ in length."""
