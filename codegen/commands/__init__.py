"""One module for each command. `cli` lists them."""
