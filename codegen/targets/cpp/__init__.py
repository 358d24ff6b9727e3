"""What the templates in `templates/cpp` receive."""
