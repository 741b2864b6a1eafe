"""Numba, with the options that all of the task's kernels share."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

_kernels: set[Any] = set()


def compiled(function: F) -> F:
    """Compile on first use, and keep the machine code on disk."""
    # Numba watches only the kernel's own file, and names its cache after the function. So the name
    # must change with every file from which a helper or a constant may come.
    function.__qualname__ += f"_{_source_digest()}"
    kernel = njit(cache=True, fastmath=True, error_model="numpy")(function)
    _kernels.add(kernel)
    return cast(F, kernel)


def inlined(function: F) -> F:
    """Compile one of a kernel's innermost helpers, which must make no arrays.

    Without Numba's runtime, passing an array costs no atomic count of references.
    """
    return cast(F, njit(fastmath=True, error_model="numpy", _nrt=False, forceinline=True)(function))


@cache
def _source_digest() -> str:
    """Return a hash of all of the navigation task's source files."""
    files = sorted(Path(__file__).parents[1].rglob("[!.]*.py"))  # not an editor's lock files
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


@cache
def _announce_once() -> None:
    logging.getLogger("navsim").info("Compiling part of the simulator. Later runs reuse it.")


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells the user why a first run pauses, when Numba starts to compile a kernel."""

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] in _kernels:  # it hears of everyone's compilations
            _announce_once()

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
