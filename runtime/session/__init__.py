"""Sessions, their engines, and whole models."""
