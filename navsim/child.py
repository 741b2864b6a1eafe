"""Child processes that trade pickles with their parent, and learn of its death from the pipe.

multiprocessing would run the user's main script again in each child.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass
class Link:
    """One end of the two pipes."""

    incoming: IO[bytes]
    outgoing: IO[bytes]

    def send(self, message: Any) -> None:
        data = pickle.dumps(message)
        with suppress(OSError, ValueError):  # the other end has gone, which `receive` will say
            self.outgoing.write(data)
            self.outgoing.flush()

    def receive(self) -> Any:
        """Raises EOFError once the other end has gone."""
        try:
            return pickle.load(self.incoming)
        except (pickle.UnpicklingError, ValueError):  # half a message, or a pipe closed here
            raise EOFError from None


class Child(Link):
    """Runs a module, which must begin with `link_to_parent`."""

    def __init__(self, module: str, variables: Mapping[str, str] | None = None) -> None:
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **(variables or {})},
        )
        assert process.stdin and process.stdout
        super().__init__(process.stdout, process.stdin)
        self.send(sys.path)

    def fate(self) -> str:
        """How it ended, to follow its name in a sentence."""
        if (status := self._process.wait()) < 0:
            return f"was ended by {signal.Signals(-status).name}"
        return f"exited with {status}"

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self.outgoing, self.incoming):
            with suppress(OSError):
                pipe.close()


def link_to_parent() -> Link:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    link = Link(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # a print must not corrupt the replies
    sys.path[:] = link.receive()
    return link
