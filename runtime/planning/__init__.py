"""Plans: which steps give some fetches, and how to run them."""
