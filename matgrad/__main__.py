"""The entry point of the `matgrad` command."""

import gc


def main() -> None:
    # Imports make no garbage, and searching for it during them and at exit takes a fifth of a short run.
    gc.disable()
    from matgrad.cli.app import run

    try:
        run()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
