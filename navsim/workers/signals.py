"""SIGTERM as an exception, so that work is saved on the way out."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from navsim.common.errors import Terminated


@contextmanager
def raising_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into an exception, unless the caller handles that signal, or ignores it."""

    def terminate(number: int, frame: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one must not cut the saving short
        raise Terminated

    is_main = threading.current_thread() is threading.main_thread()
    takes_over = is_main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if takes_over:
        signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        if takes_over:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
