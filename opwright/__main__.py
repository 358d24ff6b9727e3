"""`python -m opwright`, and the `opwright` script."""

from opwright.codegen.cli.app import run


def main() -> None:
    """Runs the command line."""
    run()


if __name__ == "__main__":
    main()
