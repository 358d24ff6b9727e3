"""The backward pass, and the tapes that record for it."""
