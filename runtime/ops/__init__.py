"""What an op is, and the library that owns it."""
