"""Kernels that read serialized records and tensors."""
