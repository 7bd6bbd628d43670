"""The `pawl` command. A shadowed package can break its imports before `pawl doctor` could say so."""

import sys


def main() -> None:
    try:
        from bot import cli

        cli.main()
    except ImportError as error:
        from bot.shadowing import FIX, clashes

        if found := clashes():
            sys.exit(f"pawl: {error}. Another package has one of Pawl's names: {found}. {FIX}")
        raise


if __name__ == "__main__":
    main()
