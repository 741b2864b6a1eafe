"""Says in one line what went wrong in a user's code, and where."""

import traceback
from collections.abc import Sequence
from pathlib import Path

from navsim.errors import ConfigError

NAVSIM = Path(__file__).parents[1]


def describe(error: BaseException, roots: Sequence[Path]) -> str:
    """The exception, with the innermost line of the user's own code under `roots`."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}, `{(error.text or '').strip()}`: {error.msg}"
    message = str(error) if isinstance(error, ConfigError) else f"{type(error).__name__}: {error}"
    message = " ".join(message.split())
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        is_library = NAVSIM in path.parents or "site-packages" in path.parts
        if not is_library and any(root in path.parents for root in roots):
            return f"{path}, line {frame.lineno}, `{frame.line}`: {message}"
    return message
