"""What kernel authors share; `opwright.authoring` is its public part."""
