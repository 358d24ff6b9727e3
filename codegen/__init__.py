"""The generator: read, validate, model, render, format, write. See `pipeline`."""
