"""Checkpoints: an index of named tensors, and the shards that hold their bytes."""
