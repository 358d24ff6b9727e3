"""What tensors are made of: dtypes, shapes, literals and boxed values; and errors."""
