"""The code behind the ops."""
