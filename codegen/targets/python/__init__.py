"""What the templates in `templates/python` receive."""
