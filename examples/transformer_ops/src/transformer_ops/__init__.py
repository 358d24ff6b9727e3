"""Import the ops from `generated`."""
