"""What generated wrappers run on: scopes, operands, graphs, autodiff and kernels."""
