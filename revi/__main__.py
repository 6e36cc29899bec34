"""`python -m revi` is the `revi` command."""

from revi.cli import main

if __name__ == "__main__":
    main(prog_name="revi")
