"""`python -m opwright`, and the `opwright` script."""

import gc

from opwright.codegen.cli.app import run


def main() -> None:
    """Runs the command line."""
    # A catalog is many small objects that all stay alive, so collecting finds little.
    gc.set_threshold(100_000)
    run()


if __name__ == "__main__":
    main()
