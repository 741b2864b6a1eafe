"""Keeps a library's chatter off the terminal."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def silenced(into: Path = Path(os.devnull)) -> Iterator[None]:
    """Redirect all output into a file, or by default discard it.

    That is done by descriptor, since C and C++ print past sys.stdout and sys.stderr.
    """
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with into.open("w") as sink:
        for descriptor in saved:
            os.dup2(sink.fileno(), descriptor)
    try:
        yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
