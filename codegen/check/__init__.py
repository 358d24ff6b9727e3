"""What `opwright check` looks for, beyond what makes `generate` stop."""
