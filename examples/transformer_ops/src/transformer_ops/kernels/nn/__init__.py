"""The group `nn`."""
