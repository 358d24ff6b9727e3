"""What the templates in `templates/docs` receive."""
