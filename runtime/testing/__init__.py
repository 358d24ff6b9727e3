"""What `opwright.testing` is made of."""
