"""Times opwright beside TensorFlow, JAX and PyTorch; docs/speed.md has the method."""
