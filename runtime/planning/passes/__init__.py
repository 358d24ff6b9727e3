"""The passes that make a plan faster."""
