"""The bridge to PyTorch.

`torch.ops.<library>.<op>` has the op's own parameters, and is what an exported program
holds. It decomposes into casts, the draw of a seed, and an internal operator that runs
the kernel. Plain eager tensors skip both, since the dispatcher takes longer than a
small kernel.
"""
