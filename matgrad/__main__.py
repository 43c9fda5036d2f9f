"""The entry point of the `matgrad` command."""

import gc
import os
import sys


def main() -> None:
    # Imports make no garbage, and searching for it during them and at exit takes a fifth of a short run.
    gc.disable()
    if sys.argv[1:2] != ["eval"]:
        # Checks use tiny matrices, on which threads only wait for each other.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from matgrad.cli.app import run

    try:
        run()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
