"""Starts the `clforge` and `clforge-gen` commands, which lie in this package with the OpenCL driver."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(command: str) -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = Path(__file__).resolve().parent / "bin" / command
    try:
        os.execv(path, [command, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot run {path}: {error.strerror}")


def _clforge() -> NoReturn:
    _become("clforge")


def _clforge_gen() -> NoReturn:
    _become("clforge-gen")
