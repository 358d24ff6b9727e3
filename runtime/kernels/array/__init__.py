"""Kernels that make, reshape, index and rearrange tensors."""
