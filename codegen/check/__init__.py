"""The checks of `opwright check`, beyond the validation that `generate` does."""
