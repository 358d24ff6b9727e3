"""The reference as a site. Most of this needs the `docs` extra."""
